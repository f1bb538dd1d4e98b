"""Translating a promptfoo configuration into a suite. Its files are read, and none of its code is run."""
