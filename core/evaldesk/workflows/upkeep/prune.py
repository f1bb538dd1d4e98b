"""Freeing space, without touching what people's records rest on."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evaldesk.files.git import git
from evaldesk.ledger import upkeep
from evaldesk.ledger.file_cache import clear_cache
from evaldesk.ledger.holds import ARRIVED, IN_SHEET, held_runs
from evaldesk.ledger.locks import is_worked_on
from evaldesk.ledger.origins import get_origins
from evaldesk.ledger.results import get_results
from evaldesk.ledger.runs import list_runs
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.suite.baseline_file import BASELINE_FILE, parse_baseline, read_baseline
from evaldesk.workflows.blame.folders import sweep_scratch_folders
from evaldesk.workflows.privacy import RunsPrivacy
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import sources_of

KEEP = 10
OLDER_THAN_DAYS = 30


@dataclass(frozen=True, slots=True)
class Pruned:
    runs: list[Run]
    kept: int
    leftovers: dict[str, int]
    """How many inputs, texts, cached verdicts and lock files nothing needed any more."""
    freed: int
    """In bytes; 0 in a dry run."""


def prune(
    project: Project, keep: int = KEEP, older_than_days: float = OLDER_THAN_DAYS, dry_run: bool = False
) -> Pruned:
    """Remove old runs, but for each suite's newest `keep` of each kind. A damaged baseline.json stops this."""
    ledger, before = project.ledger, upkeep.size(project.ledger)
    with ledger.transaction():
        baselines = _baselines(project)
        needed = upkeep.reviewed_runs(ledger) | upkeep.labelled_elsewhere(ledger)
        needed.update(run for baseline in baselines for run in (baseline.run, *sources_of(baseline.cases)))
        cutoff = (datetime.now(UTC) - timedelta(days=older_than_days)).isoformat()
        needed |= _named_on_branches(project) | held_runs(ledger, IN_SHEET) | held_runs(ledger, ARRIVED, cutoff)
        texts = {h for each in baselines for h in (*each.provenance.target.values(), *each.provenance.files.values())}
        runs = list_runs(ledger)
        old = _old(runs, keep, cutoff)
        needed |= _with_broken_invariants(project, old)
        gone = [run for run in old if run.id not in needed and not is_worked_on(ledger, run.id)]
        for suite in () if dry_run else {run.suite for run in gone}:
            its_own = [run for run in gone if run.suite == suite]
            RunsPrivacy(project, suite, project.find_folder(suite), its_own).outlive_runs()
        staying = {run.id for run in runs} - {run.id for run in gone}
        texts |= {each.phrases for origins in get_origins(ledger, staying).values() for each in origins}
        leftovers = upkeep.remove_runs(ledger, [run.id for run in gone], texts, really=not dry_run)
    leftovers["locks"] = upkeep.remove_locks(ledger, staying, really=not dry_run)
    if not dry_run:
        upkeep.compact(ledger)
        sweep_scratch_folders()
        clear_cache(ledger)
    return Pruned(gone, len(staying), leftovers, 0 if dry_run else max(0, before - upkeep.size(ledger)))


def _baselines(project: Project) -> list[Baseline]:
    """Those on disk in any worktree, and all that could be restored."""
    kept = [parse_baseline(text, "A baseline in the ledger") for text in upkeep.kept_baselines(project.ledger)]
    return kept + _on_disk(project)


def _on_disk(project: Project) -> list[Baseline]:
    checkouts = [project, *(Project(root, project.ledger.path) for root in project.other_roots())]
    folders = {folder for each in checkouts for folder in each.suites().values()}
    return [baseline for folder in folders if (baseline := read_baseline(folder))]


def _with_broken_invariants(project: Project, runs: list[Run]) -> set[str]:
    """Until the next approval, the gate holds each against its target."""
    if not (guarded := [run for run in runs if run.guards and run.progress.failed and run.baseline]):
        return set()
    present = {baseline.hash for baseline in _on_disk(project)}
    return {
        run.id
        for run in guarded
        if run.baseline in present
        and any(
            each.failed & run.guards
            for case in get_results(project.ledger, run.id).values()
            for each in case.scorecards
        )
    }


def _named_on_branches(project: Project) -> set[str]:
    """The runs that a baseline.json rests on in any branch, a teammate's that was fetched included."""
    if not project.worktree:
        return set()
    found = tips = git(project.root, "rev-parse", "--branches", "--remotes")
    if tips:
        search = "--only-matching", "-h", "-e", '"run": "[^"]*"', *set(tips.split()), "--", f":(glob)**/{BASELINE_FILE}"
        found = git(project.root, "grep", "--no-color", *search, exits=(0, 1))
    if found is None:
        raise EvaldeskError(f"git cannot read the baselines on the branches of {project.root}, so nothing was pruned.")
    return set(re.findall(r'"run": "([^"]*)"', found))


def _old(runs: list[Run], keep: int, cutoff: str) -> list[Run]:
    newer, old = Counter[tuple[str, str]](), []
    for run in runs:
        newer[run.suite, run.kind] += 1
        if newer[run.suite, run.kind] > keep and max(run.started_at, run.finished_at or "") < cutoff:
            old.append(run)
    return old
