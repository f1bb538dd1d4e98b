"""A first suite. No file is ever overwritten."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.text import listed

_STARTER = ("suite.yaml", "agent.py", "judge.py", "rubrics/helpful.yaml")


def write_starter(folder: Path, root: Path) -> list[Path]:
    """A small suite that runs as it is, offline. `root` is the project's."""
    texts = {name: template(Path(name).name) for name in _STARTER}
    places = {Path.cwd(), root, root / "src"} - {folder.resolve()}
    for module in ("agent", "judge"):
        # The suite's folder comes first on Python's path, so a file there would hide the project's own.
        if any((place / name).exists() for place in places for name in (module, f"{module}.py")):
            texts[f"eval_{module}.py"] = texts.pop(f"{module}.py")
            texts["suite.yaml"] = texts["suite.yaml"].replace(f"{module}.py", f"eval_{module}.py")
    return create_files({folder / name: text for name, text in texts.items()})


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
