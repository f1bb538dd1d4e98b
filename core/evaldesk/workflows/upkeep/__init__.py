"""Starting a project, and keeping it sound."""
