"""HTML, Markdown and JUnit reports."""
