"""What shapes a target on one machine alone: hidden files that git does not track, and environment variables."""

import os
import re
from contextlib import suppress
from pathlib import Path

from evaldesk.files.hashes import MISSING, file_hash, text_hash
from evaldesk.records.values import dump
from evaldesk.redaction.secrets import VARIABLE, looks_secret, names_secret, url_secrets
from evaldesk.suite.identity import target_settings
from evaldesk.suite.suite import Suite

_NEVER_SETTINGS = {".git", ".evaldesk"}
_ASSIGNED = re.compile(r"\s*(?:export\s+)?([\w.-]+)\s*=")


def local_settings(suite: Suite) -> dict[str, str]:
    """Those known before the target runs. What a command reads cannot be watched, so the usual `.env` stands in."""
    assert suite.target
    variables = VARIABLE.findall(dump(target_settings(suite.target)))
    names = [f"${name}" for name in variables if not looks_secret(name)]
    if suite.target.command:
        for depth, folder in enumerate([suite.folder, *suite.folder.parents]):
            names.append(Path(*[".."] * depth, ".env").as_posix())
            if any((folder / mark).exists() for mark in _NEVER_SETTINGS):
                break
    return {name: local_hash(suite.folder, name) for name in names}


def is_local_setting(name: str) -> bool:
    return not name.endswith("/") and _NEVER_SETTINGS.isdisjoint(name.split("/"))


def local_hash(folder: Path, name: str) -> str:
    """Credentials are left out, since a new key makes no new target."""
    if name.startswith("$"):
        return text_hash(_without_credentials(os.environ.get(name[1:], "")))
    path = folder / name
    if ".env" not in path.name:
        return file_hash(path)
    with suppress(OSError, ValueError):
        if path.is_file():
            return text_hash("\n".join(map(_without_credentials, path.read_text("latin-1").splitlines())))
    return MISSING


def _without_credentials(line: str) -> str:
    if (assigned := _ASSIGNED.match(line)) and names_secret(assigned[1]):
        return assigned[1]
    for secret in url_secrets(line):
        line = line.replace(secret, "")
    return line
