"""The workstation."""
