"""Approvals that baseline.json lacks, because a revert, a merge or a rebase put another file in their place."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.renewal import outdated
from evaldesk.comparison.rules.facts import about
from evaldesk.comparison.verdict import Reason
from evaldesk.files.disk import as_typed
from evaldesk.files.git import has_whole_history, is_on_a_branch, recent_texts, replaced_texts
from evaldesk.files.repositories import top_of
from evaldesk.ledger.approvals import baseline_texts, get_approvals
from evaldesk.records.baselines import SHORT_HASH, Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import BASELINE_FILE, hash_in, parse_baseline
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import Review


def lost_approvals(project: Project, suite: Suite, review: Review) -> Iterator[Reason]:
    """Nobody has approved the loss of the gains, labels and rejects in them."""
    if (baseline := review.reference.baseline) is None:
        return
    advice = f"Compare it with that run. If this one is as it should be: evaldesk approve {review.run.id} --reason TEXT"
    newest = newest_if_lacking(project, suite.name, baseline)
    if dropped := dropped_by_git(suite.folder, baseline) or _erased(suite.folder, baseline, newest):
        whose = f"{dropped[0].approved_by}'s approval of {dropped[0].run_name}"
        finding = f"{BASELINE_FILE} lacks {whose}, with any gain or label in it."
        yield Reason("review", "rolled_back", finding, advice)
    elif newest and (fixed := review.comparison.where(lambda move: move.state == "fixed")):
        gains = compare_cases(baseline.cases, newest.cases).where(lambda move: move.state == "fixed")
        approved = {change.id for change in gains}
        if unprotected := [change for change in fixed if change.id in approved]:
            what = f"with a fix that was approved in {newest.run_name}, and that {BASELINE_FILE} does not hold"
            yield about("review", "rolled_back", unprotected, what, advice)
    if top_of(suite.folder) and not has_whole_history(suite.folder):
        finding = f"git lacks the history of {BASELINE_FILE} here, so a reverted approval would not show."
        yield Reason("pass", "history_unknown", finding, "Use a full clone that git can read.")


def dropped_by_git(folder: Path, baseline: Baseline) -> list[Baseline]:
    """The versions that git has replaced since this one was approved, and that it does not come from."""
    texts = replaced_texts(folder, BASELINE_FILE, baseline.approved_at)
    unknown = (text for text in texts if hash_in(text)[:SHORT_HASH] not in baseline.lineage)  # parsing is slow
    return [other for other in _readable(unknown) if baseline.lacks(other)]


def _erased(folder: Path, baseline: Baseline, newest: Baseline | None) -> list[Baseline]:
    """The ledger's newest approval, if it asks for more than this one, and was discarded or rebased away."""
    if not newest or is_on_a_branch(folder, BASELINE_FILE, newest.hash[:SHORT_HASH]):
        return []
    faults = {each.output_hash for each in newest.objections} - {each.output_hash for each in baseline.objections}
    undoing = compare_cases(newest.cases, baseline.cases)
    changes = outdated(undoing) + undoing.where(lambda move: move.state == "removed")
    return [newest] if faults or any(change.move.state != "fixed" for change in changes) else []


def last_in_git(folder: Path, suite: str) -> list[Baseline]:
    """For a file that was deleted or damaged."""
    return [each for each in islice(versions_in_git(folder), 1) if each.suite == suite]


def versions_in_git(folder: Path) -> Iterator[Baseline]:
    """The last few, newest first."""
    return _readable(filter(None, recent_texts(folder, BASELINE_FILE)))


def _readable(texts: Iterable[str]) -> Iterator[Baseline]:
    """Any other never stood for an approval."""
    for text in texts:
        with suppress(EvaldeskError):
            yield parse_baseline(text.removeprefix("\ufeff"), BASELINE_FILE)


def newest_if_lacking(project: Project, suite: str, baseline: Baseline | None) -> Baseline | None:
    """The ledger's newest approval, unless this baseline is it or comes from it."""
    approvals = get_approvals(project.ledger, suite)
    if not approvals or (baseline and approvals[-1].baseline[:SHORT_HASH] in baseline.lineage):
        return None
    for text in baseline_texts(project.ledger, approvals[-1].baseline):
        with suppress(EvaldeskError):  # `verify` names it
            newest = parse_baseline(text, "The ledger's copy of it")
            if baseline is None or baseline.lacks(newest):
                return newest
    return None


def behind_ledger(project: Project, suite: str, folder: Path, baseline: Baseline | None) -> Reason | None:
    """A remark, if the ledger's newest approval should have replaced this baseline.json."""
    if (newest := newest_if_lacking(project, suite, baseline)) is None:
        return None
    finding = (
        f"{BASELINE_FILE} does not hold this ledger's newest approval, of run {newest.run}: it is on another branch, "
        "was reverted, or was never written."
    )
    advice = f"To write it: evaldesk baseline restore {as_typed(folder)} {newest.hash[:SHORT_HASH]}"
    if baseline and baseline.hash[:SHORT_HASH] not in newest.lineage:  # restoring would drop this one in its turn
        advice = "If its change is merged here, run the gate and approve again."
    return Reason("pass", "baseline_behind", finding, advice)
