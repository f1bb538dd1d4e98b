"""Calls one function for each line of JSON on standard input.

This runs in the user's interpreter, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False  # importing `typing` would double the time that a worker takes to start
if TYPE_CHECKING:
    from typing import Any

PROVIDER_SDKS = ("anthropic", "openai", "litellm", "groq", "mistralai", "cohere", "google", "botocore", "pydantic_ai")
OUTAGE_NAMES = (
    "RateLimit",
    "Overloaded",
    "APIConnection",
    "APITimeout",
    "InternalServer",
    "ServiceUnavailable",
    "ResourceExhausted",
    "Throttling",
    "Authentication",
    "PaymentRequired",
)


class FileWatch:
    """Notes the project's files that the function reads and the folders that it lists: they are part of it."""

    def __init__(self, root: str) -> None:
        self.root = os.path.join(root, "")
        self._news: dict[str, int | None] = {}
        self._seen: set[tuple[str, bool]] = set()
        self._modules = 0
        self._libraries = tuple(os.path.join(p, "") for p in {sys.prefix, sys.base_prefix} if not root.startswith(p))
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self._note(os.fsdecode(arguments[0]), bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event == "os.rename":
            self._note(os.fsdecode(arguments[1]), True)
        elif event == "os.mkdir":
            self._note(os.fsdecode(arguments[0]), True)
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            caller = str(sys._getframe(1).f_globals.get("__name__"))
            if not caller.startswith(("importlib", "_frozen_importlib")):
                self._note(os.fsdecode(arguments[0] or "."), False)

    def _note(self, path: str, writing: bool) -> None:
        if (path, writing) not in self._seen:
            self._seen.add((path, writing))
            path = os.path.abspath(path)
            if path.startswith(self.root) and not path.startswith(self._libraries) and path != __file__:
                if writing:
                    self._news[path] = None
                else:
                    with suppress(OSError, ValueError):
                        self._news.setdefault(path, os.stat(path).st_mtime_ns)

    def news(self) -> dict[str, Any]:
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            for module in list(sys.modules.values()):
                path = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(path, str):
                    self._note(path, False)
        news, self._news = self._news, {}
        return {"touched": news} if news else {}


def load(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(place)[:-3])
        # Inside a package, import by its full name so that relative imports work.
        while os.path.exists(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
        sys.path.insert(0, folder)
        if "." in module:
            found: Any = importlib.import_module(module)
        else:
            spec: Any = importlib.util.spec_from_file_location(module, os.path.abspath(place))
            found = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(module, found)
            spec.loader.exec_module(found)
    else:
        found = importlib.import_module(place)
    for part in name.split("."):
        found = getattr(found, part)
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found


def is_outage(error: BaseException | None) -> bool:
    """Whether a provider's SDK raised this, or its cause, for a fault that is not the agent's."""
    for _ in range(10):
        if error is None:
            break
        for kind in type(error).__mro__:
            if kind.__module__.partition(".")[0] in PROVIDER_SDKS:
                status = getattr(error, "status_code", None) or getattr(error, "code", None)
                if any(name in kind.__name__ for name in OUTAGE_NAMES):
                    return True
                if isinstance(status, int) and (status in (408, 429) or status >= 500):
                    return True
                if getattr(error, "type", None) == "overloaded_error":
                    return True
        error = error.__cause__ or error.__context__ or next(iter(getattr(error, "exceptions", ())), None)
    return False


def describe(error: BaseException) -> str:
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((__file__, "<frozen")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).strip()


def plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "keys"):
        return dict(value)
    if type(value).__name__ in ("Decimal", "UUID"):
        return str(value)
    raise TypeError(f"it is or holds a {type(value).__name__}.")


def main() -> None:
    reference, root = sys.argv[1:]
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The function's prints go to the log, and its reads find nothing.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.argv = [reference]
    sys.path[:1] = [os.getcwd(), root]
    sys.dont_write_bytecode = True  # a cached module could hide an edit made within the same second
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]  # so that a crash loses no print
    files, loop = FileWatch(root), None

    def send(message: dict[str, Any]) -> None:
        news = files.news()
        try:
            line = json.dumps({**message, **news}, default=plain, allow_nan=False)
        except Exception as error:
            line = json.dumps({"failure": f"What the function returned is not text or JSON: {error}", **news})
        for stream in (sys.stdout, sys.stderr):
            if not getattr(stream, "closed", True):
                stream.flush()
        replies.write(line.encode() + b"\n")
        replies.flush()

    try:
        function = load(reference)
    except BaseException as error:
        send({"failure": describe(error)})
        return
    send({})
    for line in requests:
        request, started = json.loads(line), time.perf_counter()
        try:
            value = function(*request)
            if hasattr(value, "__await__"):
                import asyncio

                loop = loop or asyncio.new_event_loop()
                asyncio.set_event_loop(loop)
                value = loop.run_until_complete(value)
            result = {"value": value}
        except BaseException as error:
            result = {"outage" if is_outage(error) else "failure": describe(error)}
        send({**result, "latency": time.perf_counter() - started})


if __name__ == "__main__":
    main()
