"""Users' files: bytes to rows, mapping fields, atomic writes and git."""
