"""Which of the files that git ignores hold data, unlike dependencies, compiled code and tools' caches."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evaldesk.files.embedded_text import MEDIA, is_binary, is_container, is_media
from evaldesk.files.git import git
from evaldesk.files.repositories import top_of, worktree_of
from evaldesk.provenance.settings_files import holds_only_settings
from evaldesk.provenance.sources import is_script
from evaldesk.redaction.credentials import is_env_file
from evaldesk.suite.secret_files import MAX_BYTES

_PYTHON, _NODE = ("pyproject.toml", "setup.py"), ("package.json",)
_BUILDS = {
    "build": (*_PYTHON, *_NODE, "CMakeLists.txt", "Makefile", "build.gradle*", "pubspec.yaml"),
    "coverage": (*_NODE, "Gemfile"),
    "dist": (*_PYTHON, *_NODE, "go.mod"),
    "obj": ("*.??proj", "Makefile"),
    "out": (*_NODE, "*.iml"),
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"),
}
"""Folders that could as well hold data, each with the files beside it that show it to be a build."""
_INSTALLED = r"""(?:^|/)(?: node_modules | (?:site|dist)-packages | __pycache__ | \.?venv | [^/]+\.egg-info
  | \.next | \.nuxt | \.output | \.svelte-kit )/"""
_VOCABULARY = r"""(?:^|/)(?: nltk_data/ | data-gym-cache/ | tiktoken[^/]*/
  | (?:tokenizer\.(?:json|model) | vocab\.(?:txt|json) | merges\.txt)$ )"""
_BUILT_CODE = re.compile(
    rf"""(?x)(?:{_INSTALLED} | (?:^|/)(?:{"|".join(_BUILDS)})/) .*\.(?:[cm]?js|py|jar|dll|exe)$
    | {_INSTALLED} (?:.*/)? [^./]+$ | {_VOCABULARY}"""
)
_TABLE = re.compile(r"(?i)\.(?:[ct]sv|jsonl|ndjson|db|sqlite3?|duckdb|parquet|xlsx?|eml)(?:\.gz)?$")
_SHIPPED = re.compile(r"(?i)(?:^|/)(?:dist|build|out)/.*\.(?:json|ya?ml|xml|txt|md|pdf|docx|pkl|pickle)(?:\.gz)?$")
"""What a build may carry besides code."""
_LOG = re.compile(r"(?i)(?:^|/)logs?/|\.log(?:[.-]\d+)*(?:\.gz)?$|nohup\.out$")
_CACHE = re.compile(r"(?i)(?:^|[/._-])caches?(?:[/._-]|$)")
_OF_TOOLS = re.compile(
    rf"""(?x){_INSTALLED} | {_VOCABULARY}
    | (?:^|/)(?: htmlcov | _build | cdk\.out | playwright-report | storybook-static | \.wrangler/tmp
      | \.(?:git|evaldesk|idea|vscode|tox|nox|eggs|pixi|direnv|hypothesis|gradle|terraform|aws-sam|serverless|vercel)
      | \.(?:turbo|yarn|pnpm-store|nx|nyc_output|angular|astro|docusaurus|expo|dart_tool)
      | \.(?:pytest|mypy|ruff|parcel|sass|uv|pip|npm|jest|rollup)[._-]cache | \.npm
      | \.cache/(?:pip|uv|pypoetry|pre-commit|yarn|go-build|clangd|Cypress|ms-playwright|puppeteer|webpack|torch)
      | models--[^/]+ )/
    | (?:^|/)(?: coverage\.xml | \.claude/settings\.local\.json )$
    | (?:lock\.json|lock\.yaml|\.lock|\.map|\.pid|\.tsbuildinfo|\.coverage|\.evaldesk|\.gitignore|-wal|-shm)$"""
)
_MEDIA = (*MEDIA, ".npy")
"""There may be too many to open."""
_OUR_MARK = re.compile(
    rb"""(?x)<p\ class="eyebrow">evaldesk\ gate</p> | <testsuites\ name="evaldesk"
    | rubric:[^\s@]+@\w+/[a-z]+/[\da-f]{32}"""
)
"""Of a report, or of a sheet's row. A spreadsheet that saves a sheet keeps it."""
_LABEL_COLUMNS = (b"reviewer", b"blind", b"drawn", b"judge_verdict", b"judge_score", b"judge_reason")
_OUR_START = re.compile(
    rb"""(?x)\{\s*(?:"baseline":\s*\{\s*)?"format":\s*\d+,\s*"(?:suite|outcome)" | \{"evaldesk":
    | run\tcase\tsample\tinput\toutput\r?\n | .*\ \ \d+/\d+\ pass.*\n(?s:.*?)\nsample\ \d+\ \ (?:pass|fail|error)
    | \#\#\ .*:\ (?:PASS|REVIEW|HOLD|BLOCK|UNDECIDED)\s"""
)
"""Reports and exports. They hold the agent's answers, and are not where those came from."""
_ASSIGNED_DATA = re.compile(r"""(?m)^[A-Za-z]\w*(?:: [^=\n]+)? ?= ?[\[{(]\s*[\w"'\[{(]""")
_GENERATED = re.compile(r"(?i)generated (?:by|code|file)|auto-?generated|do not edit")
_KEYS = (".pem", ".crt", ".cer", ".key")
_WEIGHTS = ("*.safetensors", "*.gguf", "*.onnx", "pytorch_model*.bin")


def is_built(folder: Path, name: str) -> bool:
    """Of a compiler's output or a model's vocabulary, which have every word and no one's name."""
    return bool(_BUILT_CODE.search(name)) or (not Path(name).suffix and _is_in_build(folder, name))


def is_tools_copy(path: Path) -> bool:
    """An editor's backup, or what a build carries."""
    return path.name.endswith(("~", ".bak", ".orig")) or _is_in_build(Path(), str(path))


def is_log(name: str) -> bool:
    return bool(_LOG.search(name))


def is_log_or_cache(name: str) -> bool:
    return is_log(name) or bool(_CACHE.search(name))


def is_data(folder: Path, name: str) -> bool:
    """Of a private file that the agent is known to read, by its path from the folder. One that has gone may be data."""
    path = folder / name
    is_hidden = any(part.startswith(".") and part != ".." for part in Path(name).parts)
    if is_built(folder, name) or _OF_TOOLS.search(name) or name.endswith(_KEYS):
        return False
    if is_env_file(path.name) or os.path.isdir(path):  # noqa: PTH112
        return False
    is_beyond = not path.resolve().is_relative_to(top_of(folder) or folder)
    if is_beyond and _CACHE.search(f"{Path(name).parent}/"):  # a library's
        return False
    if _TABLE.search(name):
        return True
    if is_hidden and is_beyond:  # a tool's settings, as in ~/.aws
        return False
    if is_binary(path):
        return is_container(path) or is_media(path)
    if any(any(path.parent.glob(weights)) for weights in _WEIGHTS) and path.suffix == ".json":
        return False
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES + 1)
        if len(text) <= MAX_BYTES and holds_only_settings(text, name):
            return False
        if path.suffix == ".py" and not _GENERATED.search(text[:1024]):
            return bool(_ASSIGNED_DATA.search(text + file.read()))
    return not is_script(name)


def ignored_data(folder: Path) -> Iterator[Path]:
    """But for logs, which are not even opened."""
    return (path for path, name in ignored_files(folder) if not is_log(name) and _holds_data(path))


def untracked_data(folder: Path) -> Iterator[Path]:
    """What would be ignored data, if git ignored it. Code is left out, since it is renamed and removed all the time."""
    if top := top_of(folder):
        for name in (git(top, "ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")[:-1]:
            if not (is_log(name) or is_script(name) or _OF_TOOLS.search(name)) and _is_wanted(name, False):
                yield from [top / name] if os.path.isfile(top / name) and _holds_data(top / name) else []  # noqa: PTH113


def ignored_logs(folder: Path) -> Iterator[Path]:
    return (path for path, name in ignored_files(folder) if is_log(name))


def ignored_caches(folder: Path) -> Iterator[Path]:
    return (path for path, name in ignored_files(folder) if _CACHE.search(name))


def ignored_files(folder: Path) -> Iterator[tuple[Path, str]]:
    """Anywhere in the folder's repository, with its submodules. A service may run from any of its worktrees."""
    if top := top_of(folder):
        worktree, seen = worktree_of(top), set[str]()
        for each in (top, *(other.top for other in (worktree.others() if worktree else ()))):
            yield from _ignored_in(each, seen)


def may_be_data(path: Path) -> bool:
    """By its name alone."""
    name = f"{path.name}/" if os.path.isdir(path) else path.name  # noqa: PTH112
    return not (name.startswith(".") or is_log_or_cache(name) or _OF_TOOLS.search(name))


def _ignored_in(top: Path, seen: set[str]) -> Iterator[tuple[Path, str]]:
    if (real := os.path.realpath(top / ".git")) in seen:
        return
    seen.add(real)
    listed = git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # A folder is listed beside its files if they are all ignored. Where git fails, it answers for no file.
    names = sorted(listed.split("\0")[:-1]) if listed is not None else sorted(os.listdir(top))  # noqa: PTH208
    for name in names:
        yield from _data_at(top, name.rstrip("/"), seen, _is_in_build(top, name))
    # Git lists a submodule with this mode, and any other repository within as a folder.
    for line in (git(top, "ls-files", "-z", "--stage", "--others", "--exclude-standard") or "").split("\0"):
        if line.startswith("160000 ") or line.endswith("/"):
            inner = top / line.split("\t", 1)[-1]
            yield from _ignored_in(inner, seen) if os.path.lexists(inner / ".git") else ()


def _data_at(top: Path, name: str, seen: set[str], is_in_build: bool) -> Iterator[tuple[Path, str]]:
    path = top / name
    shown = f"{name}/" if os.path.isdir(path) else name  # noqa: PTH112
    if _OF_TOOLS.search(shown) or (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    with suppress(OSError):  # then the agent cannot read it either
        if path.is_file():
            yield from [(path, name)] if _is_wanted(name, is_in_build) and not _BUILT_CODE.search(name) else []
        elif path.is_dir() and not _is_environment_or_worktree(path):
            is_in_build = is_in_build or _is_build(path)
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                if entry.is_dir() or _is_wanted(f"{name}/{entry.name}", is_in_build):
                    yield from _data_at(top, f"{name}/{entry.name}", seen, is_in_build)


def _is_wanted(name: str, is_in_build: bool) -> bool:
    return bool(_TABLE.search(name) or _SHIPPED.search(name)) if is_in_build else not name.endswith(_MEDIA)


def _is_in_build(folder: Path, name: str) -> bool:
    return any(_is_build(folder / parent) for parent in Path(name).parents if parent.name in _BUILDS)


def _is_build(folder: Path) -> bool:
    return any(any(folder.parent.glob(mark)) for mark in _BUILDS.get(folder.name, ()))


def _is_environment_or_worktree(folder: Path) -> bool:
    return (folder / ".git").is_file() or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def _holds_data(path: Path) -> bool:
    """Pictures, programs and weights do not. A `.env` file's values are masked as secrets."""
    if is_env_file(path.name) or is_media(path) or (is_binary(path) and not is_container(path)):
        return False
    with suppress(OSError):  # then the agent cannot read it either
        return not is_our_own(path)
    return False


def is_our_own(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    if path.suffix.lower() == ".xlsx":
        with suppress(Exception), zipfile.ZipFile(path) as book, book.open("xl/sharedStrings.xml") as strings:
            start = strings.read(1 << 20)
    return bool(_OUR_START.match(start) or _OUR_MARK.search(start) or all(each in start for each in _LABEL_COLUMNS))
