"""Errors that end a command, as a pipe or a CI job's log may have them."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from evaldesk.files.git import private_among
from evaldesk.ledger.places import project_root
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import NotStarted
from evaldesk.workflows.project import Project

_AFTER_PATH = re.compile(r": |, (?=line |sheet )")


def error_for_log(error: EvaldeskError, given: Collection[str], with_text: bool) -> str:
    """Errors from loading a suite or starting its code quote whatever they were reading.

    A file that is `given` on the command line, as to import it, is not private, and nor is the ledger's name.
    """
    named = _files_named(error) - {
        str(Path(word).absolute()) for word in (*given, os.environ.get("EVALDESK_LEDGER", ""))
    }
    if not with_text and named and private_among(project_root(Path.cwd().resolve()), named):
        return (
            "A file that git ignores cannot be used. The reason may quote it, so it is left out of this log. "
            "To read it, run this in a terminal, or: evaldesk run SUITE --estimate --with-text"
        )
    if not isinstance(error, NotStarted):
        return error.for_log or str(error)
    from evaldesk.workflows.outlets import outlet_for

    outlet = outlet_for(Project.find(), error.run, with_text)
    return outlet.without_names(outlet.clean(error.run).stop_reason or "", error.run.provenance.file_names)


def _files_named(error: EvaldeskError) -> set[str]:
    """A mistake in a file is told as `PATH: ...` or `PATH, line 3: ...`, perhaps after other words."""
    line = str(error).partition("\n")[0][:2000]
    starts = [0, *(space.end() for space in re.finditer(" ", line))]
    pieces = (line[start : end.start()] for end in _AFTER_PATH.finditer(line) for start in starts)
    return {str(Path(piece).absolute()) for piece in pieces if os.path.isfile(piece)}  # noqa: PTH113
