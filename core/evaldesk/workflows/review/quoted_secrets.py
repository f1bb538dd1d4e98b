"""A person may quote a key that no run has seen, and its file may be gone by the time that the words are shared."""

from evaldesk.workflows.project import Project


def remember_for(project: Project, suite: str, words: str | None) -> None:
    if words:
        from evaldesk.provenance.private_text import remember_secrets

        remember_secrets(project.ledger, project.find_folder(suite) or project.root, (), ())
