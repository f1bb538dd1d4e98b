"""The workstation: four screens over one project."""

import asyncio
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from time import monotonic
from typing import Any

from textual import events
from textual.app import SystemCommand
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from evaldesk.workflows.crashes import explain_error
from evaldesk.workflows.project import Project
from evaldesk.workflows.watching.memory import MemoryFile
from evaldesk.workflows.watching.place import ledger_stamp
from evaldesk.workflows.watching.reviews import newest_run
from evaldesk_tui.background import DIALOG, BackgroundTasks
from evaldesk_tui.dialogs.common import Reader
from evaldesk_tui.dialogs.help import group_keys, help_lines
from evaldesk_tui.lines import drawable
from evaldesk_tui.screens.base import BaseScreen
from evaldesk_tui.styles import DARK, LIGHT, Palette
from evaldesk_tui.textual_internals import DiscreetApp
from evaldesk_tui.widgets.top_bar import TABS, TopBar

WATCH_SECONDS = 0.4
ERROR_SECONDS = 12
_BUSY_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Selection:
    """What the screens look at."""

    suite: str | None = None
    run: str | None = None
    """The candidate's id. None is the suite's newest."""
    against: str | None = None
    """The id of a run that stands in for the approved baseline."""
    case: str | None = None
    """A case to open at."""


def _screen(name: str) -> Screen[Any]:
    screen: Screen[Any] = getattr(import_module(f"evaldesk_tui.screens.{name}.screen"), f"{name.title()}Screen")()
    return screen


async def _caught_up(widget: Widget) -> None:
    """Until it has handled the messages in its own queue. One that closes meanwhile never answers."""
    done = asyncio.Event()
    if widget.call_later(done.set):
        with suppress(TimeoutError):
            async with asyncio.timeout(_BUSY_SECONDS):
                await done.wait()


class Workstation(DiscreetApp):
    TITLE = "evaldesk"
    MODES = {name: partial(_screen, name) for name in TABS}
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-background: $background; scrollbar-color: $foreground 25%; }
    Toast { padding: 0 1; margin-top: 0; width: auto; max-width: 70%; }
    ToastRack { margin-bottom: 2; }
    CommandPalette { align-horizontal: center; }
    CommandPalette > Vertical { width: 76; max-width: 100%; margin-top: 2; background: $panel; }
    """

    def __init__(self, project: Project, suite: str | None = None, run: str | None = None) -> None:
        super().__init__()
        self.project = project
        self.tasks = BackgroundTasks(project, self.complain)
        self._memory_file = MemoryFile(project)
        self.memory = self._memory_file.recall()
        """Any JSON that a screen wants back next time, under a key of its own."""
        newest = newest_run(project, suite)
        self.selection = Selection(newest.suite if newest else suite, run)
        self.landing = bool(newest) and not run
        """True until Compare has first loaded; it moves on to Runs if there is nothing to decide."""
        self.pending_search = ""
        """A search that Compare is to show next."""
        self.wants_demo = False
        """It closed so that the demo, a project of its own, can open."""
        self._seen = ledger_stamp(project)
        self._errors: dict[str, float] = {}
        """When each error's notice ends."""
        self.animation_level = "none"
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = self.memory["theme"] if self.memory.get("theme") in self.available_themes else DARK.name

    @cached_property
    def palette(self) -> Palette:
        return Palette(self.get_css_variables(), monochrome=bool(self.no_color))

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._repaint)
        self.switch_mode("compare" if self.landing or self.selection.run else "runs")
        self.set_interval(WATCH_SECONDS, self._watch_ledger)
        self.set_interval(WATCH_SECONDS, self._keep_memory)
        if sys.platform != "win32" and not self.is_headless and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._hang_up)

    def _hang_up(self) -> None:
        """The terminal has closed, perhaps just after the last key."""
        self._write_memory()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGHUP)

    def on_unmount(self) -> None:
        self.tasks.close()
        self._write_memory()

    def _write_memory(self) -> None:
        self._memory_file.stage(self.memory | {"theme": self.theme})
        self._memory_file.write()

    def go(self, screen: str, **selected: str | None) -> None:
        """Show a screen, after changing the named parts of the selection."""
        self.select(**selected)
        if screen != self.current_mode:
            self.switch_mode(screen)
        elif selected and self.base_screen.is_mounted:
            self.base_screen.reload()

    def select(self, **selected: str | None) -> None:
        if selected.get("suite", self.selection.suite) != self.selection.suite:
            self.selection = Selection()
        self.selection = replace(self.selection, **selected)

    @property
    def base_screen(self) -> BaseScreen:
        """The screen that is showing, or that is under the open dialogs."""
        return next(screen for screen in self.screen_stack if isinstance(screen, BaseScreen))

    def tell(self, message: str, seconds: float = 4) -> None:
        self.dismiss_news()
        self.notify(drawable(message), markup=False, timeout=seconds)

    def dismiss_news(self) -> None:
        """Take down the news. An error stays its time, since it may say that something was not saved."""
        self.call_later(self.clear_notifications)
        self._errors = {message: end for message, end in self._errors.items() if end > monotonic()}
        for message, end in self._errors.items():
            self.complain(message, end - monotonic())

    def complain(self, message: str, seconds: float = ERROR_SECONDS) -> None:
        self._errors[message] = monotonic() + seconds
        self.notify(drawable(message[:1500]), severity="error", markup=False, timeout=seconds)

    async def on_event(self, event: events.Event) -> None:
        """Act on each key as it comes. Textual first sends it round the widgets, which reorders keys typed fast."""
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.tasks.note_key()
            await self._catch_up()
        if isinstance(event, events.Key) and not event.is_forwarded and not self._is_text(event):
            self.app_focus = True
            active = self.screen.active_bindings.get(event.key)
            if active and await self.run_action(active.binding.action, active.node):
                return
        await super().on_event(event)

    async def _catch_up(self) -> None:
        """Wait for the keys before this one: their text is in its box, and the dialog that they open has the focus."""
        screen = None
        while screen is not self.screen or self.tasks.is_loading(DIALOG):
            await self.tasks.loaded(DIALOG)
            screen = self.screen
            if not screen.is_mounted:
                await _caught_up(screen)
            if screen.focused:
                await _caught_up(screen.focused)
            await _caught_up(screen)

    def _is_text(self, key: events.Key) -> bool:
        return self.focused is not None and self.focused.check_consume_key(key.key, key.character)

    async def run_action(self, *arguments: Any, **named: Any) -> bool:
        """Every key's action passes through here, so none of them can take the app down."""
        try:
            return await super().run_action(*arguments, **named)
        except Exception as error:
            self.complain(explain_error(error, self.project))
            return True

    def action_go(self, screen: str) -> None:
        self.go(screen)

    def action_help(self) -> None:
        groups = group_keys(self._described_bindings(), self.base_screen.KEY_GROUPS, self.get_key_display)
        lines = partial(help_lines, groups, self.base_screen.LEGEND)
        self.push_screen(Reader(f"{self.current_mode.title()}: keys", lines))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            own = {binding.action: binding for binding in reversed([*self._described_bindings(screen)])}
            for action, binding in own.items():
                if screen.active_bindings.get(binding.key, (None,))[0] is screen:
                    title, key = binding.tooltip or binding.description, self.get_key_display(binding)
                    yield SystemCommand(title, f"Key: {key}", partial(self.run_action, action, screen))
        yield SystemCommand("Change the theme", "Light, dark and others", self.action_change_theme)

    def _described_bindings(self, screen: Screen[Any] | None = None) -> Iterator[Binding]:
        """The screen's keys, also those that do not apply just now, then those of the focused list."""
        screen = screen or self.base_screen
        yield from (each for each in Binding.make_bindings(screen.BINDINGS) if each.tooltip or each.show)
        for each in Binding.make_bindings(BaseScreen.BINDINGS):
            is_taken = each.key.isdigit() and self.base_screen.takes_digits
            yield replace(each, key_display=f"esc {each.key}") if is_taken else each
        if screen.focused:
            own = vars(type(screen.focused)).get("BINDINGS", [])
            yield from (each for each in Binding.make_bindings(own) if each.description)

    def _watch_ledger(self) -> None:
        if not any(isinstance(screen, BaseScreen) and screen.is_mounted for screen in self.screen_stack):
            return
        for bar in self.base_screen.query(TopBar):
            bar.redraw()
        if not self.tasks.is_loading("version"):
            self.tasks.load("version", partial(ledger_stamp, self.project), self._note_version, lambda _: None)

    def _keep_memory(self) -> None:
        """As it changes, since a kill ends the app without an unmount."""
        if self._memory_file.stage(self.memory | {"theme": self.theme}):
            self.tasks.load("memory", self._memory_file.write, lambda _: None)

    def _note_version(self, version: tuple[int, int]) -> None:
        # A screen that is still opening loads by itself once it is shown.
        if version != self._seen and self.base_screen.is_mounted:
            self._seen = version
            self.base_screen.ledger_changed()

    def _repaint(self, _: object) -> None:
        self.__dict__.pop("palette", None)
        for widget in self.screen.query("*"):
            widget.refresh()
