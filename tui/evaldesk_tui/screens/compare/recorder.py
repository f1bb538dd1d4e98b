"""What the reviewer records. Each record shows at once, is saved in order, and can be undone, newest first."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from evaldesk.records.annotations import PassFail
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.privacy import require_readable
from evaldesk.records.reviews import Choice, Decision
from evaldesk.records.samples import Sample
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import counted
from evaldesk.records.values import new_id
from evaldesk.workflows.review.case_detail import Side
from evaldesk.workflows.review.decisions import decide, undo_decisions
from evaldesk.workflows.review.labelling import label, undo_if_saved
from evaldesk_tui.dialogs.common import Confirm, pick_if_several
from evaldesk_tui.lines import fit_line
from evaldesk_tui.screens.compare.case_list import CaseListPanel, CauseRow
from evaldesk_tui.screens.compare.case_pane import SIDE_NAMES, CasePage, CasePane
from evaldesk_tui.screens.compare.state import ReviewState
from evaldesk_tui.styles import SIGNS, Line

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

NO_RUBRIC = "No rubric scores this case. A label corrects the judge, never a check."


class UndoEntry(NamedTuple):
    what: str
    case_ids: Sequence[str]
    undo: Callable[[], None]
    choice: Choice | None = None


class ReviewRecorder:
    def __init__(self, app: "Workstation", state: ReviewState, panel: CaseListPanel, pane: CasePane) -> None:
        self._app, self._state, self._panel, self._pane = app, state, panel, pane
        self.undo_stack: list[UndoEntry] = []

    def decide_case(self, id: str, choice: Choice, note: str = "") -> None:
        last = self.undo_stack[-1] if self.undo_stack else None
        is_repeat = last and (last.case_ids, last.choice) == ([id], choice) and self._state.choices.get(id) == choice
        if note or not is_repeat:
            self._decide([id], choice, f"{choice} of {id}", note)
        if not self._panel.next_undecided():
            self._say_what_is_left()

    def decide_cause(self, cause: CauseRow, choice: Choice) -> None:
        """Those still undecided, or if there are none, those decided the other way."""
        opened = self._state.opened
        assert opened
        choices, wanting = opened.choices, [id for id in cause.ids if id in opened.to_decide]
        ids = [id for id in wanting if id not in choices] or [id for id in wanting if choices[id] != choice]
        if not ids:
            self._app.tell(f"No case of this cause is left to {choice}.")
            return
        cases, search = counted(len(ids), "case"), self._panel.search.value.strip()
        question: Line = [(f"{choice.title()} {cases}?", "bold"), (f"\nCause: {cause.name or 'any'}", "")]
        if search:
            question.append((f"\nSearch: {search}", ""))
        if ids[0] in choices:
            question.append((f"\nThis replaces your decision on {'it' if len(ids) == 1 else 'each'}.", "warn"))
        elif kept := len(wanting) - len(ids):
            question.append((f"\n{counted(kept, 'case')} already decided will stay so.", "dim"))

        def confirmed(_: bool) -> None:
            if self._state.review and self._state.review.run.id == opened.review.run.id:
                self._decide(ids, choice, f"{choice} of {cases}")
                self._panel.next_undecided_cause()
                self._say_what_is_left(f"{choice.title()}ed {cases}. ")

        Confirm("Decide a cause", [*question, ("\nOne u undoes it all.", "dim")]).ask(confirmed)

    def label(self, shown: CasePage, which: int, verdict: PassFail) -> None:
        output, side_name = shown.output(which), SIDE_NAMES[which]
        if not output or output.sample.answer.failure or output.sample.answer.outage:
            raise EvaldeskError(f"The {side_name} has no output here to label.")
        side, index, sample = output
        assert side.case
        require_readable(side.case, sample.answer)
        rubrics = list(side.rubrics.values())
        if not rubrics:
            raise EvaldeskError(NO_RUBRIC)

        def row(scorer: ScorerId, width: int) -> Line:
            sign, style = SIGNS[side.verdict_on(index, scorer)]
            question = shown.detail.question_of(scorer)
            return fit_line([(f" {sign} ", style), (f"{scorer.name}  ", "bold"), (question, "dim")], width)

        def chosen(scorer: ScorerId) -> None:
            self._label(side, sample, scorer.name, verdict)
            self._app.tell(f"Labelled the {side_name} of {sample.case_id} {verdict} on {scorer.name}.")
            if (later := shown.detail.next_to_label(side, index, scorer)) is None:
                self._panel.cases.action_move(1)
            else:
                self._pane.step(which, later - index)

        disagreeing = next((n for n, scorer in enumerate(rubrics) if side.verdict_on(index, scorer) != verdict), 0)
        pick_if_several(f"Label the {side_name} {verdict} on", rubrics, row, chosen, disagreeing)

    def undo(self) -> None:
        step = self.undo_stack.pop()
        step.undo()
        self._panel.go_to(step.case_ids[0])
        self._app.tell(f"Undid the {step.what}.")

    def _decide(self, ids: Sequence[str], choice: Choice, what: str, note: str = "") -> None:
        assert self._state.review
        project, state, run = self._app.project, self._state, self._state.review.run
        earlier = {id: state.choices.get(id) for id in ids}
        made: list[Decision] = []

        def undo() -> None:
            self._save(lambda: undo_decisions(project, made) if made else None)
            state.choose(earlier)

        self.undo_stack.append(UndoEntry(what, ids, undo, choice))
        self._save(lambda: made.extend(decide(project, run, ids, choice, note or None)))
        state.choose(dict.fromkeys(ids, choice))

    def _label(self, side: Side, sample: Sample, rubric: str, verdict: PassFail) -> None:
        assert side.run
        project, run, id, label_id = self._app.project, side.run, sample.case_id, new_id()
        first = id not in self._panel.labelled

        def save(work: Callable[[], object]) -> None:
            self._save(work)
            self._state.reread()
            self._pane.reread()
            self._state.choose({})  # withdraws a pass at once

        def undo() -> None:
            self._panel.labelled -= {id} if first else set()
            save(partial(undo_if_saved, project, run.suite, sample.output_hash, label_id))

        self.undo_stack.append(UndoEntry(f"label on {id}", [id], undo))
        self._panel.labelled.add(id)
        save(partial(label, project, run, id, rubric, verdict, sample=sample.number, id=label_id))

    def _save(self, work: Callable[[], object]) -> None:
        def failed(problem: str) -> None:
            self._app.complain(f"Not saved. {problem}")
            self._state.check_for_changes()

        self._app.tasks.save(work, lambda _: self._state.check_for_changes(), failed)

    def _say_what_is_left(self, done: str = "") -> None:
        left = len(self._state.undecided)
        if left:
            self._app.tell(f"{done}{counted(left, 'case')} still undecided{'' if done else ', outside this list'}.")
        elif "reject" in self._state.choices.values():
            self._app.tell(f"{done}All decided. Fix the agent, then r runs it again.")
        else:
            self._app.tell(f"{done}All decided. A approves the run.")
