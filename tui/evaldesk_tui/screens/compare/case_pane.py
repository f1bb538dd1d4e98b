"""The pane that shows one case. Reading, diffing and wrapping all happen off the app's thread."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip

from evaldesk.comparison.pairing import Change
from evaldesk.records.samples import Sample
from evaldesk.records.values import as_text
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.case_detail import CaseDetail, Side, case_detail
from evaldesk.workflows.review.comparing import Review
from evaldesk_tui.lines import one_line
from evaldesk_tui.screens.compare.columns import UNFOLD_KEY, Sheet
from evaldesk_tui.screens.compare.page import GLIMPSE, MODES, View, lay_out
from evaldesk_tui.widgets.drawing import draw
from evaldesk_tui.widgets.pane import Pane

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

BASELINE, CANDIDATE = 0, 1
_LINES_ABOVE_A_CHANGE = 3
_MOST_READY = 4
_LOAD, _GLIMPSE = "compare-case", "compare-glimpse"
_SLOW_TO_MARK = 8 * GLIMPSE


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

    def __init__(self, painted: Callable[[], None]) -> None:
        super().__init__(id="case")
        self.add_class("box")
        self._painted = painted
        self.shown: Shown | None = None
        self._wanted: tuple[Review, Change] | None = None
        self.behind = False
        """What is shown is about to be replaced."""
        self._following: Change | None = None
        self._ready: dict[str, Shown] = {}
        self._glimpses: dict[str, Sheet | None] = {}
        self._pair: tuple[int, int] | None = None
        self._view = View()
        self._change = -1

    def open(self, review: Review, change: Change, following: Change | None) -> None:
        """`following` is read ahead, so that the next key finds it ready."""
        self._following, was = following, self._wanted
        if was and was[0] is review and was[1] is change:
            return
        self._wanted = review, change
        if not was or (was[0].run.id, was[1].id) != (review.run.id, change.id):
            self._pair = None
        if not was or was[0] is not review:
            self._ready, self._glimpses = {}, {}
        if ready := self._ready.get(change.id):
            self._display(ready, keep_place=False)
        else:
            self._load()

    def say(self, text: str) -> None:
        self._wanted, self.shown, self.behind = None, None, False
        self.border_title = self.border_subtitle = None
        self.show([(text, "dim")])

    def reread(self) -> None:
        self._ready, self._glimpses = {}, {}
        self._load()

    def step(self, which: int, steps: int) -> None:
        if self._pair:
            self._pair = self._pair[0] + steps * (which == BASELINE), self._pair[1] + steps * (which == CANDIDATE)
            self._load()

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

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        row = offset.y + self.scroll_offset.y if offset is not None else len(self.lines)
        if row < len(self.lines) and UNFOLD_KEY in self.lines[row]:
            self.toggle_folds()

    def on_resize(self) -> None:
        if (self.text_width, self.size.height) != (self._view.width, self._view.height):
            self.reread()

    def validate_virtual_size(self, size: Size) -> Size:
        """One size for every case that fits, since each change of it lays out the whole screen again."""
        return size.with_height(max(size.height, self.size.height))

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

    def _load(self) -> None:
        self.behind = bool(self._wanted)
        if not self._wanted or self.text_width <= 0:
            return
        # A new tuple, so that a page still on its way, for another width or older labels, is dropped.
        wanted = self._wanted = self._wanted[0], self._wanted[1]
        chosen, against = self._pair, wanted[0].reference
        other = "" if not against else "earlier" if against.run else "baseline"
        view = replace(self._view, width=self.text_width, height=self.size.height, other_side=other)
        if view != self._view:
            self._view, self._ready, self._glimpses = view, {}, {}

        def arrived(shown: Shown) -> None:
            if self._wanted is wanted:
                self._display(shown, keep_place=chosen is not None)

        def failed(problem: str) -> None:
            if self._wanted is wanted:
                self.say(problem)

        def read(glimpse: Sheet | None = None) -> None:
            if self._wanted is not wanted:
                return
            if glimpse:
                self.shown, self.border_subtitle = None, None
                self._show(wanted[1], glimpse, keep_place=False)
                self.call_after_refresh(self._read_ahead)
            self.app.tasks.load(_LOAD, whole, arrived, failed)

        whole = partial(_read, self.app.project, *wanted, chosen, self._view, self._ready)
        if chosen:
            read()
        else:
            self._glimpse(*wanted, read)

    def _glimpse(self, review: Review, change: Change, then: Callable[[Sheet | None], object]) -> None:
        """Long outputs take some tenths of a second to mark, so their starts are shown first."""
        glimpses = self._glimpses
        if change.id in glimpses:
            then(glimpses[change.id])
            return

        def arrived(sheet: Sheet | None) -> None:
            glimpses.clear()
            glimpses[change.id] = sheet
            then(sheet)

        read = partial(_read_glimpse, self.app.project, review, change, self._view)
        self.app.tasks.load(_GLIMPSE, read, arrived, lambda _: then(None))

    def _read_ahead(self) -> None:
        """On the same thread as `_load`, so that a key which comes early joins this work instead of repeating it."""
        wanted, change = self._wanted, self._following

        def read_whole(_: object) -> None:
            if wanted and change and self._wanted is wanted and not self.behind:
                read = partial(_read, self.app.project, wanted[0], change, None, self._view, self._ready)
                self.app.tasks.load(_LOAD, read, lambda _: None, lambda _: None)

        if wanted and change and change.id not in self._ready and not self.app.tasks.is_loading(_GLIMPSE):
            self._glimpse(wanted[0], change, read_whole)

    def _display(self, shown: Shown, keep_place: bool) -> None:
        self.shown, self._pair, self._change, self.behind = shown, shown.pair, -1, False
        self.call_after_refresh(self._read_ahead)
        self.call_after_refresh(self._painted)
        self._label()
        self._show(shown.detail.change, shown.sheet, keep_place)

    def _show(self, change: Change, sheet: Sheet, keep_place: bool) -> None:
        self.border_title = Content.assemble((one_line(change.id), "bold"), f" · {one_line(change.group)}")
        self.show(lambda _: sheet.lines, keep_place)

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


def _read_glimpse(project: Project, review: Review, change: Change, view: View) -> Sheet | None:
    """None where the whole case is quick to lay out."""
    detail = case_detail(project, review.run.suite, change, review.labels)
    outputs = (each.answer.output for side in (detail.baseline, detail.candidate) if side for each in side.samples)
    is_slow = any(len(as_text(output)) > _SLOW_TO_MARK for output in outputs)
    return lay_out(detail, detail.telling_pair, view, glimpse=True) if is_slow else None


def _read(
    project: Project,
    review: Review,
    change: Change,
    chosen: tuple[int, int] | None,
    view: View,
    ready: dict[str, Shown],
) -> Shown:
    """`ready` keeps the last few cases, at their telling samples."""
    if not chosen and change.id in ready:
        return ready[change.id]
    detail = case_detail(project, review.run.suite, change, review.labels)
    old, new = (len(side.samples) if side else 0 for side in (detail.baseline, detail.candidate))
    pair = (chosen[0] % (old or 1), chosen[1] % (new or 1)) if chosen else detail.telling_pair
    shown = Shown(detail, pair, lay_out(detail, pair, view))
    if not chosen:
        ready[change.id] = shown
        for oldest in list(ready)[:-_MOST_READY]:
            del ready[oldest]
    return shown
