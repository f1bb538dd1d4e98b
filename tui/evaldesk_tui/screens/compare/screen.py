"""The screen: its layout, and what each key sets off."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib import import_module

from textual.app import ComposeResult
from textual.containers import Container

from evaldesk.comparison.pairing import Change
from evaldesk.records.annotations import PassFail
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.filters import fields_in
from evaldesk.records.reviews import Choice
from evaldesk.workflows.review.comparing import Review
from evaldesk_tui.dialogs.common import Reader
from evaldesk_tui.dialogs.editors import edit_case, promote_case
from evaldesk_tui.screens.compare import actions, blame, keys
from evaldesk_tui.screens.compare.case_list import SEARCH, CaseListPanel
from evaldesk_tui.screens.compare.case_pane import CasePage, CasePane
from evaldesk_tui.screens.compare.details import reason_lines
from evaldesk_tui.screens.compare.header import header_lines
from evaldesk_tui.screens.compare.note_actions import CompareNoteActions
from evaldesk_tui.screens.compare.preferences import open_pairs
from evaldesk_tui.screens.compare.recorder import NO_RUBRIC, ReviewRecorder
from evaldesk_tui.screens.compare.state import CAUSES, METRICS, ReviewState, StateChange
from evaldesk_tui.widgets.drawing import Lines
from evaldesk_tui.widgets.row_list import RowList
from evaldesk_tui.widgets.top_bar import TopBar

FILE_WATCH_SECONDS = 1.0
PATIENCE_SECONDS = 5.0
_NEED_A_CASE = ("copy", "open_case", "enlarge", "fold", "write_note", "reject_with_note", "unread", "change_case")


class CompareScreen(CompareNoteActions):
    DEFAULT_CSS = """
    CompareScreen {
        #header { height: 3; padding: 0 1; }
        #body { height: 1fr; layout: horizontal; }
        #panel { width: 28%; min-width: 34; max-width: 64; }
        #cases { height: 1fr; }
        #causes { display: none; max-height: 40%; }
        .-has-causes #causes { display: block; }
        #case { width: 1fr; height: 1fr; padding-left: 1; }
        &.-tall #header { height: 4; padding: 1 1 0 1; }
        &.-narrow #body { layout: vertical; }
        &.-narrow #panel { width: 100%; max-width: 100%; height: 28%; min-height: 5; }
        &.-narrow #causes, &.-narrow .-in-causes #cases { display: none; }
        &.-narrow .-in-causes #causes { display: block; min-height: 100%; max-height: 100%; }
        &.-enlarged #panel { position: absolute; width: 0; min-width: 0; height: 0; min-height: 0; }
    }
    """
    AUTO_FOCUS = "#cases"
    BINDINGS = keys.KEYS
    LEGEND = keys.LEGEND
    KEY_GROUPS = keys.GROUPS

    def __init__(self) -> None:
        super().__init__()
        self.state = ReviewState(self.app, self._show_change)
        self.panel, self.pane = CaseListPanel(self.state), CasePane(self.state.fill_in)
        self._header = Lines(id="header")
        self._recorder = ReviewRecorder(self.app, self.state, self.panel, self.pane)
        self._applicable: dict[str, bool] = {}
        self._run: str | None = None
        self._unfinished = False

    def compose_body(self) -> ComposeResult:
        yield self._header
        yield Container(self.panel, self.pane, id="body")

    def on_mount(self) -> None:
        self.pane.close(self.state.problem)
        self.set_interval(FILE_WATCH_SECONDS, self._watch_files)

    def on_resize(self) -> None:
        self.call_after_refresh(self.panel.show_position)

    def reload(self) -> None:
        self.state.follow_selection()
        if not self.state.switching:
            self._show_what_was_asked_for()

    def ledger_changed(self) -> None:
        self.state.check_for_changes()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._applicable_actions().get(action, True)

    def on_row_list_moved(self) -> None:
        self._follow_cursor()

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        if event.rows is self.panel.causes:
            self.set_focus(self.panel.cases)
        elif self.pane.behind or not self.pane.open_turn():
            self.set_focus(self.pane)

    def on_descendant_focus(self) -> None:
        self.panel.set_class(self.focused is self.panel.causes, "-in-causes")
        self._refresh_keys()

    def on_input_changed(self) -> None:
        self.panel.find()

    async def action_decide(self, choice: Choice) -> None:
        change = await self._case()
        if self.focused is self.panel.causes and self.panel.causes.current:
            self._recorder.decide_cause(self.panel.causes.current, choice)
        elif self._can_decide(change):
            self._recorder.decide_case(change.id, choice)
            self._follow_cursor()  # at once, so that one paint shows both the list and the next case

    async def action_label(self, which: int, verdict: PassFail) -> None:
        self._recorder.label(await self._shown(), which, verdict)

    def action_no_rubric(self) -> None:
        if self.panel.current:
            self.app.tell(NO_RUBRIC)

    def action_undo(self) -> None:
        self._recorder.undo()

    async def action_rubric(self) -> None:
        change = await self._case()
        actions.choose_rubric(self.app, self._review, change)

    async def action_approve(self) -> None:
        approval = await asyncio.to_thread(import_module, "evaldesk_tui.dialogs.approval")
        await self._catch_up()
        self.app.push_screen(approval.ApprovalDialog(self._review.run))

    async def action_obstacles(self) -> None:
        await self.action_approve()

    async def action_promote(self) -> None:
        change = await self._case()
        promote_case(self.app, self._review.run, change.id)

    def action_run(self) -> None:
        actions.run_again(self.app, self._review.run)

    async def action_resample(self) -> None:
        change = await self._case()
        actions.resample(self.app, self._review, change)

    async def action_open_case(self) -> None:
        change = await self._case()
        edit_case(self.app, self._review.run.suite, change.id)

    async def action_copy(self, which: int) -> None:
        actions.copy_output(self.app, await self._shown(), which)

    def action_pick(self, baseline: bool) -> None:
        if self.state.opened:
            actions.pick_run(self.app, self.state.opened, baseline)

    def action_latest(self) -> None:
        if self.state.opened and self.state.opened.newer:
            self.app.go("compare", run=self.state.opened.newer.id)

    async def action_why(self) -> None:
        await self._catch_up()
        self.state.fill_in()
        await self.app.tasks.loaded(METRICS)
        verdict = self.state.verdict
        heading = f"{self._review.run.name}: {verdict.outcome if verdict else 'no verdict'}"
        self.app.push_screen(Reader(heading, partial(reason_lines, self._review, verdict, self.state.metrics)))

    def action_differences(self) -> None:
        blame.show_differences(self.app, self._review)

    async def action_choose(self) -> None:
        await self.app.tasks.loaded(SEARCH)
        await open_pairs(self.app, self._review, self.panel.cases.items)

    def action_blame(self) -> None:
        blame.blame(self.app, self._review)

    def action_search(self) -> None:
        self.remove_class("-enlarged")
        self.panel.search.open()

    async def action_causes(self) -> None:
        self.state.fill_in()
        await self._catch_up(lambda: not self.state.causes and self.app.tasks.is_loading(CAUSES))
        self.remove_class("-enlarged")
        if self.focused is self.panel.causes:
            self.set_focus(self.panel.cases)
        elif len(self.panel.causes.items) > 1:
            self.panel.add_class("-in-causes")
            self.panel.choose_cause_of_current()
            self.set_focus(self.panel.causes)
        else:
            self.app.tell("No listed case has regressed, so there are no causes.")

    def action_back(self) -> None:
        if self.has_class("-enlarged") or self.focused is self.pane:
            self.remove_class("-enlarged")
        else:
            self.panel.start(self.panel.cases.current)
        self.set_focus(self.panel.cases)

    def action_enlarge(self) -> None:
        self.toggle_class("-enlarged")
        self.set_focus(self.panel.cases)

    async def action_change(self, step: int) -> None:
        await self._shown()
        self.pane.go_to_change(step)

    async def action_turn(self, step: int) -> None:
        await self._shown()
        self.pane.go_to_turn(step)

    async def action_sample(self, which: int, step: int) -> None:
        await self._shown()
        self.pane.step(which, step)

    def action_scroll_case(self, direction: int) -> None:
        self.pane.scroll_relative(y=direction * max(1, self.pane.size.height // 3), animate=False, immediate=True)

    def action_view(self) -> None:
        self.pane.next_mode()

    def action_fold(self) -> None:
        self.pane.toggle_folds()

    @property
    def _review(self) -> Review:
        if self.state.review is None:
            raise EvaldeskError(self.state.problem)
        return self.state.review

    def _watch_files(self) -> None:
        if self.is_current and self.state.opened:
            self.state.check_for_changes()

    def _behind(self) -> bool:
        return self.state.switching or self.app.tasks.is_loading(SEARCH)

    async def _catch_up(self, also: Callable[[], bool] = bool) -> None:
        """Keys typed ahead wait in order behind this one, and the screen paints meanwhile."""
        self.panel.find()
        self._follow_cursor()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while self._behind() or also():
                    await self.app.tasks.next_result()
                    self._follow_cursor()
        except TimeoutError:
            raise EvaldeskError("The case was not on screen yet, so that key did nothing. Press it again.") from None

    async def _case(self) -> Change:
        await self._catch_up()
        if self.panel.current is None:
            raise EvaldeskError(
                "No case is listed. Escape lists them all." if self.state.review else self.state.problem
            )
        return self.panel.current

    async def _shown(self) -> CasePage:
        await self._catch_up(lambda: self.pane.behind)
        change = await self._case()
        if not self.pane.shown or self.pane.shown.detail.change.id != change.id:
            raise EvaldeskError(f"{change.id} is not on screen.")
        return self.pane.shown

    def _show_change(self, news: StateChange) -> None:
        review = self.state.review
        if news == "opened":
            self._begin(review)
        elif news == "causes" and "cause" in fields_in(self.panel.search.value):
            self.panel.find(again=True)
        elif news == "causes":
            self.panel.list_causes()
        elif news == "results" and review and self._unfinished and review.run.status != "running":
            self.panel.find(again=True)
        if review and news in ("opened", "results"):
            waiting = any(not sum(move.after) and move.state != "removed" for move in review.comparison.by_move)
            self._unfinished = review.run.status == "running" and (waiting or self._unfinished)
            self._show_what_was_asked_for()
        self._header.show(partial(header_lines, self.state))
        self.panel.redraw()
        self._follow_cursor()

    def _begin(self, review: Review | None) -> None:
        run = review.run.id if review else None
        if run != self._run:
            self._recorder.undo_stack.clear()
            self.panel.labelled.clear()
        place = self.app.memory.get("compare")
        self._run = run
        self.panel.start(place[1] if isinstance(place, list) and len(place) == 2 and place[0] == run else None)
        self.query_one(TopBar).redraw()
        landing, self.app.landing = self.app.landing, False
        if landing and self.is_current and not self.state.undecided:
            self.app.go("runs")

    def _show_what_was_asked_for(self) -> None:
        """Another screen may have named a case or a search."""
        case, search, self.app.pending_search = self.app.selection.case, self.app.pending_search, ""
        self.app.select(case=None)
        if case is not None and self.state.review and case in self.state.review.comparison.by_id:
            self.panel.go_to(case)
        if search:
            self.panel.search.fill(search)
            self.panel.find(again=True)

    def _follow_cursor(self) -> None:
        self.panel.follow_cause()
        review, change = self.state.review, self.panel.current
        if review and change:
            self.pane.seek(self.panel.sought)
            self.pane.open(review, change, self.panel.following)
            self.app.memory["compare"] = [review.run.id, change.id]
        else:
            self.pane.close("" if review else self.state.problem)
        self.panel.show_position()
        self._refresh_keys()

    def _can_decide(self, change: Change) -> bool:
        return change.id in self.state.undecided or change.id in self.state.choices

    def _refresh_keys(self) -> None:
        if self._applicable != (applicable := self._applicable_actions()):
            self._applicable = applicable
            self.refresh_bindings()

    def _applicable_actions(self) -> dict[str, bool]:
        opened, review, change = self.state.opened, self.state.review, self.panel.current
        case = change and (change.candidate or change.baseline)
        judged = bool(case and any(scorer.is_rubric for scorer in case.scorers))
        candidate = bool(review and review.run.kind == "candidate")
        in_causes = self.focused is self.panel.causes and bool(opened and opened.to_decide)
        return {
            # While the list is on its way these stay live, and are judged on the case that comes.
            "decide": self._behind() or in_causes or bool(change and self._can_decide(change)),
            **dict.fromkeys(("label", "rubric"), self._behind() or judged),
            **dict.fromkeys(_NEED_A_CASE, self._behind() or bool(change)),
            **dict.fromkeys(("run", "resample"), bool(review and candidate and review.run.provenance.target)),
            **dict.fromkeys(("search", "why", "causes", "pick", "back", "modes"), bool(review)),
            "undo": bool(self._recorder.undo_stack),
            "approve": candidate and not self.state.has_obstacles,
            "obstacles": candidate and self.state.has_obstacles,
            "promote": bool(change) and not candidate,
            "differences": bool(review and (review.differences or review.can_be_blamed)),
            "choose": bool(review and review.reference),
            "blame": bool(review and review.can_be_blamed),
            "latest": bool(opened and opened.newer),
        }
