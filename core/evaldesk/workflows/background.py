"""Running a workflow in a process of its own, which outlives whoever started it."""

import gc
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Generic, ParamSpec, TypeVar

from evaldesk.records.errors import EvaldeskError

P = ParamSpec("P")
T = TypeVar("T")


class Job(Generic[T]):
    """Calls a module-level function. Its progress shows in the ledger."""

    def __init__(self, function: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> None:
        self._result = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as request:
            pickle.dump((function, arguments, named), request)
            request.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evaldesk.workflows.background"],
                stdin=request,
                stdout=self._result,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    @property
    def done(self) -> bool:
        return self._process.poll() is not None

    def result(self) -> T:
        """Waits for the function, and returns what it returned or raises its error as a sentence."""
        status = self._process.wait()
        with self._result:
            self._result.seek(0)
            if status:
                raise EvaldeskError(f"The background process ended with status {status}. What it saved is kept.")
            problem, value = pickle.load(self._result)
        if problem:
            raise EvaldeskError(problem)
        return value  # type: ignore[no-any-return]


def _serve() -> None:
    gc.set_threshold(100_000, 20, 100)  # as the commands do
    function, arguments, named = pickle.load(sys.stdin.buffer)
    outcome: tuple[str | None, object]
    try:
        with redirect_stdout(sys.stderr):
            outcome = None, function(*arguments, **named)
    except EvaldeskError as error:
        outcome = str(error), None
    except Exception as error:
        outcome = f"Unexpected {type(error).__name__}: {error}", None
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
