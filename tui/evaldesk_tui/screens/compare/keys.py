"""The screen's keys. Where a key acts on the candidate, the same key with shift acts on the baseline."""

from textual.binding import Binding, BindingType

from evaldesk_tui.notes.actions import MODES_KEY, NOTE_KEY, TURN_NOTE_KEY
from evaldesk_tui.screens.compare.case_pane import BASELINE, CANDIDATE

LEGEND = (
    "▼ regressed  ▽ suspect  ! errored  ± edited  ~ flaky  ▲ fixed  + new  − removed  = unchanged  ✎ labelled\n"
    "A case's two counts are the samples that pass, before and now."
)
GROUPS = {
    "Decide": "decide reject_with_note undo approve obstacles",
    "Notes and cases": "write_note modes unread change_case",
    "Correct the judge": "label rubric choose",
    "Find": "move search causes back why differences blame",
    "Read the case": "change turn scroll_case sample view fold enlarge copy open_case",
    "Runs": "run resample pick latest promote",
}


def _quiet(key: str, action: str, meaning: str) -> Binding:
    return Binding(key, action, meaning, show=False, tooltip=meaning)


# The footer shows as many as fit, in this order.
KEYS: list[BindingType] = [
    Binding("a", "decide('accept')", "accept", tooltip="Accept this regression, or this cause"),
    Binding("x", "decide('reject')", "reject", tooltip="Reject this regression, or this cause"),
    Binding("p", f"label({CANDIDATE}, 'pass')", "pass", tooltip="Label the candidate's output a pass"),
    Binding("f", f"label({CANDIDATE}, 'fail')", "fail", tooltip="Label the candidate's output a fail"),
    Binding("t", "promote", "make a case", tooltip="Turn this production trace into a case"),
    Binding("u", "undo", "undo", tooltip="Undo the last decision or label"),
    Binding("A", "approve", "approve", tooltip="Approve this run as the baseline"),
    Binding("A", "obstacles", "why no approval", tooltip="Show what stops this run from being approved"),
    NOTE_KEY,
    Binding("slash", "search", "find", tooltip="Filter and search the cases"),
    Binding("e", "rubric", "rubric", tooltip="Edit the rubric, and judge both sides again"),
    Binding("r", "run", "run", tooltip="Run the suite again, in the background"),
    MODES_KEY,
    Binding("U", "unread", "next unread", tooltip="Go to the unread case that is least like those read"),
    Binding("c", "causes", "causes", tooltip="Go to the causes, or back to the cases"),
    Binding("R", "resample", "resample", tooltip="Settle this suspect, or draw one more sample"),
    Binding("b", "pick(True)", "compare with", tooltip="Pick a run to compare with"),
    Binding("y", f"copy({CANDIDATE})", "copy", tooltip="Copy the candidate's output"),
    Binding("o", "open_case", "open", tooltip="Open the case's file in your editor"),
    Binding("plus", "enlarge", "enlarge", tooltip="Hide or show the list of cases"),
    Binding("z", "fold", "fold", tooltip="Unfold or fold what is long or equal"),
    TURN_NOTE_KEY,
    _quiet("E", "change_case", "Edit, tag, quarantine or remove the case, or expect this output"),
    _quiet("X", "reject_with_note", "Reject this regression, with a note"),
    _quiet("P", f"label({BASELINE}, 'pass')", "Label the baseline's output a pass"),
    _quiet("F", f"label({BASELINE}, 'fail')", "Label the baseline's output a fail"),
    Binding("p,f,P,F", "no_rubric", show=False),  # reached only where the keys above do not apply
    _quiet("escape", "back", "List all cases again, worst first"),
    _quiet("w", "why", "Show the verdict's reasons, and each group"),
    _quiet("d", "differences", "Diff the prompt, model, tools and rubrics"),
    _quiet("W", "choose", "Choose the better answer of each pair, blind"),
    _quiet("B", "blame", "Find the lines of the change that broke cases"),
    _quiet("n", "change(1)", "Next different action, change or match"),
    _quiet("N", "change(-1)", "Previous different action, change or match"),
    _quiet("full_stop", "turn(1)", "Next turn; Enter opens its tool result"),
    _quiet("comma", "turn(-1)", "Previous turn"),
    _quiet("J", "scroll_case(1)", "Scroll the case down"),
    _quiet("K", "scroll_case(-1)", "Scroll the case up"),
    _quiet("right_square_bracket", f"sample({CANDIDATE}, 1)", "Next sample of the candidate"),
    _quiet("left_square_bracket", f"sample({CANDIDATE}, -1)", "Previous sample of the candidate"),
    _quiet("right_curly_bracket", f"sample({BASELINE}, 1)", "Next sample of the baseline"),
    _quiet("left_curly_bracket", f"sample({BASELINE}, -1)", "Previous sample of the baseline"),
    _quiet("v", "view", "View side by side, unified or raw"),
    _quiet("Y", f"copy({BASELINE})", "Copy the baseline's output"),
    _quiet("C", "pick(False)", "Pick the run to review"),
    _quiet("L", "latest", "Open the newest run"),
]
