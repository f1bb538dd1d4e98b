"""The checks that a suite can ask for."""
