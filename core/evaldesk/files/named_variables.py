"""The environment variables that source code reads, as far as its text shows."""

import re
from contextlib import suppress
from pathlib import Path

from evaldesk.files.git import git

_READ = re.compile(
    r"""(?:(?i:env|environ)(?:\.get|\.fetch|::var|\.str|\.int|\.bool)?(?:\.|[\[(]\s*["'])"""
    r"""|(?:\bconfig|EnvironmentVariable)\(\s*["'])([A-Z_][A-Z0-9_]*)\b"""
)
_DESTRUCTURED = re.compile(r"\{([^{}]{1,2000})\}\s*=\s*(?:process|Bun|import\.meta)\.env\b")
_NAME = re.compile(r"(?:^|,)\s*([A-Z_][A-Z0-9_]*)\b")
_TAKES_ALL = re.compile(
    r"BaseSettings|\((?:process\.env|os\.environ)\)|(?:=|\.\.\.|\*\*)\s*(?:process\.env|os\.environ)\b(?![.\[])"
)
_SPELLED = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
_FIELD = re.compile(r"(?m)^[ \t]+(\w+)[ \t]*:")
_PREFIX = re.compile(r"""env_prefix\W+(\w+)""")
_IN_SHELL = re.compile(r"\$[{(]?([A-Z_][A-Z0-9_]*)\b")
_LANGUAGES = ("py", "js", "mjs", "cjs", "ts", "mts", "tsx", "rb", "php", "go", "rs", "java", "kt", "cs")
_NOT_THE_PROJECTS = ("node_modules", "site-packages", "vendor")
_MAX_SCRIPT_BYTES = 1 << 20


def variables_in(text: str, is_shell: bool = False) -> set[str]:
    names = {*_READ.findall(text), *_NAME.findall(",".join(_DESTRUCTURED.findall(text)))}
    if _TAKES_ALL.search(text):  # as a schema of settings does
        names.update(_SPELLED.findall(text))
    if "BaseSettings" in text:
        names.update(
            (prefix + field).upper() for prefix in ("", *_PREFIX.findall(text)) for field in _FIELD.findall(text)
        )
    return names.union(_IN_SHELL.findall(text) if is_shell else ())


def variables_under(folder: Path) -> set[str]:
    """In all the code that git would track, since a program may import any of it. There are none outside git."""
    paths = [*(f"*.{each}" for each in _LANGUAGES), *(f":(exclude,glob)**/{each}/**" for each in _NOT_THE_PROJECTS)]
    found = git(folder, "grep", "--untracked", "-lzIiE", r"env|settings|config\(", "--", *paths) or ""
    return {name for path in found.split("\0")[:-1] for name in variables_in(script_text(folder / path))}


def script_text(script: Path) -> str:
    with suppress(OSError, ValueError):
        return script.read_text("utf-8") if script.stat().st_size <= _MAX_SCRIPT_BYTES else ""
    return ""
