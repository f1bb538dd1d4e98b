"""The pane that shows one case. Reading, diffing and wrapping all happen off the app's thread."""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from textual.content import Content
from textual.strip import Strip

from evaldesk.comparison.pairing import Change
from evaldesk.records.runs import Run
from evaldesk.records.samples import Sample
from evaldesk.workflows.case_detail import CaseDetail, Side, case_detail
from evaldesk.workflows.review import Review
from evaldesk_tui.lines import one_line
from evaldesk_tui.screens.compare.columns import Sheet
from evaldesk_tui.screens.compare.page import MODES, View, lay_out
from evaldesk_tui.widgets.drawing import draw
from evaldesk_tui.widgets.pane import Pane

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

BASELINE, CANDIDATE = 0, 1
_LINES_ABOVE_A_CHANGE = 3


class Shown(NamedTuple):
    detail: CaseDetail
    pair: tuple[int, int]
    sheet: Sheet

    def output(self, which: int) -> tuple[Side, int, Sample] | None:
        """One side, and the place and the sample of it that is on screen."""
        side, index = (self.detail.baseline, self.detail.candidate)[which], self.pair[which]
        return (side, index, side.samples[index]) if side and side.samples else None


class CasePane(Pane):
    app: "Workstation"
    LOAD = "compare-case"

    def __init__(self) -> None:
        super().__init__(id="case")
        self.add_class("box")
        self.shown: Shown | None = None
        self._wanted: tuple[Review, Change] | None = None
        self._pair: tuple[int, int] | None = None
        self._view = View()
        self._change = -1

    def open(self, review: Review, change: Change) -> None:
        if self._wanted and self._wanted[0] is review and self._wanted[1] is change:
            return
        if not self._wanted or (self._wanted[0].run.id, self._wanted[1].id) != (review.run.id, change.id):
            self._pair = None
        self._wanted = review, change
        self.reread()

    def say(self, text: str) -> None:
        self._wanted = self.shown = None
        self.border_title = self.border_subtitle = None
        self.show([(text, "dim")])

    def reread(self) -> None:
        if not self._wanted or self.text_width <= 0:
            return
        wanted, chosen, project = self._wanted, self._pair, self.app.project
        review, change = wanted
        other = "" if not review.against else "earlier" if isinstance(review.against, Run) else "baseline"
        view = self._view = replace(self._view, width=self.text_width, height=self.size.height, other_side=other)

        def read() -> Shown:
            detail = case_detail(project, review.run.suite, change, review.rulings)
            old, new = (len(side.samples) if side else 0 for side in (detail.baseline, detail.candidate))
            pair = (chosen[0] % (old or 1), chosen[1] % (new or 1)) if chosen else detail.telling_pair
            return Shown(detail, pair, lay_out(detail, pair, view))

        def arrived(shown: Shown) -> None:
            if self._wanted is wanted:
                self._display(shown, keep_place=chosen is not None)

        self.app.chores.load(self.LOAD, read, arrived, self.say)

    def step(self, which: int, steps: int) -> None:
        if self._pair:
            self._pair = self._pair[0] + steps * (which == BASELINE), self._pair[1] + steps * (which == CANDIDATE)
            self.reread()

    def next_mode(self) -> None:
        self._view = replace(self._view, mode=MODES[(MODES.index(self._view.mode) + 1) % len(MODES)])
        self.reread()

    def toggle_folds(self) -> None:
        self._view = replace(self._view, folded=not self._view.folded)
        self.reread()

    def go_to_change(self, step: int) -> None:
        changes = self.shown.sheet.changes if self.shown else []
        if not changes:
            return
        top = self.scroll_offset.y
        if self._change >= 0 and top <= changes[self._change] < top + self.size.height:
            index = self._change + step
        else:
            index = bisect_left(changes, top) if step > 0 else bisect_right(changes, top) - 1
        self._change = index % len(changes)
        self.scroll_to(y=max(0, changes[self._change] - _LINES_ABOVE_A_CHANGE), animate=False, immediate=True)
        self._label()
        self.refresh()

    def on_resize(self) -> None:
        if (self.text_width, self.size.height) != (self._view.width, self._view.height):
            self.reread()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        """The sides' names stay at the top, and the change that was jumped to is pointed at."""
        if not self.shown:
            return super().render_line(y)
        sheet, top = self.shown.sheet, self.scroll_offset.y
        if top > sheet.heads.start and y < len(sheet.heads):
            return draw(self, sheet.lines[sheet.heads[y]], self.text_width)
        if self._change >= 0 and top + y == sheet.changes[self._change]:
            return draw(self, sheet.lines[top + y], self.text_width, "resting-cursor")
        return super().render_line(y)

    def _display(self, shown: Shown, keep_place: bool) -> None:
        self.shown, self._pair, self._change = shown, shown.pair, -1
        change = shown.detail.change
        self.border_title = Content.assemble((one_line(change.id), "bold"), f" · {one_line(change.group)}")
        self._label()
        self.show(lambda _: shown.sheet.lines, keep_place)

    def _label(self) -> None:
        assert self.shown
        detail, changes = self.shown.detail, len(self.shown.sheet.changes)
        several = [bool(side and side.samples[1:]) for side in (detail.baseline, detail.candidate)]
        hints = {
            "n N": (f"change {self._change + 1} of {changes}" if self._change >= 0 else f"changes: {changes}")
            * bool(changes),
            " ".join(keys for keys, has in zip(("{ }", "[ ]"), several, strict=True) if has): "samples" * any(several),
            "v": self._view.mode,
            "J K": "scroll" * (len(self.shown.sheet.lines) > self.size.height),
        }
        parts = [Content.assemble((keys, "bold $primary"), f" {hint}") for keys, hint in hints.items() if hint]
        self.border_subtitle = Content("  ").join(parts)
