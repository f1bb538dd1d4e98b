"""The screen's layout and keys."""

from collections.abc import Collection
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget

from evaldesk.records.annotations import PassFail
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.records.runs import Run
from evaldesk.records.text import local_time
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.notes.subjects import NotePlace
from evaldesk.workflows.rubrics.queues import LISTS, QueuePage, QueuePlace, queue_page, runs_to_pick
from evaldesk.workflows.watching.memory import UNSENT
from evaldesk_tui.background import DIALOG
from evaldesk_tui.dialogs.common import Pick, Prompt, Reader, named
from evaldesk_tui.dialogs.editors import edit_rubric
from evaldesk_tui.lines import one_line, spread, wrap
from evaldesk_tui.notes.actions import note_at, show_modes
from evaldesk_tui.notes.note_dialog import NoteDialog
from evaldesk_tui.reading.pane import ReadingPane
from evaldesk_tui.screens.base import BaseScreen
from evaldesk_tui.screens.calibrate import text
from evaldesk_tui.screens.calibrate.figures import report_lines, side_lines
from evaldesk_tui.screens.calibrate.keys import GROUPS, KEYS
from evaldesk_tui.screens.calibrate.session import LabellingSession
from evaldesk_tui.styles import Line
from evaldesk_tui.widgets.drawing import Lines
from evaldesk_tui.widgets.pane import Pane
from evaldesk_tui.widgets.row_list import RowList
from evaldesk_tui.widgets.top_bar import TABS, TopBar

_QUEUE, _LOADING = "calibrate", "Loading…"


class CalibrateScreen(BaseScreen):
    AUTO_FOCUS = ""
    LEGEND = (
        "Likely mistakes find where the judge goes wrong. Only the random audit measures it, so label that in order. "
        "In both, its verdict stays hidden until you have answered. A quarter of the cases are held out: they are "
        "scored apart, and never listed as disagreements or pinned. ▸ marks the queue that needs you most."
    )
    DEFAULT_CSS = """
    CalibrateScreen .box { padding: 0 0 0 1; }
    CalibrateScreen #work { height: 1fr; }
    CalibrateScreen #list { width: 32; padding: 0; display: none; }
    CalibrateScreen.-listing.-wide #list { display: block; }
    CalibrateScreen #output { height: 1fr; border-title-style: bold; }
    CalibrateScreen #verdict { height: 8; }
    CalibrateScreen.-short #verdict { height: 4; }
    CalibrateScreen.-short #verdict, CalibrateScreen.-short.-narrow #rubric { border-bottom: none; }
    CalibrateScreen #verdict.-unanswered { height: 3; border-bottom: round $foreground 25%; }
    CalibrateScreen #side { width: 38%; min-width: 44; max-width: 80; }
    CalibrateScreen.-listing.-wide #side { width: 30%; }
    CalibrateScreen #rubric { max-height: 50%; padding: 0 1; }
    CalibrateScreen #figures { height: 1fr; }
    CalibrateScreen.-empty #side, CalibrateScreen.-empty #verdict { display: none; }
    CalibrateScreen.-narrow #side { dock: top; width: 100%; height: auto; }
    CalibrateScreen.-narrow #rubric { max-height: 5; }
    CalibrateScreen.-short.-narrow #rubric { max-height: 4; }
    CalibrateScreen.-narrow #figures { display: none; }
    """
    BINDINGS = KEYS
    KEY_GROUPS = GROUPS

    def __init__(self) -> None:
        super().__init__()
        self._session: LabellingSession | None = None
        self._stale = self._raw = False
        self._problem = _LOADING
        """Why there is no session."""
        self._drawn: Output | None = None
        self._rubric_drawn: Rubric | None = None
        self._titles: dict[Widget, tuple[str, str]] = {}
        self._header, self._rubric = Lines(id="header"), Lines(id="rubric")
        self._output, self._verdict, self._figures = ReadingPane(id="output"), Pane(id="verdict"), Pane(id="figures")
        self._list: RowList[Output] = RowList(self._row, id="list")

    @property
    def session(self) -> LabellingSession:
        if self._session is None:
            early = "The queue was still loading, so that key did nothing."
            raise EvaldeskError(early if self._problem == _LOADING else self._problem)
        return self._session

    def _row(self, output: Output, width: int) -> Line:
        return text.output_row(output, width, self._session.queue if self._session else "ranked")

    def compose_body(self) -> ComposeResult:
        for box in (self._rubric, self._output, self._verdict, self._figures, self._list):
            box.can_focus = False
            box.add_class("box")
        yield self._header
        with Horizontal(id="work"):
            yield self._list
            yield Vertical(self._output, self._verdict)
            yield Vertical(self._rubric, self._figures, id="side")

    def reload(self) -> None:
        app, session, chosen = self.app, self._session, self.app.selection
        page, place = (session.page, session.place) if session else (None, QueuePlace())
        self._stale = False
        if not self._output.lines:
            self._show_problem(_LOADING)
        rubric = app.memory.get("rubric")
        work = partial(queue_page, app.project, chosen.suite, chosen.run, chosen.against, rubric, page, place)
        app.tasks.load(_QUEUE, work, self._loaded, self._show_problem)

    def ledger_changed(self) -> None:
        if self.app.tasks.is_loading(_QUEUE):
            self._stale = True
        else:
            self.reload()

    def _loaded(self, page: QueuePage) -> None:
        judged, known = page.judged, self._session and self._session.page.judged
        if self._session and known and (known.run.id, known.name) == (judged.run.id, judged.name):
            self._session.take(page)
        else:
            self._session = LabellingSession(self.app, page, self._moved)
            self._set_scoring(False)
        self._figures.show(lambda width: side_lines(page.figures, width - 1), keep_place=True)
        self._title_rubric()
        self._title(self._figures, "the judge against people")
        self._draw()
        if self._stale:
            self.reload()

    def on_resize(self) -> None:
        self.call_after_refresh(self._title_rubric)

    def _title_rubric(self) -> None:
        """At the least size its box has no lower edge for the hints."""
        if self._session:
            title, hints = self._session.page.judged.title, text.rubric_hints(self._session.page)
            is_least = self.has_class("-short", "-narrow")
            self._title(self._rubric, *((f"{title} · {hints}", "") if is_least else (title, hints)))

    def _show_problem(self, message: str) -> None:
        self._session, self._drawn, self._problem = None, None, message
        self._set_scoring(False)
        self.update_classes({"-listing": False, "-empty": True})
        self.refresh_bindings()
        self._header.show([])
        self._output.say(message)
        self._title(self._output, "")

    def _moved(self) -> None:
        self._draw()
        self.app.tasks.forget(_QUEUE)
        self._stale = True
        self.call_after_refresh(self.reload)  # ranking beside the paint would slow it

    async def _caught_up(self, figures: bool = False) -> LabellingSession:
        """Once its output has come, and if need be its figures. Keys that are typed ahead wait behind this one."""
        tasks, session = self.app.tasks, self._session
        if figures or not session or session.is_waiting:
            page = session and session.page
            if self._stale and not tasks.is_loading(_QUEUE):
                self.reload()
            while tasks.is_loading(_QUEUE) and (self._session and self._session.page) is page:
                await tasks.next_result()
        return self.session

    def _draw(self) -> None:
        if not (session := self._session):
            return
        page, item, listing = session.page, session.item, session.queue in LISTS
        self.update_classes({"-listing": listing, "-empty": False})
        self._header.show(partial(text.header_lines, page, session.queue))
        if (rubric := session.rubric) != self._rubric_drawn:
            self._rubric_drawn = rubric
            self._rubric.show(lambda width: text.rubric_lines(rubric, width, self.has_class("-narrow")))
        if listing:
            self._list.show(session.outputs, session.at)
        if item is None:
            self._output.say(text.when_empty(session))
        elif not self._drawn or self._drawn.output_hash != item.text.output.output_hash:
            self._output.read(
                lambda width, opened: text.output_page(item.text, width, self.has_class("-short"), opened, self._raw)
            )
        self._drawn = item.text.output if item else None
        self._title(self._output, text.heading(session), text.prompt(session, self.takes_digits))
        title, verdict = text.verdict(session)
        self._verdict.set_class(verdict is text.HIDDEN, "-unanswered").show(verdict)
        self._title(self._verdict, title)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop_digits":
            return self.takes_digits
        if self._session is None:
            return self._problem == _LOADING or action in ("pick_run", "digit")
        return action != "digits" or (self._session.page.rubric.pass_at is not None and not self.takes_digits)

    def action_answer(self, given: PassFail | float) -> None:
        self.session.answer(given)
        self._moved()

    def action_skip(self) -> None:
        self.session.skip()
        self._moved()

    def action_undo(self) -> None:
        self.session.undo()
        self._moved()

    async def action_digits(self) -> None:
        rubric = (await self._caught_up()).page.judged.rubric
        if _are_digits(rubric.scale or [rubric.pass_at or 0]):
            self._set_scoring(True)
        else:
            Prompt("Score", "A step on the rubric's scale.").ask(self._typed_score)

    def _typed_score(self, typed: str) -> None:
        try:
            if typed:
                self.action_answer(int(typed))
        except ValueError:
            self.app.complain(f'Not labelled: "{typed}" is not on the scale.')

    def action_stop_digits(self) -> None:
        self._set_scoring(False)

    def on_screen_suspend(self) -> None:
        """Whoever comes back by a digit may be on their way to another screen."""
        if self.app.current_mode != "calibrate":
            self._set_scoring(False)

    def _set_scoring(self, scoring: bool) -> None:
        self.takes_digits = scoring
        self.refresh_bindings()
        for bar in self.query(TopBar):
            bar.redraw()
        self._draw()

    def action_digit(self, digit: int) -> None:
        if self.takes_digits:
            self.action_answer(digit)
        elif 1 <= digit <= len(TABS):
            self.app.go(TABS[digit - 1])
        elif self.session.page.rubric.pass_at is not None:
            self.app.tell("Not labelled. Press d first, and digits give scores.")

    async def action_queue(self, step: int) -> None:
        if not self._session:
            await self._caught_up()
        queues = list(self.session.page.left)
        at = queues.index(self.session.queue) if self.session.queue in queues else 0
        self.session.switch(queues[(at + step) % len(queues)])
        self._moved()

    def action_move(self, step: int) -> None:
        if self.session.queue in LISTS:
            self._go_to(self.session.at + step)
        else:
            self._output.scroll_relative(y=step, animate=False)

    def on_click(self) -> None:
        if self._session and self._session.queue in LISTS and self._list.cursor != self._session.at:
            self._go_to(self._list.cursor)

    def _go_to(self, place: int) -> None:
        session = self.session
        session.at = max(0, min(place, len(session.outputs) - 1))
        self._moved()

    def action_go_to_turn(self, step: int) -> None:
        self._output.go_to_turn(step)

    def action_open_turn(self) -> None:
        self._output.open_turn()

    def action_raw(self) -> None:
        self._raw = not self._raw
        self._output.lay_out_again()

    def action_page(self, pages: int) -> None:
        self._output.scroll_relative(y=pages * max(1, self._output.size.height - 2), animate=False)

    async def action_note(self) -> None:
        output, notes = await self._current(), self.session.notes

        def keep(note: str) -> None:
            notes[output.output_hash] = note
            self._draw()

        heading, key = f"Note on {output.case}, saved with your label or skip", output.output_hash
        NoteDialog(heading, self.session.page.judged.run.suite, notes.get(key, ""), key).ask(keep)

    async def action_write_note(self, on_turn: bool) -> None:
        output = await self._current()
        note_at(self.app, [NotePlace("", *output[:3])], self._output.turn if on_turn else None)

    async def _current(self) -> Output:
        if output := (await self._caught_up()).current:
            return output
        raise EvaldeskError("No output is on screen.")

    def action_modes(self) -> None:
        show_modes(self.app, self.app.selection.suite)

    def action_note_last(self) -> None:
        prefix = f"label {self.session.page.judged.name} "
        if (last := self.session.last_label) is None:
            unsent = self.app.memory.get(UNSENT, {})
            left = (
                f' Not saved, on {key.removeprefix(prefix)}: "{unsent[key]}"'
                for key in unsent
                if key.startswith(prefix)
            )
            raise EvaldeskError(f"You have given no label since you opened this.{''.join(left)}")
        key = f"{prefix}{last.output.run} {last.output.case} {last.output.sample}"
        prompt = Prompt(f"Note on {last.output.case}", f"You labelled it {last.verdict}.", last.note, key)
        prompt.ask(partial(self.session.annotate, last))

    async def action_edit(self, pin: Output | None = None) -> None:
        page = (await self._caught_up()).page
        edit_rubric(self.app, page.judged.run, page.judged.name, page.other, pin)

    async def action_pin(self) -> None:
        session = await self._caught_up()
        last = session.last_label
        output = session.current if session.queue in LISTS else last and last.output
        if not output:
            raise EvaldeskError("Label an output first, or choose one among the disagreements.")
        await self.action_edit(output)

    async def action_report(self) -> None:
        page = (await self._caught_up(figures=True)).page
        heading = f"{page.judged.title} on {page.judged.run.name}"
        self.app.push_screen(Reader(heading, partial(report_lines, page.figures)))

    async def action_view(self) -> None:
        page, (title, verdict) = (await self._caught_up()).page, text.verdict(self.session)
        rubric = self.session.rubric

        def lines(width: int) -> list[Line]:
            return [*text.rubric_lines(rubric, width), [], [(title, "heading")], *wrap(verdict, width)]

        self.app.push_screen(Reader(page.judged.title, lines))

    async def action_pick_rubric(self) -> None:
        def choose(name: str) -> None:
            self.app.memory["rubric"] = name
            self.reload()

        page = (await self._caught_up()).page
        cursor = page.rubric_names.index(page.judged.name)
        Pick("Rubric", page.rubric_names, named(str), cursor).ask(choose)

    def action_pick_run(self) -> None:
        app = self.app

        def row(run: Run, width: int) -> Line:
            return spread([(f"{run.suite}  ", "dim"), (run.name, "")], [(local_time(run.started_at), "dim")], width)

        def choose(run: Run) -> None:
            app.go("calibrate", suite=run.suite, run=run.id)

        work = partial(runs_to_pick, app.project, app.selection.suite)
        app.tasks.load(DIALOG, work, lambda runs: Pick("Run", runs, row).ask(choose))

    def _title(self, box: Widget, title: str, subtitle: str = "") -> None:
        """A new title repaints its whole box."""
        if self._titles.get(box) != (title, subtitle):
            self._titles[box] = title, subtitle
            box.border_title, box.border_subtitle = Content(one_line(title)), Content(one_line(subtitle))


def _are_digits(steps: Collection[float]) -> bool:
    return bool(steps) and all(step in range(10) for step in steps)
