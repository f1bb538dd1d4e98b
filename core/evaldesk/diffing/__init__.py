"""Words, JSON and transcripts, side by side."""
