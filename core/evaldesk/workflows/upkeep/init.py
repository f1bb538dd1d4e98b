"""A first suite. No file is ever overwritten."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import listed

_STARTER = ("suite.yaml", "agent.py", "judge.py", "rubrics/helpful.yaml")


def write_starter(folder: Path) -> list[Path]:
    """A small suite that runs as it is, offline."""
    return create_files({folder / name: template(Path(name).name) for name in _STARTER})


def template(name: str) -> str:
    return (files("evaldesk.workflows.upkeep") / "starter" / f"{name}.in").read_text("utf-8")


def create_files(texts: Mapping[Path, str]) -> list[Path]:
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
