"""Asking git."""

import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str, stdin: str = "") -> str | None:
    """What git printed, or None outside a repository or without git."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin.encode(), capture_output=True)
    except OSError:
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
