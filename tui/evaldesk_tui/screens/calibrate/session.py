"""A reviewer's place in the queues, and what they have done there. Each answer shows at once and is saved behind it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from evaldesk.records.annotations import PassFail
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.records.privacy import require_readable
from evaldesk.records.values import new_id
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.review.labelling import keep_note, label, undo_if_saved
from evaldesk.workflows.rubrics.calibration import DRAWN, Queue
from evaldesk.workflows.rubrics.queues import AHEAD, LISTS, QueueItem, QueuePage, QueuePlace
from evaldesk.workflows.watching.memory import LABEL_NOTES

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation


@dataclass(frozen=True)
class LabelOrSkip:
    item: QueueItem
    queue: Queue
    verdict: PassFail | None = None
    """None is a skip."""
    score: float | None = None
    note: str = ""
    blind: bool = False
    id: str = field(default_factory=new_id)
    """The label's, known before it is saved so that an undo need not wait."""

    @property
    def output(self) -> Output:
        return self.item.text.output


class LabellingSession:
    """Lasts for one run under one rubric."""

    def __init__(self, app: "Workstation", page: QueuePage, changed: Callable[[], None]) -> None:
        self._app, self._changed = app, changed
        self.queue = page.queue
        self.done: list[LabelOrSkip] = []
        self.notes: dict[str, str] = app.memory.setdefault(LABEL_NOTES, {}).setdefault(page.judged.name, {})
        """Those that await a label, by output hash. They outlast the workstation."""
        self._revealed: set[str] = set()
        self.take(page)

    def take(self, page: QueuePage) -> None:
        self.page, self.outputs, self.at, self._items = page, page.outputs, page.at, dict(page.items)
        if page.queue == "disagreements":
            self._revealed.update(output.output_hash for output in page.outputs)

    @property
    def current(self) -> Output | None:
        return self.outputs[self.at] if self.outputs else None

    @property
    def item(self) -> QueueItem | None:
        """None also while its text is on its way."""
        return self._items.get(self.current.output_hash) if self.current else None

    @property
    def is_waiting(self) -> bool:
        """For more of the queue."""
        more = self.current or self.page.queue != self.queue or len(self.page.outputs) >= AHEAD
        return bool(more) and self.item is None

    @property
    def rubric(self) -> Rubric:
        return (self.item or self.page).rubric

    @property
    def last_label(self) -> LabelOrSkip | None:
        return next((each for each in reversed(self.done) if each.verdict), None)

    @property
    def place(self) -> QueuePlace:
        skipped = (each.output.output_hash for each in self.done if not each.verdict and each.queue == self.queue)
        return QueuePlace(self.queue, self.current, self.at, frozenset(skipped))

    def switch(self, queue: Queue) -> None:
        """Skipped outputs come round again."""
        self.queue, self.outputs, self.at = queue, [], 0
        self.done = [each for each in self.done if each.verdict]

    def answer(self, given: PassFail | float) -> None:
        item = self._item_to("labelled")
        require_readable(item.text.case, item.text.sample.answer)
        try:
            verdict, score = (given, None) if isinstance(given, str) else (item.rubric.verdict_for(given), given)
        except ValueError as error:
            raise EvaldeskError(f"Not labelled: {error}.") from None
        output_hash = item.text.output.output_hash
        blind = self.queue not in LISTS and output_hash not in self._revealed
        self._revealed.add(output_hash)
        made = LabelOrSkip(item, self.queue, verdict, score, self.notes.pop(output_hash, ""), blind)
        self._save(made)
        self._advance(made)

    def skip(self) -> None:
        item = self._item_to("skipped")
        output, judged = item.text.output, self.page.judged
        if note := self.notes.get(output.output_hash, ""):
            self._app.tasks.save(partial(keep_note, self._app.project, judged.run.suite, output, note))
        self._advance(LabelOrSkip(item, self.queue, note=note))

    def annotate(self, made: LabelOrSkip, note: str) -> None:
        """The note is saved as a second label, and an undo goes back to before the first."""
        self.done = [replace(each, note=note) if each.id == made.id else each for each in self.done]
        self._save(replace(made, note=note, id=new_id()), may_clear=True)

    def undo(self) -> None:
        if not self.done:
            raise EvaldeskError("There is nothing to undo. To withdraw an older label: evaldesk label --help")
        last = self.done.pop()
        output, suite = last.output, self.page.judged.run.suite
        self._app.tasks.save(partial(undo_if_saved, self._app.project, suite, output.output_hash, last.id))
        others = [each for each in self.outputs if each.output_hash != output.output_hash and last.queue == self.queue]
        self.queue, self.outputs, self.at = last.queue, [output, *others], 0
        self._items[output.output_hash], self.notes[output.output_hash] = last.item, last.note

    def _item_to(self, done: str) -> QueueItem:
        """The key is not kept for the output that comes, since nobody has read that one."""
        if self.item is None:
            raise EvaldeskError(f"Not {done}: no output was on screen.")
        return self.item

    def _advance(self, made: LabelOrSkip) -> None:
        self.done.append(made)
        if self.queue in LISTS:
            self.at = min(self.at + 1, len(self.outputs) - 1)
        else:
            self.outputs = self.outputs[1:]

    def _save(self, made: LabelOrSkip, may_clear: bool = False) -> None:
        project, output, name = self._app.project, made.output, self.page.judged.name
        given = made.verdict if made.score is None else made.score

        def save() -> None:
            give = partial(label, project, project.run(output.run), output.case, name, given, sample=output.sample)
            note = made.note if may_clear else made.note or None
            give(note=note, blind=made.blind, drawn=DRAWN[made.queue], id=made.id)

        def failed(message: str) -> None:
            self._app.complain(f"Your label on {output.case} was not saved. {message}")
            self.done = [each for each in self.done if each.id != made.id]
            self.notes[output.output_hash] = made.note
            self._changed()

        self._app.tasks.save(save, failed=failed)
