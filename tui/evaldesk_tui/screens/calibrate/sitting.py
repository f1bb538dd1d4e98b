"""A reviewer's place in the queues, and what they have done there. Each step shows at once and is saved behind it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evaldesk.ledger.runs import get_run
from evaldesk.records.annotations import Annotation, PassFail
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.workflows.review.labelling import JudgedOutput, label, undo_label
from evaldesk.workflows.rubrics.calibration import DRAWN, Queue
from evaldesk_tui.screens.calibrate.sheet import LISTS, Sheet, Wanted

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation


@dataclass
class Step:
    exhibit: JudgedOutput
    queue: Queue
    verdict: PassFail | None
    """None is a skip."""
    score: float | None = None
    note: str = ""
    blind: bool = False
    saved: list[Annotation] = field(default_factory=list)
    """Filled in by the thread that saves."""


class Sitting:
    """Lasts for one run under one rubric."""

    def __init__(self, app: "Workstation", sheet: Sheet, changed: Callable[[], None]) -> None:
        self._app, self._changed = app, changed
        self.sheet, self.queue = sheet, sheet.queue
        self.outputs: list[Output] = []
        self.at = 0
        self.steps: list[Step] = []
        self.notes: dict[str, str] = {}
        self._revealed: set[str] = set()
        self.take(sheet)

    @property
    def current(self) -> Output | None:
        return self.outputs[self.at] if self.outputs else None

    @property
    def exhibit(self) -> JudgedOutput | None:
        """None also while its text is on its way."""
        return self.sheet.texts.get(self.current.output_hash) if self.current else None

    @property
    def last_label(self) -> Step | None:
        return next((step for step in reversed(self.steps) if step.verdict), None)

    @property
    def skipped(self) -> set[str]:
        return {step.exhibit.output.output_hash for step in self.steps if not step.verdict and step.queue == self.queue}

    def wanted(self, rubric: str | None) -> Wanted:
        return Wanted(self._app.selection, rubric, self.queue, self.current, self.at, self.skipped)

    def take(self, sheet: Sheet) -> None:
        self.sheet, self.outputs, self.at = sheet, sheet.outputs, sheet.at
        if sheet.queue == "disagreements":
            self._revealed.update(output.output_hash for output in sheet.outputs)

    def switch(self, queue: Queue) -> None:
        """Skipped outputs come round again."""
        self.queue, self.outputs, self.at = queue, [], 0
        self.steps = [step for step in self.steps if step.verdict]

    def answer(self, given: PassFail | float) -> None:
        exhibit, rubric = self.exhibit, self.sheet.rubric_for(self.current)
        if exhibit is None:
            return
        try:
            verdict, score = (given, None) if isinstance(given, str) else (rubric.verdict_for(given), given)
        except ValueError as error:
            raise EvaldeskError(f"Not labelled: {error}.") from None
        output_hash = exhibit.output.output_hash
        blind = self.queue not in LISTS and output_hash not in self._revealed
        self._revealed.add(output_hash)
        step = Step(exhibit, self.queue, verdict, score, self.notes.pop(output_hash, ""), blind)
        self._save(step)
        self._advance(step)

    def skip(self) -> None:
        if self.exhibit:
            self._advance(Step(self.exhibit, self.queue, None))

    def annotate(self, step: Step, note: str) -> None:
        step.note = note
        self._save(step)

    def undo(self) -> None:
        if not self.steps:
            raise EvaldeskError("There is nothing to undo. To withdraw an older label: evaldesk label --help")
        step, project = self.steps.pop(), self._app.project
        self._app.tasks.save(lambda: undo_label(project, step.saved[0]) if step.saved else None)
        output = step.exhibit.output
        others = [each for each in self.outputs if each.output_hash != output.output_hash and step.queue == self.queue]
        self.queue, self.outputs, self.at = step.queue, [output, *others], 0
        self.sheet.texts[output.output_hash] = step.exhibit
        self.notes[output.output_hash] = step.note

    def _advance(self, step: Step) -> None:
        self.steps.append(step)
        if self.queue in LISTS:
            self.at = min(self.at + 1, len(self.outputs) - 1)
        else:
            self.outputs = self.outputs[1:]

    def _save(self, step: Step) -> None:
        project, output, name, note = (
            self._app.project,
            step.exhibit.output,
            self.sheet.calibration.subject.name,
            step.note,
        )
        given = step.verdict if step.score is None else step.score

        def save() -> None:
            run = get_run(project.ledger, output.run)
            if run is None:
                raise EvaldeskError(f"Run {output.run} is no longer in the ledger.")
            drawn = DRAWN[step.queue]
            step.saved.append(
                label(
                    project,
                    run,
                    output.case,
                    name,
                    given,
                    sample=output.sample,
                    note=note,
                    blind=step.blind,
                    drawn=drawn,
                )
            )

        def failed(message: str) -> None:
            self._app.complain(f"Your label on {output.case} was not saved. {message}")
            if not step.saved:
                self.steps = [each for each in self.steps if each is not step]
                self.notes[output.output_hash] = note
            self._changed()

        self._app.tasks.save(save, failed=failed)
