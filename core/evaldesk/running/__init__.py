"""Scheduling and saving samples."""
