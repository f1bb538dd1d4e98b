"""Copying text: with the system's own program where there is one, and otherwise through the terminal."""

import os
import shutil
import subprocess
from typing import TYPE_CHECKING

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.values import encodable

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

MOST_TERMINAL_BYTES = 74_000
"""Terminals drop a longer OSC 52 sequence, or cut it short."""
_PROGRAMS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"])


def copy(app: "Workstation", text: str, what: str) -> None:
    text = encodable(text)

    def finish(copied: bool) -> None:
        if not copied:
            if len(text.encode()) > MOST_TERMINAL_BYTES:
                raise EvaldeskError("This is too long to copy through the terminal. Use: evaldesk show RUN CASE --json")
            app.copy_to_clipboard(text)
        app.tell(f"Copied {what}{'' if copied else ', if the terminal allows it (OSC 52)'}.")

    app.tasks.load("clipboard", lambda: _copy_natively(text), finish)


def _copy_natively(text: str) -> bool:
    """Over SSH, this machine's clipboard is not the user's."""
    programs = [] if os.environ.get("SSH_TTY") else [program for program in _PROGRAMS if shutil.which(program[0])]
    quiet = subprocess.DEVNULL
    return any(not subprocess.run(p, input=text.encode(), stdout=quiet, stderr=quiet).returncode for p in programs)
