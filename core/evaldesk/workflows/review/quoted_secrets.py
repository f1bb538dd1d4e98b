"""A person may quote a key or a private case that no run has met, and whose file is gone when the words are shared."""

from contextlib import suppress

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.project import Project


def remember_for(project: Project, suite: str, words: str | None) -> None:
    if not words:
        return
    from evaldesk.provenance.privacy import private_texts_now
    from evaldesk.provenance.remembering import remember_quoted, remember_secrets

    folder = project.find_folder(suite)
    remember_secrets(project.ledger, folder or project.root, (), ())
    with suppress(EvaldeskError):  # a mistake in the suite must not seem to have lost the words
        remember_quoted(project.ledger, suite, private_texts_now(folder) if folder else (), words)
