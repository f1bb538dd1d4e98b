"""Changing a library once the user's code has imported it, so that code which does not use it never waits for it."""

from __future__ import annotations

import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def after_import(hooks: dict[str, Callable[[Any], None]]) -> None:
    finder = _Finder(hooks)
    for name in hooks.keys() & sys.modules.keys():
        finder.hook(sys.modules[name])
    sys.meta_path.insert(0, finder)


class _Finder:
    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, folders: Any = None, target: Any = None) -> Any:
        if name not in self._hooks:
            return None
        others = [each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")]
        spec = next(filter(None, (each.find_spec(name, folders, target) for each in others)), None)
        if spec and (own := getattr(spec.loader, "exec_module", None)):

            def exec_module(module: Any) -> None:
                own(module)
                self.hook(module)

            with suppress(AttributeError):
                spec.loader.exec_module = exec_module  # type: ignore[union-attr, method-assign]
        return spec

    def hook(self, module: Any) -> None:
        with suppress(AttributeError, KeyError):  # another module of that name, or of that loader
            self._hooks[module.__name__](module)

    def invalidate_caches(self) -> None:
        pass
