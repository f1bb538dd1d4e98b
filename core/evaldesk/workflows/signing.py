"""Whose name a record bears."""

from evaldesk.workflows.project import Project


def signature(project: Project, by: str | None) -> str:
    """A stray space must not make a second reviewer, whose reject the first could not withdraw."""
    return (by or "").strip() or project.reviewer
