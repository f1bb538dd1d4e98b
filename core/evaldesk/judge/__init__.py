"""The judge, and what it is asked."""
