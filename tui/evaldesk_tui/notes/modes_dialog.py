"""A suite's failure modes, with their notes, and all that can be done with one."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from evaldesk.records.modes import mode_name
from evaldesk.records.text import counted
from evaldesk.workflows.notes.modes import Mode, Notebook, notebook, rename_mode
from evaldesk.workflows.notes.promoting import NewRubric, cases_from_mode, rubric_from_mode, usual_question
from evaldesk.workflows.notes.proposals import ProposalPlan, plan_proposals, propose_modes, settle_proposal
from evaldesk.workflows.runs.rescore import rescore_both
from evaldesk_tui.background import DIALOG
from evaldesk_tui.dialogs.common import Confirm, Dialog, Prompt
from evaldesk_tui.dialogs.editors import edit_new_cases
from evaldesk_tui.lines import spread, wrap
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList

_MOST_NOTES = 200
_PROPOSING = "proposing modes"


class ModesDialog(Dialog[Mode]):
    """Its answer is the mode whose cases to list."""

    DEFAULT_CSS = """
    ModesDialog RowList { height: auto; min-height: 2; max-height: 45%; }
    ModesDialog Pane { height: 1fr; border-top: solid $foreground 25%; }
    """
    BINDINGS = [
        Binding("enter", "list", "list", priority=True),
        Binding("r", "rename", "rename/merge"),
        Binding("e", "rubric", "rubric"),
        Binding("t", "cases", "cases"),
        Binding("a", "settle(True)", "accept"),
        Binding("x", "settle(False)", "dismiss"),
        Binding("p", "propose", "ask a model"),
        Binding("q,number_sign", "close", show=False),
    ]

    def __init__(self, book: Notebook) -> None:
        super().__init__(f"Failure modes of {book.suite}", "-large")
        self._book, self._notes = book, Pane()
        self._rows: RowList[Mode] = RowList(self._row)
        self._rows.items = [*book.modes, *book.proposals]  # ready for keys that are typed ahead

    def compose_body(self) -> ComposeResult:
        yield self._rows
        yield self._notes

    def on_mount(self) -> None:
        self._show(self._book)
        self.set_focus(self._rows)

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        event.stop()
        mode = self._rows.current
        notes = (mode.notes if mode else self._book.notes)[::-1][:_MOST_NOTES]

        def lines(width: int) -> list[Line]:
            said = ([(f"{n.case_id}  ", "bold"), (n.note, ""), (f"  {n.author}", "dim")] for n in notes)
            return [line for spans in said for line in wrap(spans, width)]

        self._notes.show(lines)
        self.refresh_bindings()

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        event.stop()
        self.action_list()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        mode = self._rows.current
        if action in ("list", "rename", "rubric", "cases"):
            return bool(mode and not mode.proposed)
        if action == "propose":
            return bool(self._book.notes) and _PROPOSING not in self.app.tasks.jobs
        return action != "settle" or bool(mode and mode.proposed)

    def action_list(self) -> None:
        if not self._mode.proposed:
            self.dismiss(self._mode)

    def action_rename(self) -> None:
        project, book, old = self.app.project, self._book, self._mode.name

        def typed(text: str) -> None:
            new = mode_name(text)
            rename = partial(self._change, partial(rename_mode, project, book.suite, old, new))
            if new != old and any(mode.name == new for mode in book.modes):
                Confirm("Merge", [(f"Merge #{old} into #{new}? They cannot be parted again.", "")]).ask(
                    lambda _: rename()
                )
            elif new != old:
                rename()

        Prompt(f"Rename #{old}", "Its new name, or that of the mode to merge it into:", old).ask(typed)

    def action_rubric(self) -> None:
        app, name = self.app, self._mode.name

        def typed(question: str) -> None:
            app.tasks.save(partial(rubric_from_mode, app.project, self._book.suite, name, question), written)
            app.tasks.hold_keys()

        def written(made: NewRubric) -> None:
            text = f"Wrote rubrics/{made.path.name}, with {counted(made.labels, 'label')}.\n\n{made.scoring} Go ahead?"
            text += "\nOtherwise, s on Runs does it later."
            Confirm(f"Score with {made.path.stem}", [(text, "")]).ask(lambda _: score(made))

        def score(made: NewRubric) -> None:
            name = app.memory["rubric"] = made.path.stem
            app.select(suite=made.run.suite, run=made.run.id)
            scored = partial(app.tell, f"{made.run.name} is scored. Press 3 to calibrate {name}.")
            app.tasks.launch(f"scoring {name}", partial(rescore_both, app.project, made.run), lambda _: scored())
            if self.is_current:
                self.dismiss(None)

        hint = "The question for the judge, to which yes is a pass. It will be asked of all cases."
        Prompt(f"A rubric for #{name}", hint, usual_question(name), f"question {self._book.suite} {name}").ask(typed)

    def action_cases(self) -> None:
        edit_new_cases(self.app, partial(cases_from_mode, self.app.project, self._book.suite, self._mode.name))

    def action_settle(self, accept: bool) -> None:
        self._change(partial(settle_proposal, self.app.project, self._book.suite, self._mode.name, accept))

    def action_propose(self) -> None:
        app = self.app

        def planned(plan: ProposalPlan) -> None:
            Confirm("Have a model propose modes", [(plan.sentence, "")]).ask(lambda _: send(plan))

        def send(plan: ProposalPlan) -> None:
            app.tasks.launch(_PROPOSING, partial(propose_modes, app.project, plan), proposed)
            app.tell("Asked. The proposals will be listed here.")

        def proposed(sentence: str) -> None:
            app.tell(sentence)
            self._reload()

        app.tasks.load(DIALOG, partial(plan_proposals, app.project, self._book.suite), planned)

    @property
    def _mode(self) -> Mode:
        assert self._rows.current
        return self._rows.current

    def _change(self, work: Callable[[], Mode]) -> None:
        self.app.tasks.save(work, lambda mode: self._reload(mode.name))
        self.app.tasks.hold_keys()

    def _reload(self, at: str = "") -> None:
        if self.is_attached:
            self.app.tasks.load(
                DIALOG, partial(notebook, self.app.project, self._book.suite), partial(self._show, at=at)
            )

    def _show(self, book: Notebook, at: str = "") -> None:
        self._book, modes = book, [*book.modes, *book.proposals]
        cursor = next((place for place, mode in enumerate(modes) if mode.name == at), None)
        empty = f"No mode yet, with {book.read:,} read. On an output, ; writes a note, and a #word in it names one."
        self._rows.show(modes, cursor, empty)

    def _row(self, mode: Mode, width: int) -> Line:
        if mode.proposed:
            return spread([(f" #{mode.name}", "odd")], [(f"a model proposes it for {mode.cases:,} ", "odd")], width)
        return spread([(f" #{mode.name}", "")], [(f"{self._book.share(mode)} ", "dim")], width)
