"""Bundles and run files, which carry runs between ledgers."""
