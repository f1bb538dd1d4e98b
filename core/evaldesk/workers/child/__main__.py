"""Starts a worker. This folder is imported under a name of its own, since evaldesk may not be installed here."""

import importlib
import sys
import types

if __name__ == "__main__":
    package = sys.modules["evaldesk_child"] = types.ModuleType("evaldesk_child")
    package.__path__ = [__file__[: -len("/__main__.py")]]
    importlib.import_module("evaldesk_child.server").main()
