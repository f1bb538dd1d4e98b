"""All that the Calibrate screen shows at one moment, read off the app's thread."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from evaldesk.calibration.findings import ENOUGH_AUDIT, advice
from evaldesk.ledger.outputs import run_rubrics
from evaldesk.ledger.runs import get_run, get_scorers, list_runs
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.outputs import Output
from evaldesk.records.runs import Run
from evaldesk.records.scorers import ScorerId, names_of
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import JudgedOutput, with_texts
from evaldesk.workflows.rubrics.calibration import Calibration, Queue, calibrate, subject_of
from evaldesk.workflows.rubrics.editing import has_draft
from evaldesk_tui.screens.calibrate.figures import headline, report_lines

if TYPE_CHECKING:
    from evaldesk_tui.app import Selection

TITLES: dict[Queue, str] = {
    "ranked": "Likely mistakes",
    "random": "Random audit",
    "disagreements": "Disagreements",
    "disputes": "Disputes",
    "second": "Second look",
}
LISTS = ("disagreements", "disputes")
"""These show their labels. The others come one output at a time, and blind."""

AHEAD = 16
_MOST_RUNS = 200


@dataclass(frozen=True)
class Wanted:
    selection: "Selection"
    rubric: str | None
    queue: Queue | None
    """None leaves the choice to the advice."""
    current: Output | None
    """What is on the screen, and must stay there."""
    at: int
    """Its place in a list, for when it has left the list."""
    passed_over: Set[str]


@dataclass
class Sheet:
    calibration: Calibration
    other: Run | None
    rubrics: list[str]
    reviewer: str
    queue: Queue
    outputs: list[Output]
    at: int
    texts: dict[str, JudgedOutput]
    """By output hash, for the outputs that come next."""
    left: dict[Queue, int]
    """Of each queue that is on offer."""
    advice: tuple[str, str]
    drafted: bool
    """Whether the rubric has an unfinished draft."""
    own_rubrics: dict[ScorerId, Rubric]
    """By scorer id, where the cases have different questions, as inline rubrics do."""

    def rubric_for(self, output: Output | None) -> Rubric:
        return self.own_rubrics.get(output.scorer, self.calibration.rubric) if output else self.calibration.rubric

    def tab(self, queue: Queue) -> str:
        audit = self.calibration.audit
        if queue == "random":
            goal = min(ENOUGH_AUDIT, len(self.calibration.subject.pool.planned))
            return f"{len(audit.members):,}" + f"/{goal}" * (len(audit.members) < goal)
        return "" if queue == "ranked" else f"{self.left[queue]:,}"


def load_sheet(project: Project, wanted: Wanted, earlier: Sheet | None) -> Sheet:
    run, rubrics = _chosen_run(project, wanted.selection)
    other = get_run(project.ledger, wanted.selection.against) if wanted.selection.against else None
    name = wanted.rubric if wanted.rubric in rubrics else rubrics[0]
    known = earlier.calibration.subject if earlier else None
    same = known and (known.run.id, known.name) == (run.id, name)
    unchanged = known and earlier and same and known.run == run and earlier.other == other
    calibration = calibrate(project, known if known and unchanged else subject_of(project, run, name, other))
    measures, reviewer = calibration.measures, project.reviewer
    left = {each: calibration.left(each, reviewer) for each in TITLES}
    advised = advice(measures, calibration.audit)
    queue = (same and wanted.queue) or next((each for each in TITLES if each == advised[0]), "ranked")
    left = {each: count for each, count in left.items() if count or each == queue or each not in ("disputes", "second")}
    outputs, at = _outputs(calibration, queue, reviewer, wanted if same else None)
    texts = {each.output.output_hash: each for each in with_texts(project, outputs[max(0, at - 2) : at + AHEAD])}
    versions = set() if calibration.subject.version else {each.output.scorer for each in texts.values()}
    own = {
        id: Rubric.recorded(each.definition) for id, each in get_scorers(project.ledger, run.suite, versions).items()
    }
    drafted = has_draft(project, run.suite, name)
    # The figures are worked out here, and only drawn on the app's thread.
    headline(calibration, 80), report_lines(calibration, 80)
    return Sheet(
        calibration,
        other,
        rubrics,
        reviewer,
        queue,
        outputs,
        at,
        texts,
        left,
        advised,
        drafted,
        own,
    )


def judged_runs(project: Project, suite: str | None) -> list[Run]:
    """The given suite's first."""
    runs = sorted(list_runs(project.ledger), key=lambda run: run.suite != suite)
    return list(islice((run for run in runs if run.judged and run_rubrics(project.ledger, run.id)), _MOST_RUNS))


def _chosen_run(project: Project, selection: "Selection") -> tuple[Run, list[str]]:
    chosen = get_run(project.ledger, selection.run) if selection.run else None
    runs = [chosen] if chosen else list_runs(project.ledger, selection.suite) if selection.suite else []
    if not runs:
        raise EvaldeskError("There is no run to calibrate on yet. Start one on the Runs screen.")
    for run in sorted(runs, key=lambda run: run.kind != "candidate"):
        if run.judged and (rubrics := run_rubrics(project.ledger, run.id)):
            safety = names_of(run.guards)
            return run, sorted(rubrics, key=safety.__contains__)
    raise EvaldeskError(
        f"No rubric has judged {chosen.name if chosen else selection.suite}, so there is no judge to calibrate. "
        "Press c to choose another run, or see the built-in rubrics: evaldesk rubric list"
    )


def _outputs(calibration: Calibration, queue: Queue, reviewer: str, wanted: Wanted | None) -> tuple[list[Output], int]:
    """And the place of the current one among them."""
    waiting, current = calibration.queue(queue, reviewer), wanted and wanted.current
    if queue in LISTS:
        outputs = list(waiting)
        near = min(wanted.at if wanted else 0, max(0, len(outputs) - 1))
        return outputs, next(
            (n for n, o in enumerate(outputs) if current and o.output_hash == current.output_hash), near
        )
    passed_over = set(wanted.passed_over if wanted else ())
    first = []
    if current:
        labelled = calibration.labelled.get(current.output_hash)
        first = [labelled.output if labelled else calibration.subject.pool.by_hash.get(current.output_hash, current)]
        passed_over.add(current.output_hash)
    return [*first, *islice((o for o in waiting if o.output_hash not in passed_over), AHEAD - len(first))], 0
