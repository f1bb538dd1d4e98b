"""Imports, run files and bundles."""
