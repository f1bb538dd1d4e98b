"""Did this change make the agent worse, where, and who said it may ship?"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Comparison", "EvaldeskError", "Gate", "Run", "compare", "gate", "run"]

if TYPE_CHECKING:
    from evaldesk.api import Comparison, EvaldeskError, Gate, Run, compare, gate, run
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and most need nothing of the API.
        if name not in __all__:
            raise AttributeError(f"module 'evaldesk' has no attribute '{name}'")
        return getattr(import_module("evaldesk.api"), name)
