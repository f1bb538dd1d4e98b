"""Finding the user's function, and how it wants to be called."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from functools import lru_cache
from types import FunctionType

TYPE_CHECKING = False  # importing `typing` would double the time that a worker takes to start
if TYPE_CHECKING:
    from typing import Any

_CO_COROUTINE = 0x80


def load(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(place)[:-3])
        # Inside a package, import by its full name so that relative imports work.
        while os.path.lexists(os.path.join(folder, "__init__.py")):  # which is not noted as a lookup
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
        sys.path.insert(0, folder)
        # The agent and its set-up may be in one file, or import each other, and must see the same globals.
        if "." in module or getattr(sys.modules.get(module), "__file__", None) == os.path.abspath(place):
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


load_once = lru_cache(maxsize=None)(load)


def _is_plain(function: Any) -> bool:
    """Its code then tells all, which spares the import of `inspect`: a quarter of a worker's start."""
    return type(function) is FunctionType and not vars(function)


def is_async(function: Any) -> bool:
    if _is_plain(function):
        return bool(function.__code__.co_flags & _CO_COROUTINE)
    import inspect

    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def takes_session(function: Any) -> bool:
    """A second parameter that has a default and another name is the function's own business."""
    if _is_plain(function):
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        return names[1:2] == ("session",) or len(names) - len(function.__defaults__ or ()) > 1
    import inspect

    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions do not say
        return False
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return any(second.default is second.empty or second.name == "session" for second in positional[1:2])
