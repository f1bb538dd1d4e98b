"""The screen's keys. Where a key acts on the candidate, the same key with shift acts on the baseline."""

from textual.binding import Binding, BindingType

from evaldesk_tui.screens.compare.case_pane import BASELINE, CANDIDATE

LEGEND = (
    "▼ regressed   ▽ suspect (regressed, on few samples)   ! errored\n"
    "± edited   ~ flaky   ▲ fixed   + new   − removed   = unchanged   ✎ labelled\n"
    "A case's two counts are the samples that pass, before and now."
)


def _quiet(key: str, action: str, meaning: str) -> Binding:
    return Binding(key, action, meaning, show=False, tooltip=meaning)


# The footer shows as many as fit, in this order.
KEYS: list[BindingType] = [
    Binding("a", "decide('accept')", "accept", tooltip="Accept this regression, or in the causes, all of a cause"),
    Binding("x", "decide('reject')", "reject", tooltip="Reject this regression, or in the causes, all of a cause"),
    Binding("p", f"label({CANDIDATE}, 'pass')", "pass", tooltip="Label the candidate's output: it passes the rubric"),
    Binding("f", f"label({CANDIDATE}, 'fail')", "fail", tooltip="Label the candidate's output: it fails the rubric"),
    Binding("t", "promote", "make a case", tooltip="Turn this production trace into a case of the suite"),
    Binding("u", "undo", "undo", tooltip="Undo the last decision or label"),
    Binding("A", "approve", "approve", tooltip="Approve this run as the baseline"),
    Binding("slash", "search", "find", tooltip="Filter and search the cases"),
    Binding("e", "rubric", "rubric", tooltip="Edit the rubric, and judge both sides again"),
    Binding("r", "run", "run", tooltip="Run the suite again, in the background"),
    Binding("c", "causes", "causes", tooltip="Go to the causes, or back to the cases"),
    Binding("R", "resample", "resample", tooltip="Confirm or clear this suspect, or sample this case once more"),
    Binding("b", "pick(True)", "compare with", tooltip="Pick a run to compare with"),
    Binding("y", f"copy({CANDIDATE})", "copy", tooltip="Copy the candidate's output"),
    Binding("o", "open_case", "open", tooltip="Open the case's file in your editor"),
    Binding("plus", "enlarge", "enlarge", tooltip="Give the case the whole screen, or bring the list back"),
    Binding("z", "fold", "fold", tooltip="Unfold or fold long inputs, tool results and equal stretches"),
    _quiet("P", f"label({BASELINE}, 'pass')", "Label the baseline's output: it passes the rubric"),
    _quiet("F", f"label({BASELINE}, 'fail')", "Label the baseline's output: it fails the rubric"),
    _quiet("escape", "back", "List all cases again, worst first"),
    _quiet("w", "why", "List every reason for the verdict, and each group's rates"),
    _quiet("d", "differences", "Show what changed in the prompt, model, tools or rubrics"),
    _quiet("n", "change(1)", "Next change in the diff"),
    _quiet("N", "change(-1)", "Previous change in the diff"),
    _quiet("J", "scroll_case(1)", "Scroll the case down"),
    _quiet("K", "scroll_case(-1)", "Scroll the case up"),
    _quiet("right_square_bracket", f"sample({CANDIDATE}, 1)", "Next sample of the candidate"),
    _quiet("left_square_bracket", f"sample({CANDIDATE}, -1)", "Previous sample of the candidate"),
    _quiet("right_curly_bracket", f"sample({BASELINE}, 1)", "Next sample of the baseline"),
    _quiet("left_curly_bracket", f"sample({BASELINE}, -1)", "Previous sample of the baseline"),
    _quiet("v", "view", "Change the view: side by side, unified or raw"),
    _quiet("Y", f"copy({BASELINE})", "Copy the baseline's output"),
    _quiet("C", "pick(False)", "Pick the run to review"),
    _quiet("L", "latest", "Open the newest run"),
]
