"""What shapes a target on one machine alone: untracked hidden files, files that it looked for, and variables."""

import os
import re
from contextlib import suppress
from pathlib import Path

from evaldesk.files.embedded_text import write_ahead_log
from evaldesk.files.hashes import MISSING, file_hash, text_hash
from evaldesk.ledger.places import project_root
from evaldesk.provenance.sources import is_source
from evaldesk.records.runs import OF_SCORERS
from evaldesk.records.values import dump
from evaldesk.redaction.secrets import VARIABLE, looks_secret, names_secret, url_secrets
from evaldesk.suite.baseline_file import BASELINE_FILE
from evaldesk.suite.identity import target_settings
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE
from evaldesk.workers.child.lookups import FILE, PRESUMED
from evaldesk.workers.installs import installed_packages
from evaldesk.workers.workplace import Workplace

_NEVER_SETTINGS = {".git", ".evaldesk"}
_OF_THE_SURROUNDINGS = re.compile(
    r"_|(OLD)?PWD|TMPDIR|TE?MP|HOME|PATH|SHELL|SHLVL|USER(NAME)?|LOGNAME|HOSTNAME|COLUMNS|LINES|DISPLAY|(NO|FORCE)_COLOR"
    r"|VIRTUAL_ENV|TRACE(PARENT|STATE)|CI|(TERM|TMUX|BUILDKITE).*|(.*_)?(RUN|JOB|BUILD|SESSION|TRACE)_(ID|NUMBER)"
    r"|(SSH|XDG|CI|GITHUB|RUNNER|CIRCLE|PYTEST|EVALDESK)_.*"
)
"""Variables that differ from one terminal or CI job to the next, with the same agent."""
_SHORTEST_KEY = 20
_PACKAGES = PRESUMED + "installed packages"
_ASSIGNED = re.compile(r"\s*(?:export\s+)?([\w.-]+)\s*=")


def local_settings(suite: Suite, python: str) -> dict[str, str]:
    """Those known before the target runs. Only Python is seen to read `.env`, so for others the usual one counts."""
    from evaldesk.providers.servers import PROVIDERS, platform_of  # the gate of a stored run does without

    assert suite.target
    variables = VARIABLE.findall(dump(target_settings(suite.target)))
    names = [f"${name}" for name in variables if not looks_secret(name)]
    if (model := suite.target.model) and not model.base_url:
        names.append("$" + PROVIDERS[platform_of(suite.target.kind, model.written())].address_variable)
    if suite.target.python:
        names.append(_PACKAGES)
    elif not suite.target.recorded:
        for depth, folder in enumerate([suite.folder, *suite.folder.parents]):
            names.append(Path(*[".."] * depth, ".env").as_posix())
            if any((folder / mark).exists() for mark in _NEVER_SETTINGS):
                break
    return {name: setting_hash(suite, name, python) for name in names}


def setting_hash(suite: Suite, name: str, python: str = "") -> str:
    """A scratch copy of the project has no environment of its own, and so names its `python`."""
    if name != _PACKAGES:
        return local_hash(suite.folder, name)
    python = python or Workplace(suite.folder, project_root(suite.folder), suite.interpreter).python()
    return text_hash(dump([each for each in installed_packages(python) if not each.startswith("evaldesk-")]))


def is_local_setting(name: str) -> bool:
    return not name.endswith("/") and _NEVER_SETTINGS.isdisjoint(name.split("/"))


def is_presumable(name: str) -> bool:
    """Not an editor's file, nor one that an approval or an edit of the checks rewrites."""
    return is_source(name) and Path(name).name != SUITE_FILE and Path(name).stem != Path(BASELINE_FILE).stem


def is_setting_variable(name: str) -> bool:
    is_secret = names_secret(name) or (looks_secret(name) and not _chooses(name))
    return not (is_secret or _OF_THE_SURROUNDINGS.fullmatch(name))


def _chooses(name: str) -> bool:
    """As PROMPT_KEY does, whose value is a name and too short for a credential."""
    return name.endswith("_KEY") and len(os.environ.get(name, "")) < _SHORTEST_KEY


def _value_of(name: str) -> str:
    """A name that ends in a star stands for all that begin so."""
    if name.endswith("*"):
        names = (each for each in sorted(os.environ) if each.startswith(name[:-1]) and is_setting_variable(each))
        return dump({each: _value_of(each) for each in names})
    return _without_credentials(os.environ.get(name, "")) if not name.endswith("_KEY") or _chooses(name) else ""


def local_hash(folder: Path, name: str) -> str:
    """Credentials are left out, since a new key makes no new target."""
    name = name.removeprefix(OF_SCORERS)
    if name.startswith("$"):
        return text_hash(_value_of(name[1:]))
    if name.startswith(FILE):
        return "present" if os.path.exists(folder / name[1:]) else MISSING  # noqa: PTH110
    path = folder / name.removeprefix(PRESUMED)
    if name.startswith(PRESUMED) and path.name.startswith("*."):
        return text_hash(dump(sorted(each.name for each in path.parent.glob(path.name) if is_presumable(each.name))))
    if ".env" not in path.name:
        return state_hash(path)
    with suppress(OSError, ValueError):
        if path.is_file():
            return text_hash("\n".join(map(_without_credentials, path.read_text("latin-1").splitlines())))
    return MISSING


def state_hash(path: Path) -> str:
    """Of a database, with its newest rows. Reading one may leave an empty log of those."""
    with suppress(OSError, ValueError, RuntimeError):
        if (log := write_ahead_log(path)).stat().st_size:
            return text_hash(file_hash(path) + file_hash(log))
    return file_hash(path)


def _without_credentials(line: str) -> str:
    if (assigned := _ASSIGNED.match(line)) and names_secret(assigned[1]):
        return assigned[1]
    for secret in url_secrets(line):
        line = line.replace(secret, "")
    return line
