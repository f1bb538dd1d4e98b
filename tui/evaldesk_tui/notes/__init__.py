"""Notes, failure modes and changes to cases, for any screen that shows an output."""
