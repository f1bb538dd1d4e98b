"""A review workstation and release gate for LLM agents."""
