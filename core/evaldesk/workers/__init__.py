"""Running users' Python in separate, long-lived processes."""
