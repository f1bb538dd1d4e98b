"""Label resolution, queues and corrected rates. Pure."""
