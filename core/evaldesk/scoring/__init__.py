"""Checks and the judge."""
