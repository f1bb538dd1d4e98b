"""Notes on outputs, and the failure modes that they name."""
