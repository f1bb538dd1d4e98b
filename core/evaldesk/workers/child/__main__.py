"""Starts a worker. This folder is imported under a name of its own, since evaldesk may not be installed here."""

import gc
import importlib
import sys
import types

if __name__ == "__main__":
    gc.disable()
    package = sys.modules["evaldesk_child"] = types.ModuleType("evaldesk_child")
    package.__path__ = [__file__[: -len("/__main__.py")]]
    server = importlib.import_module("evaldesk_child.server")
    gc.freeze()  # all so far stays to the end, so no collection need look at it
    gc.enable()
    server.main()
