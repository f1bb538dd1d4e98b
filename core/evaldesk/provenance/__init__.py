"""Where a run came from, and what has changed since."""
