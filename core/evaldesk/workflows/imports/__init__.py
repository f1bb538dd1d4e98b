"""Bringing in runs, traces, cases and bundles."""
