"""Editing a rubric: the draft is kept at every key, replayed on the labels, and adopted on request."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import RubricEdit
from evaldesk.records.runs import Run
from evaldesk.records.text import counted
from evaldesk.workflows.rubrics.adopting import adoption_cost, put_in_force
from evaldesk.workflows.rubrics.confirming import confirmation_question
from evaldesk.workflows.rubrics.editing import RubricFile
from evaldesk.workflows.rubrics.queues import judge_mistakes
from evaldesk.workflows.rubrics.replay import JudgingCost, Replay, ReplayPlan, plan_replay, replay
from evaldesk.workflows.rubrics.restoring import restorable_history
from evaldesk.workflows.rubrics.suggesting import Suggestion, SuggestionPlan, plan_suggestion, suggest
from evaldesk_tui.background import DIALOG
from evaldesk_tui.dialogs.common import Confirm, Dialog, Prompt
from evaldesk_tui.dialogs.rubric_history import RubricHistory
from evaldesk_tui.dialogs.rubric_replay import ReplayResult, SuggestionResult, mistake_lines
from evaldesk_tui.dialogs.rubric_text import RubricText
from evaldesk_tui.external_editor import edit_file
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.drawing import Lines
from evaldesk_tui.widgets.pane import Pane

T = TypeVar("T")

_UNEDITED = "The same as the file. Type, or press ctrl+n to have an edit suggested."
_BEHIND = "The file has changed since this draft began, and adopting would undo that: see the history. "


class RubricEditor(Dialog[None]):
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    DEFAULT_CSS = """
    RubricEditor > Vertical > Horizontal { height: 1fr; }
    RubricEditor #mistakes { display: none; width: 42%; padding-left: 1; border-left: solid $foreground 25%; }
    RubricEditor.-wide #mistakes { display: block; }
    RubricEditor #status { min-height: 2; max-height: 5; border-top: solid $foreground 25%; }
    """
    BINDINGS = [
        Binding("ctrl+n", "suggest", "suggest", priority=True),
        Binding("ctrl+r", "replay", "replay", priority=True),
        Binding("ctrl+s", "adopt", "adopt", priority=True),
        Binding("ctrl+l", "switch", "YAML", priority=True),
        Binding("ctrl+o", "outside", "$EDITOR", priority=True),
        Binding("ctrl+t", "history", "history", priority=True),
        Binding("ctrl+g", "judges", "judges", priority=True),
        Binding("escape", "close", "close", priority=True),
    ]

    def __init__(self, file: RubricFile, text: str, run: Run, other: Run | None, plain: bool) -> None:
        super().__init__(f"rubrics/{file.path.name}", "-large")
        self._file, self._run, self._other = file, run, other
        self._source = RubricText(text, plain)
        self._mistakes = Pane(id="mistakes")
        self._status = Lines(id="status")
        self._opened_with = text
        self._edited = self._replaying = False

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._source, self._mistakes)
        yield self._status

    def on_mount(self) -> None:
        work = partial(judge_mistakes, self.app.project, self._run, self._file.name)
        self.app.tasks.load("rubric mistakes", work, lambda found: self._mistakes.show(partial(mistake_lines, *found)))
        self._check()

    def on_text_area_changed(self) -> None:
        self._take_text()
        self._check()

    def action_close(self) -> None:
        self._take_text()
        self.dismiss(None)

    def action_outside(self) -> None:
        def take_back() -> str:
            self._file.keep_draft(text := self._file.draft())
            return text

        def edit(path: Path) -> None:
            try:
                edit_file(self.app, path, self._source.line)
            finally:
                self.app.tasks.save(take_back, self._replace)

        self.app.tasks.load(DIALOG, partial(self._file.open_draft, self._take_text()), edit)

    def action_history(self) -> None:
        file, draft = self._file, self._take_text()

        def show(found: tuple[dict[int, RubricEdit], str]) -> None:
            RubricHistory(*found, draft).ask(self._take_over)

        self.app.tasks.load(DIALOG, lambda: (restorable_history(file), file.text()), show)

    def action_switch(self) -> None:
        self._source.switch()

    def action_judges(self) -> None:
        def compare(names: str) -> None:
            if names:
                self.app.memory["judges"] = names
                self.action_replay(names.replace(",", " ").split())

        hint = "Other models to replay beside the suite's judge, with commas between them."
        Prompt("Compare judges", hint, str(self.app.memory.get("judges", ""))).ask(compare)

    def action_replay(self, models: Sequence[str] = ()) -> None:
        app, text = self.app, self._text_to_try()
        arguments = app.project, self._run, self._file.name, text, models

        def ask(plan: ReplayPlan) -> None:
            start = partial(self._try, "replaying", partial(replay, *arguments), show)
            outputs = counted(plan.labelled, "labelled output")
            question = [(f"Replaying the draft on {outputs} takes ", ""), (str(plan.cost), "bold")]
            question.append((". No agent is called; no result changes.", ""))
            if not plan.cost.calls:
                start()
            elif self.is_active:
                Confirm("Replay?", question).ask(lambda _: start())

        def show(replayed: Replay) -> None:
            if self._is_waiting_with(text):
                ReplayResult(self._file.name, replayed).ask(lambda _: self.action_adopt())
            else:
                sentence = replayed.trials[0].conclusion.sentence
                app.tell(f"Replayed {self._file.name}. {sentence} Replay again to see, at no cost.")

        app.tasks.load(DIALOG, partial(plan_replay, *arguments), ask)

    def action_suggest(self) -> None:
        app, text = self.app, self._text_to_try()
        arguments = app.project, self._run, self._file.name, text

        def ask(plan: SuggestionPlan) -> None:
            question = [(str(plan), ""), (" Nothing changes until you adopt its draft.", "dim")]
            start = partial(self._try, "drafting", partial(suggest, *arguments), show)
            if self.is_active:
                Confirm("Suggest an edit?", question).ask(lambda _: start())

        def show(found: Suggestion) -> None:
            def take(adopting: bool) -> None:
                self._take_over(found.text)
                if adopting:
                    self.action_adopt()

            if found.replayed and self._is_waiting_with(text):
                SuggestionResult(self._file.name, found, found.replayed).ask(take)
            else:
                app.tell(f"{found.sentence} Its drafts are in the rubric's history.")

        app.tasks.load(DIALOG, partial(plan_suggestion, *arguments), ask)

    def _text_to_try(self) -> str:
        if self._replaying:
            raise EvaldeskError("A replay is under way. Wait for its result.")
        return self._take_text()

    def _try(self, doing: str, work: "partial[T]", show: Callable[[T], None]) -> None:
        app = self.app

        def finish(then: Callable[[Any], object], result: Any) -> None:
            self._replaying = False
            then(result)
            self._check()

        self._replaying = True
        self._status.show([(f"▶ {doing.title()}. You can carry on, or close this.", "accent")])
        app.tasks.launch(f"{doing} {self._file.name}", work, partial(finish, show), partial(finish, app.complain))

    def _is_waiting_with(self, text: str) -> bool:
        """A dialog that opened under someone's typing would take their keys."""
        return self.is_attached and self.is_active and self._source.text == text

    def action_adopt(self) -> None:
        app, file, text = self.app, self._file, self._text_to_try()

        def adopt(passes: int) -> None:
            app.tasks.save(partial(file.save, text, "adopted"))
            work = partial(put_in_force, file, text, self._run, self._other)
            app.tasks.launch(f"judging {file.name}", work, lambda _: app.tell(f"The new {file.name} is in force."))
            self.dismiss(None)
            if passes:
                question = [(confirmation_question(passes), ""), (" If not, the judge's failures stand.", "dim")]
                Confirm("Keep the passes?", question).ask(lambda _: app.tasks.save(file.confirm_passes))

        def read() -> tuple[JudgingCost | None, int, bool]:
            file.refuse_private_text(text)
            cost = adoption_cost(file, text, self._run, self._other)
            return cost, file.passes_unsettled_by(text), file.changed_under_draft()

        def ask(found: tuple[JudgingCost | None, int, bool]) -> None:
            cost, passes, is_behind = found
            question: Line = [
                (_BEHIND if is_behind else "", "warn bold"),
                (f"This saves rubrics/{file.path.name}, and judges {self._run.name} and its baseline again: ", ""),
                (str(cost or "at an unknown cost"), "bold"),
                (". No agent is called.", ""),
            ]
            if self.is_active:
                Confirm("Adopt the draft?", question).ask(lambda _: adopt(passes))

        app.tasks.load(DIALOG, read, ask)

    def _take_text(self) -> str:
        text = self._source.text
        self._edited = self._edited or text != self._opened_with
        if self._edited:
            self.app.tasks.save(partial(self._file.keep_draft, text))
        return text

    def _take_over(self, text: str) -> None:
        """What it replaces goes into the history."""
        self.app.tasks.save(partial(self._file.record, self._take_text(), "draft, set aside", draft=True))
        self._replace(text)

    def _replace(self, text: str) -> None:
        self._source.replace(text)
        self.on_text_area_changed()

    def _check(self) -> None:
        file, text = self._file, self._source.text

        def check() -> Line:
            try:
                rubric = file.parse(text)
            except EvaldeskError as error:
                return [(f"✗ {error}", "bad"), (" The draft is kept.", "dim")]
            state = _UNEDITED if text == file.text() else "A draft: the file changes when you adopt it."
            imported = " Its verdicts are imported, so an edit changes none of them." if rubric.external else ""
            behind = _BEHIND if file.changed_under_draft() else ""
            return [("✓ Valid. ", "good"), (behind, "warn bold"), (state + imported, "dim")]

        if self.is_attached and not self._replaying:
            self.app.tasks.load("rubric check", check, self._status.show)
