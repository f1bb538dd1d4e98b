"""Changing the case on screen, in the file that holds it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evaldesk.files.disk import as_typed
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.records.text import clip
from evaldesk.records.values import as_text
from evaldesk.suite.cases import names_in
from evaldesk.workflows.notes import curating
from evaldesk_tui.background import DIALOG
from evaldesk_tui.dialogs.common import Confirm, Pick, Prompt, named
from evaldesk_tui.dialogs.editors import edit_case, edit_new_cases

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation


class CaseMenu:
    def __init__(self, app: "Workstation", run: Run, sample: Sample) -> None:
        """This reads the suite, so call it off the app's thread."""
        self._app, self._run, self._sample, self._id = app, run, sample, sample.case_id
        suite = app.project.suite_of(run)
        self._folder: Path = suite.folder
        self._case = next((case for case in suite.cases if case.id == self._id), None)
        self._quarantine = suite.policy.quarantine.get(self._id)

    def open(self) -> None:
        choices: dict[str, Callable[[], object]] = {}
        if self._case:
            choices = {"Edit it in your editor": self._edit, "Use this output as expected": self._expect}
            choices |= {"Tag it": self._tag, "Quarantine it": self._ask_quarantine}
            if self._quarantine:
                choices[f"End its quarantine, due on {self._quarantine.until}"] = self._release
            choices |= {"Remove it": self._remove}
        choices |= {"Add a new case": self._add}
        heading = f"Change {self._id}" if self._case else f"{self._id} is not one of the suite's cases"
        Pick(heading, [*choices], named(str)).ask(lambda title: choices[title]())

    def _edit(self) -> None:
        edit_case(self._app, self._run.suite, self._id)

    def _expect(self) -> None:
        find = partial(curating.reason_to_read_output, self._app.project, self._run, self._sample)
        self._app.tasks.load(DIALOG, find, self._ask_expect)

    def _ask_expect(self, warning: str) -> None:
        assert self._case
        before, after = (clip(as_text(each), 300) for each in (self._case.expected, self._sample.answer.output))
        text = [("Now: ", "dim"), (before or "nothing", ""), ("\n\nThen: ", "dim"), (after, "")]
        text += [(f"\n\n{warning} Read all of the output first.", "bold")] if warning else []
        project, number = self._app.project, self._sample.number
        work = partial(curating.expect_output, project, self._run, self._id, number, lambda *_: None)  # y was pressed
        done = f"{self._id} now expects this output. On Runs, s scores it again."
        Confirm(f"What {self._id} expects", text).ask(lambda _: self._save(work, done))

    def _tag(self) -> None:
        assert self._case

        def typed(text: str) -> None:
            work = partial(curating.set_tags, self._app.project, self._folder, self._id, names_in(text))
            self._save(work, f"Tagged {self._id}.")

        tags, key = ", ".join(self._case.tags), f"tags {self._run.suite} {self._id}"
        Prompt(f"Tags of {self._id}", "With commas between them:", tags, key).ask(typed)

    def _ask_quarantine(self) -> None:
        def ask_until(reason: str) -> None:
            hint = "Its last day, as a date or a number of days from now:"
            Prompt(f"Quarantine {self._id}", hint, str(curating.USUAL_DAYS)).ask(partial(save, reason))

        def save(reason: str, until: str) -> None:
            work = partial(curating.quarantine_case, self._app.project, self._folder, self._id, reason, until)
            self._save(work, f"The quarantine of {self._id} starts once a run is approved with it.")

        hint = "It will still run and show, and invariants and safety rubrics will still block. Why is it flaky?"
        reason = self._quarantine.reason if self._quarantine else ""
        Prompt(f"Quarantine {self._id}", hint, reason, f"quarantine {self._run.suite} {self._id}").ask(ask_until)

    def _release(self) -> None:
        self._save(partial(curating.release_case, self._folder, self._id), f"{self._id} counts as usual again.")

    def _remove(self) -> None:
        work = partial(curating.remove_case, self._app.project, self._folder, self._id)
        copy = as_typed(curating.earlier_cases_file(self._app.project))
        question = [(f"Remove {self._id} from the suite? A copy is kept in {copy}.", "")]
        Confirm("Remove the case", question).ask(lambda _: self._save(work, f"Removed {self._id}."))

    def _add(self) -> None:
        blank = {"id": "new-case", "input": None}
        edit_new_cases(self._app, partial(curating.new_case, self._app.project, self._folder, blank))

    def _save(self, work: Callable[[], object], done: str) -> None:
        self._app.tasks.save(work, lambda _: self._app.tell(done))
