"""Measuring the judge, and editing its rubrics."""
