"""Model APIs, their errors and their prices."""
