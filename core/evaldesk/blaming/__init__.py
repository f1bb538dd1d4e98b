"""Which part of a change broke a case. Nothing here reads a file or makes a call."""
