"""Approving, deepening and restoring."""
