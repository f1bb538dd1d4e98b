"""The Calibrate screen's keys, the most needed first."""

from dataclasses import replace

from textual.binding import Binding, BindingType

from evaldesk_tui.notes.actions import MODES_KEY, NOTE_KEY, TURN_NOTE_KEY
from evaldesk_tui.widgets.top_bar import TABS

GROUPS = {
    "Label": "answer digits stop_digits skip note note_last undo",
    "Notes": "write_note modes",
    "Improve the rubric": "edit pin report view",
    "Read": "go_to_turn open_turn raw",
    "Move": "queue move page pick_rubric pick_run",
}
KEYS: list[BindingType] = [
    Binding("p", "answer('pass')", "pass", tooltip="Label the output a pass"),
    Binding("f", "answer('fail')", "fail", tooltip="Label the output a fail"),
    Binding("d", "digits", "score", tooltip="Let digits give scores, instead of changing screens"),
    Binding("escape", "stop_digits", "stop scoring", tooltip="Let digits change screens again"),
    Binding("s", "skip", "skip", tooltip="Skip the output for now"),
    Binding("n", "note", "note", tooltip="Write a note to go with your label"),
    Binding("N", "note_last", show=False, tooltip="Add a note to your last label"),
    Binding("u", "undo", "undo", tooltip="Undo the last label or skip"),
    Binding("right_square_bracket", "queue(1)", "queue", key_display="]", tooltip="Next queue"),
    Binding("left_square_bracket", "queue(-1)", show=False, key_display="[", tooltip="Previous queue"),
    Binding("e", "edit", "rubric", tooltip="Edit the rubric or have an edit suggested, then replay and adopt it"),
    Binding("i", "pin", "pin", tooltip="Pin the labelled output into the rubric as an example"),
    Binding("m", "report", "figures", tooltip="Show all figures, by group, version and reviewer"),
    Binding("v", "view", "view", tooltip="Read the rubric and the judge's explanation in full"),
    replace(NOTE_KEY, show=False),
    TURN_NOTE_KEY,
    MODES_KEY,
    Binding("b", "pick_rubric", show=False, tooltip="Choose another rubric"),
    Binding("c", "pick_run", "run", tooltip="Choose another run"),
    Binding("j,down", "move(1)", show=False, tooltip="Next in a list; otherwise scroll down"),
    Binding("k,up", "move(-1)", show=False, tooltip="Previous in a list; otherwise scroll up"),
    Binding("full_stop", "go_to_turn(1)", show=False, tooltip="Next turn"),
    Binding("comma", "go_to_turn(-1)", show=False, tooltip="Previous turn"),
    Binding("enter", "open_turn", show=False, tooltip="Open or close this tool result or system prompt"),
    Binding("V", "raw", show=False, tooltip="Show the output raw, or rendered"),
    Binding("J,space,pagedown", "page(1)", show=False, tooltip="Scroll the output down"),
    Binding("K,pageup", "page(-1)", show=False, tooltip="Scroll the output up"),
    *(Binding(str(n), f"digit({n})", f"Go to {name.title()}", show=False) for n, name in enumerate(TABS, 1)),
    *(Binding(str(n), f"digit({n})", show=False) for n in (0, *range(len(TABS) + 1, 10))),
]
