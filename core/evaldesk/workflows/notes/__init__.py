"""Notes on outputs, the failure modes that they name, and the changes to a suite that follow."""
