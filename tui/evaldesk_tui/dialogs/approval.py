"""Approving a run: its terms, the options and the reason."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Input

from evaldesk.records.runs import Run
from evaldesk.records.text import counted
from evaldesk.suite.policy import DEEP
from evaldesk.workflows.baselines.approve import ApprovalPlan, approve, plan_approval
from evaldesk.workflows.watching.memory import REASONS
from evaldesk_tui.dialogs.approval_terms import term_lines
from evaldesk_tui.dialogs.common import Dialog
from evaldesk_tui.lines import spread, wrap
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.drawing import Lines
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList
from evaldesk_tui.widgets.text_boxes import LineBox

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

_MOST_LINES = 26


class ApprovalOption(NamedTuple):
    name: str
    key: str
    text: str


class ApprovalDialog(Dialog[None]):
    DEFAULT_CSS = """
    ApprovalDialog > Vertical { width: 104; height: 8; }
    ApprovalDialog Pane { height: 1fr; }
    ApprovalDialog RowList { height: auto; margin-top: 1; }
    ApprovalDialog Input, ApprovalDialog Input:focus { margin: 0; background: $panel; }
    """
    BINDINGS = [
        Binding("enter", "approve", "approve", priority=True),
        Binding("ctrl+r", "choose('regressions')", show=False),
        Binding("ctrl+g", "choose('waive')", show=False),
        Binding("ctrl+o", "choose('outputs')", show=False),
        Binding("ctrl+n", "choose('deepen')", show=False),
        Binding("space", "choose", "choose"),
        Binding("tab", "app.focus_next", "options"),
        Binding("down", "scroll(1)", "scroll", key_display="↑↓"),
        Binding("up", "scroll(-1)", show=False),
        Binding("pagedown", "scroll(10)", show=False),
        Binding("pageup", "scroll(-10)", show=False),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__(f"Approve {run.name} as the baseline of {run.suite}")
        self._run = run
        self._plan: ApprovalPlan | None = None
        self._chosen: set[str] = set()
        self._busy = ""
        self._asked_early = False
        self._terms = Pane([("Working out what this would accept…", "dim")])
        self._terms.can_focus = False
        self._options = RowList(self._option_row)
        self._status = Lines()
        self._note: Line = []
        self._reason = LineBox(placeholder="Why may this ship?", compact=True, select_on_focus=False)

    def compose_body(self) -> ComposeResult:
        yield from (self._terms, self._options, self._status, self._reason)

    def on_mount(self) -> None:
        self._options.display = False
        self._reason.insert_text_at_cursor(self.app.memory.get(REASONS, {}).get(self._run.id, ""))
        self.set_focus(self._reason)
        self._load()

    def on_resize(self) -> None:
        self.call_after_refresh(self._make_room)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._keep_draft()

    def on_row_list_chosen(self) -> None:
        self.action_choose()

    def action_close(self) -> None:
        self._keep_draft()
        self.dismiss(None)

    def action_scroll(self, lines: int) -> None:
        self._terms.scroll_relative(y=lines, animate=False)

    def action_choose(self, name: str | None = None) -> None:
        option = (
            next((each for each in self._options.items if each.name == name), None) if name else self._options.current
        )
        if option and option.name == "deepen":
            self._deepen()
        elif option:
            self._chosen ^= {option.name}
            self._options.refresh()
            if self._plan:
                self._show_terms(self._plan)
            self._say()

    def action_approve(self) -> None:
        plan, reason = self._plan, self._reason.value
        if self._busy or not self.is_current:
            return
        if not reason.strip():
            self._say(self._refusal() or "Type the reason first.")
        elif plan is None:
            self._asked_early = True
        elif refusal := self._refusal():
            self._say(refusal)
        else:
            self._busy = "Approving…"
            self._say()
            chosen = [name in self._chosen for name in ("regressions", "waive", "outputs")]
            work = partial(approve, self.app.project, plan, reason, None, *chosen)
            self.app.tasks.save(work, partial(self._approved, self.app), partial(self._refused, self.app))

    def _approved(self, app: "Workstation", _: object) -> None:
        app.memory.get(REASONS, {}).pop(self._run.id, None)
        app.tell(f"{self._run.name} is now the baseline of {self._run.suite}. Commit its baseline.json.")
        if self.is_attached and self.is_current:
            self.dismiss(None)

    def _refused(self, app: "Workstation", why: str) -> None:
        self._busy = ""
        if self.is_attached:
            self._load(why)
        else:
            app.complain(why)

    def _deepen(self) -> None:
        from evaldesk.workflows.runs.sampling import deepen_run

        if self._plan and not self._busy:
            self._busy = "Sampling more… Escape leaves it running."
            self._say()
            done = partial(self._deepened, self.app)
            work = partial(deepen_run, self.app.project, self._run, DEEP, self._plan.thin)
            self.app.tasks.launch(f"sampling {self._run.name}", work, done, partial(self._refused, self.app))

    def _deepened(self, app: "Workstation", run: Run) -> None:
        self._busy = ""
        if run.stop_reason:
            self._refused(app, run.stop_reason)
        elif self.is_attached:
            self._load()

    def _load(self, problem: str = "") -> None:
        self._say(problem)
        work = partial(plan_approval, self.app.project, self._run)
        self.app.tasks.load("approval", work, partial(self._show, problem=problem), self._cannot_plan)

    def _cannot_plan(self, why: str) -> None:
        if self.is_attached:
            self._plan = None
            self._terms.show([("This run cannot be approved.\n\n", "bad bold"), (why, "")])
            self._options.display = False
            self._make_room()

    def _show(self, plan: ApprovalPlan, problem: str) -> None:
        if not self.is_attached:
            return
        if self._plan is None:
            self._chosen = {"outputs"} if plan.has_outputs else set()
        elif (plan.undecided, plan.waivers) != (self._plan.undecided, self._plan.waivers):
            self._chosen &= {"outputs"}
        self._plan = plan
        self._show_terms(plan)
        self._options.show(list(_options(plan)))
        self._options.display = bool(self._options.items)
        asked, self._asked_early = self._asked_early, False
        # An Enter that came before the plan counts only if there is nothing to read but that counts are thin.
        if asked and any(warning.code != "thin" for warning in plan.warnings_for("outputs" in self._chosen)):
            problem = "Read the warnings above, then press Enter again."
        self._say(problem)
        if asked and not problem:
            self.action_approve()

    def _show_terms(self, plan: ApprovalPlan) -> None:
        self._terms.show(lambda width: list(term_lines(plan, "outputs" in self._chosen, width)))

    def _make_room(self) -> None:
        """Grow with the terms, then let them scroll. Textual's automatic height ignores a child's limit."""
        options = len(self._options.items) + 1 if self._options.display else 0
        terms, note = min(len(self._terms.lines), _MOST_LINES), len(wrap(self._note, self._status.size.width or 76))
        self.query_one(Vertical).styles.height = terms + options + note + 3  # the reason's line and the borders

    def _refusal(self) -> str:
        refusals = self._plan.refusals("regressions" in self._chosen, "waive" in self._chosen) if self._plan else []
        if not refusals:
            return ""
        if refusals[0].code == "undecided":
            return f"{counted(len(refusals[0].cases), 'case')} undecided: accept with ctrl+r, or decide in Compare."
        if refusals[0].code == "waiver":
            return "It needs a waiver: give one with ctrl+g."
        return "It cannot be approved until what stands in the way is dealt with."

    def _say(self, problem: str = "") -> None:
        note = self._busy or self._refusal() or "Enter approves, and writes baseline.json."
        self._note = [("\nReason  ", "heading"), (f"✗ {problem}", "bad bold") if problem else (note, "dim")]
        self._status.show(self._note)
        self._make_room()

    def _keep_draft(self) -> None:
        drafts = self.app.memory.setdefault(REASONS, {})
        drafts[self._run.id] = self._reason.value
        if not self._reason.value:
            del drafts[self._run.id]

    def _option_row(self, option: ApprovalOption, width: int) -> Line:
        box = " ▶ " if option.name == "deepen" else "[x]" if option.name in self._chosen else "[ ]"
        return spread([(f"{box} ", "accent bold"), (option.text, "")], [(f" {option.key} ", "accent")], width)


def _options(plan: ApprovalPlan) -> Iterator[ApprovalOption]:
    if plan.obstacles:
        return
    if plan.undecided:
        yield ApprovalOption("regressions", "ctrl+r", f"Accept the {counted(len(plan.undecided), 'undecided case')}")
    if plan.waivers:
        yield ApprovalOption("waive", "ctrl+g", f"Waive {counted(len(plan.waivers), 'rule')}, on the record")
    yield ApprovalOption("outputs", "ctrl+o", "Write the outputs beside baseline.json (they hold text)")
    if plan.can_deepen:
        yield ApprovalOption(
            "deepen", "ctrl+n", f"Sample {counted(len(plan.thin), 'thin case')} up to {DEEP} times first"
        )
