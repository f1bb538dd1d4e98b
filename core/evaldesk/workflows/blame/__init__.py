"""Which part of a change broke a run's cases."""
