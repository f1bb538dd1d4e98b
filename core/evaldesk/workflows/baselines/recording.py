"""Writing a baseline to its files and to the ledger, both or neither."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from evaldesk.files.disk import read_text, staged
from evaldesk.ledger.approvals import add_approval, keep_baseline
from evaldesk.ledger.rejects import standing_rejects
from evaldesk.records.baselines import MOST_ANCESTORS, Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.suite.baseline_file import BASELINE_FILE, is_damaged, read_baseline, seal
from evaldesk.workflows.baselines.attendance import with_attendance
from evaldesk.workflows.gate.lost_approvals import dropped_by_git, last_in_git
from evaldesk.workflows.outlets import outlet_of
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import OUTPUTS_FILE, load_outputs, outputs_lines


def record_baseline(
    project: Project,
    folder: Path,
    baseline: Baseline,
    alongside: Callable[[], None] = lambda: None,
    with_outputs: bool | None = None,
    over_damage: bool = False,
) -> Approval:
    """The files are on disk before the ledger commits and in place after, so a failure of either changes nothing.

    With `over_damage`, this replaces a baseline.json that cannot be read. Outputs are by default kept if they are now.
    """
    present = None if over_damage and is_damaged(folder) else read_baseline(folder)
    baseline = _in_place_of(project, folder, present, with_attendance(baseline, folder))
    baseline, text = seal(outlet_of(project, baseline.suite, [baseline], folder=folder).clean(baseline))
    with_outputs = (folder / OUTPUTS_FILE).exists() if with_outputs is None else with_outputs
    with ExitStack() as files:
        if not over_damage:
            save_outputs(project, folder)
        if with_outputs:
            files.enter_context(staged(folder / OUTPUTS_FILE, outputs_lines(project, baseline)))
        files.enter_context(staged(folder / BASELINE_FILE, text))
        with project.ledger.transaction(durable=True):
            if not (over_damage and is_damaged(folder)):
                _keep_parent(project, folder, baseline.parent)
            alongside()
            approval = add_approval(project.ledger, baseline, text)
    if not with_outputs:
        (folder / OUTPUTS_FILE).unlink(missing_ok=True)
    return approval


def _in_place_of(project: Project, folder: Path, present: Baseline | None, baseline: Baseline) -> Baseline:
    """It also takes the place of any approval that git dropped, and keeps what people said in those."""
    dropped = dropped_by_git(folder, present) if present else last_in_git(folder, baseline.suite)
    for other in dropped:
        baseline = baseline.with_reviews_of(other)
    baseline = replace(baseline, rejects=standing_rejects(project.ledger, baseline.suite, baseline.rejects))
    if present is None:  # then this was not compared with them
        return baseline
    others = [*(each for other in dropped for each in other.lineage), *baseline.ancestors]
    aside = dict.fromkeys(each for each in others if each not in present.lineage)
    return replace(baseline, ancestors=[*aside, *present.lineage[1:]][:MOST_ANCESTORS])


def save_outputs(project: Project, folder: Path) -> None:
    """The outputs file is about to go, and counts that are kept still need what it holds."""
    if (folder / OUTPUTS_FILE).exists() and (present := read_baseline(folder)):
        with suppress(EvaldeskError):
            load_outputs(project, folder, present)


def _keep_parent(project: Project, folder: Path, parent: str | None) -> None:
    """It may be a teammate's, which the ledger needs in order to restore it."""
    present = read_baseline(folder)
    if (present.hash if present else None) != parent:
        raise EvaldeskError(f"{BASELINE_FILE} has just changed. Review the run against it, then approve again.")
    if present:
        keep_baseline(project.ledger, present.hash, read_text(folder / BASELINE_FILE))
