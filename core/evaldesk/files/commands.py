"""A command line as words."""

import os
import shlex


def split_command(line: str, windows: bool = os.name == "nt") -> list[str]:
    """On Windows a backslash is part of a path, and escapes nothing. Raises ValueError for an open quote."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape = ""
    return list(words)
