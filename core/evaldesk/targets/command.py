"""A program in any language as the target: one process a sample, JSON in, text or JSON out."""

import asyncio
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from evaldesk.providers.web import json_or_text
from evaldesk.records.endings import ending_of_exception
from evaldesk.records.errors import StopRun
from evaldesk.records.samples import Answer
from evaldesk.records.values import dump
from evaldesk.targets.answers import answer_in, unless_error
from evaldesk.targets.base import Target
from evaldesk.targets.episodes import Episode
from evaldesk.targets.error_replies import unless_apology
from evaldesk.targets.hidden_faults import HANDLES_FAULTS
from evaldesk.targets.logged_faults import unless_keyless, unless_logged
from evaldesk.targets.named_files import SCRIPTS, NamedFiles
from evaldesk.targets.other_worktrees import drops_pythonpath, package_at_risk, require_own_code
from evaldesk.targets.printed_errors import raised_in
from evaldesk.workers.child.worktrees import LED
from evaldesk.workers.processes import MAX_REPLY_BYTES, Capture, Processes
from evaldesk.workers.workplace import Workplace

_QUOTED_CHARACTERS = 2000
_EXITED = "The command ended with exit status"
_NOT_A_PATH = re.compile(r"^-|[\s=:]")


class CommandTarget(Target):
    def __init__(self, words: list[str], place: Workplace, timeout: float, scripts: list[str]) -> None:
        self._words, self._place, self._folder, self._timeout = words, place, place.folder, timeout
        self._variables, self._scripts = place.variables(), scripts
        self._files = NamedFiles(place, words, scripts)
        self._processes = Processes()
        self._at_risk: str | None = None

    async def start(self) -> None:
        name = self._words[0]
        program = shutil.which(self._folder / name if os.sep in name or "/" in name else name)
        if not program:
            hint = f"Write ./{name}" if (self._folder / name).is_file() else "Check its name and the PATH"
            raise StopRun(f'The command "{name}" cannot be run. {hint}, and see that it is executable.')
        for script in self._words[1:2]:
            if script.endswith(SCRIPTS) and not _NOT_A_PATH.search(script) and not (self._folder / script).exists():
                raise StopRun(f'The command cannot be run: there is no "{script}" in {self._folder}, where it starts.')
        self._words = [str(program), *self._words[1:]]
        require_own_code(self._words, self._scripts, self._place)
        self._at_risk = package_at_risk(self._words, self._place)

    async def reply(self, episode: Episode) -> Answer:
        try:
            with (
                tempfile.TemporaryFile() as stdin,
                closing(Capture()) as stdout,
                closing(Capture()) as stderr,
                _session_files(episode) as variables,
            ):
                stdin.write(dump(episode.input).encode() + b"\n")
                stdin.seek(0)
                process = await self._processes.start(
                    *self._words,
                    variables=self._variables | variables,
                    stdin=stdin,
                    stdout=stdout.file,
                    stderr=stderr.file,
                    cwd=self._folder,
                )
                started = time.perf_counter()
                failure = None
                try:
                    failure = await self._wait(process, stdout, stderr)
                    latency = time.perf_counter() - started
                finally:
                    await self._processes.end(process, strays=bool(failure))
                if self._at_risk and not failure and not Path(variables[LED]).exists():
                    raise drops_pythonpath(self._at_risk)
                log = stderr.take()
                printed = stdout.take() if failure else stdout.take(MAX_REPLY_BYTES)
        except OSError as error:
            raise StopRun(f'The command "{self._words[0]}" cannot be run: {error.strerror}.') from None
        self._files.tell()
        printed = printed.removeprefix("\ufeff").rstrip("\r\n")
        answer = answer_in(printed)
        answer = unless_apology(answer if failure else unless_error(answer, json_or_text(printed)), episode.messages)
        if failure and not answer.outage:
            fault = f"{failure}\n{_last_lines(log)}".strip()
            # A refusal that is only read from a log is not scored, since it could then pass.
            if failure.startswith(_EXITED) and ending_of_exception(raised_in(log)) != "failure":
                answer.output, answer.outage = answer.output or None, fault
            else:
                answer.failure = fault
        answer.latency, answer.log = latency, log + answer.log
        if HANDLES_FAULTS in episode.case.tags:
            return answer
        return unless_logged(unless_keyless(answer, log), log, episode.messages)

    async def close(self) -> None:
        self._processes.close()

    async def _wait(self, process: asyncio.subprocess.Process, *captures: Capture) -> str | None:
        """Why the sample fails, if it does."""
        deadline, ended = time.monotonic() + self._timeout, asyncio.ensure_future(process.wait())
        while True:
            await asyncio.wait([ended], timeout=min(0.1, deadline - time.monotonic()))
            if any(capture.size > MAX_REPLY_BYTES for capture in captures):
                return f"The command printed more than the limit of {MAX_REPLY_BYTES >> 20} MiB."
            if ended.done():
                status = ended.result()
                how = f"The command was ended by signal {-status}." if status < 0 else f"{_EXITED} {status}."
                return how if status else None
            if time.monotonic() >= deadline:
                return f"No answer within {self._timeout:g} seconds."


@contextmanager
def _session_files(episode: Episode) -> Iterator[dict[str, str]]:
    """A fixture may be too long for a variable, so that names a file."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "session.json")
        path.write_text(dump(episode.session | {"messages": episode.messages}), "utf-8")
        yield {"EVALDESK_SESSION_FILE": str(path), LED: str(Path(folder, "led"))}


def _last_lines(log: str) -> str:
    """Whole lines only, since half of a secret would escape its mask."""
    return log if len(log) <= _QUOTED_CHARACTERS else log[-_QUOTED_CHARACTERS:].partition("\n")[2]
