"""Tests, intervals and agreement, as functions of counts."""
