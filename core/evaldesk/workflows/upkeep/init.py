"""A first suite, and a CI workflow. Neither ever overwrites a file."""

import json
import re
import sys
from collections.abc import Mapping
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

from minijinja import Environment

from evaldesk.files.git import git
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import listed
from evaldesk.suite.suite import Suite

WORKFLOW = Path(".github", "workflows", "evaldesk.yml")
_STARTER = ("suite.yaml", "agent.py", "judge.py", "rubrics/helpful.yaml")
_LOCAL_TARGETS = {"python", "command", "recorded"}
_ON_PULL_REQUEST = "github.event_name == 'pull_request'"
_AGAINST_BASE = '--base "origin/$GITHUB_BASE_REF"'


def write_starter(folder: Path) -> list[Path]:
    """A small suite that runs as it is, offline."""
    return _create({folder / name: _template(Path(name).name) for name in _STARTER})


def repository_root(start: Path) -> Path:
    found = git(start, "rev-parse", "--show-toplevel")
    return Path(found.removesuffix("\n")) if found else start


def write_github_workflow(root: Path, suites: list[Suite], oidc: bool = False) -> Path:
    """For those of the suites that have a target and lie under the repository's root."""
    inside = {s.folder.relative_to(root).as_posix(): s for s in suites if s.target and s.folder.is_relative_to(root)}
    gated = {f"./{path}" if path[0] == "-" else path: inside[path] for path in sorted(inside)}
    if not gated:
        raise EvaldeskError(f"No suite in {root} has a target for CI to run. Write one first: evaldesk init DIR")
    if path := next((path for path in gated if "${{" in path), None):
        raise EvaldeskError(f"GitHub would read the folder name {path} as an expression. Rename it.")
    jobs = _jobs(list(gated), [path for path, suite in gated.items() if _gates_without_a_key(suite)])
    environment = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    text = environment.render_str(
        _template("github.yml"),
        jobs=jobs,
        required=json.dumps([job["name"] for job in jobs[:-1]]),
        source=installed_source(),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        oidc=oidc,
    )
    return _create({root / WORKFLOW: text})[0]


def installed_source() -> str | None:
    """The git URL and commit that this evaldesk came from, if CI could reach it. A bare name is never installed."""
    record = json.loads(distribution("evaldesk").read_text("direct_url.json") or "{}")
    url, checkout = urlsplit(record.get("url", "")), record.get("vcs_info", {})
    if checkout.get("vcs") != "git" or url.scheme not in ("https", "ssh"):
        return None
    # A user name in an https URL is usually a token.
    host = ("git@" if url.scheme == "ssh" else "") + url.netloc.rpartition("@")[2]
    source = f"git+{url.scheme}://{host}{url.path}@{checkout['commit_id']}"
    return source if re.fullmatch(r"[\w+:/@.~%-]+", source) else None


def _gates_without_a_key(suite: Suite) -> bool:
    """Without the judge, a suite that has no check is always undecided."""
    return bool(suite.checks and suite.target and suite.target.kind in _LOCAL_TARGETS)


def _jobs(every: list[str], local: list[str]) -> list[dict[str, object]]:
    checks = {
        "name": "checks",
        "purpose": "Every pull request, forks too: no key and no judge. Take out any suite whose agent needs a key.",
        "condition": _ON_PULL_REQUEST,
        "suites": json.dumps(local, ensure_ascii=False),
        "options": f"--no-judge {_AGAINST_BASE}",
        "days": 14,
    }
    judged = checks | {
        "name": "judged",
        "purpose": "The whole gate, with the key, for this repository's own branches.",
        "condition": f"{_ON_PULL_REQUEST} && github.event.pull_request.head.repo.full_name == github.repository",
        "environment": "evaldesk",
        "suites": json.dumps(every, ensure_ascii=False),
        "options": _AGAINST_BASE,
        "days": 30,
    }
    deep = judged | {
        "name": "deep",
        "purpose": "Ten samples a case on the default branch. Import its bundle and approve it as the next baseline.",
        "condition": "github.event_name == 'schedule' || (github.event_name == 'workflow_dispatch' && "
        "github.ref_name == github.event.repository.default_branch)",
        "environment": "evaldesk-main",
        "options": "--repeats 10",
        "days": 90,
    }
    return [checks, judged, deep] if local else [judged, deep]


def _template(name: str) -> str:
    return (files("evaldesk.workflows.upkeep") / "starter" / f"{name}.in").read_text("utf-8")


def _create(texts: Mapping[Path, str]) -> list[Path]:
    if taken := [str(path) for path in texts if path.exists() or path.is_symlink()]:
        raise EvaldeskError(
            f"Nothing was written, since it would replace {listed(taken)}. Move it, or use another folder."
        )
    for path, text in texts.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
        except OSError as error:
            raise EvaldeskError(f"Cannot write {path}: {error.strerror}.") from error
    return list(texts)
