"""Other tools' results and traces."""
