"""The judge's mistakes, to read beside the rubric while editing it."""

from evaldesk.records.runs import Run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import with_texts
from evaldesk.workflows.rubrics.calibration import calibrate, subject_of
from evaldesk_tui.dialogs.rubric_replay import output_summary
from evaldesk_tui.lines import wrap
from evaldesk_tui.looks import SIGNS, Line
from evaldesk_tui.widgets.drawing import Layout

_MOST = 40


def load_mistakes(project: Project, run: Run, name: str) -> Layout:
    calibration = calibrate(project, subject_of(project, run, name, ranking=False))
    wrong = calibration.measures.disagreements
    shown = with_texts(project, [each.output for each in wrong[:_MOST]])

    def layout(width: int) -> list[Line]:
        if not shown:
            return wrap([("Where your labels differ from the judge, the outputs are listed here.", "dim")], width)
        part = f"{len(shown)} of " if len(shown) < len(wrong) else ""
        lines: list[Line] = [[("The judge's mistakes", "heading"), (f"  {part}{len(wrong):,}", "dim")], []]
        for each in shown:
            notes = " ".join(label.note for label in calibration.labelled[each.output.output_hash].labels)
            said = {"judge": each.explanation(), "people": notes}
            lines += output_summary(each, SIGNS["fail"], f"false {each.output.verdict}", said, width)
        return lines

    return layout
