"""Checking that the approvals, and every baseline.json, are as they were written."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from evaldesk.ledger.approvals import approvals_ever, baseline_texts, get_approvals, hash_of
from evaldesk.ledger.places import ledger_path, strays
from evaldesk.ledger.upkeep import damage
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import Approval
from evaldesk.suite.baseline_file import BASELINE_FILE, is_damaged, parse_baseline, read_baseline
from evaldesk.workflows.gate.lost_approvals import behind_ledger
from evaldesk.workflows.project import Project

_RESTORE = "Restore the ledger from a copy."
_UNMERGED = "is not yet merged into the shared ledger, so git can delete it. Run evaldesk in its worktree to see why."


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    """damaged, unmerged, missing, altered, unlinked, or baseline_ with lost, invalid, forged or behind."""
    message: str
    suite: str | None = None
    approval: int | None = None
    """The number of the record at fault."""


def verify(project: Project) -> list[Problem]:
    """Empty when all is well. A teammate's baseline.json verifies by its own hash, without their ledger."""
    problems = [Problem("damaged", f"The ledger is damaged: {each}. {_RESTORE}") for each in damage(project.ledger)]
    problems += _chain_problems(project)
    if project.ledger.path == ledger_path(project.root, project.worktree):
        problems += [Problem("unmerged", f"{each.path} {_UNMERGED}") for each in strays(project.root, project.worktree)]
    for name, folder in project.suites().items():
        problems += _file_problems(project, name, folder)
    return problems


def _chain_problems(project: Project) -> Iterator[Problem]:
    ever = approvals_ever(project.ledger)
    approvals = {approval.number: approval for approval in get_approvals(project.ledger)}
    numbers = sorted({0, ever + 1, *approvals})
    for before, after in pairwise(numbers):
        if after - before > 1:
            which = f"Approval {before + 1} is" if after - before == 2 else f"Approvals {before + 1} to {after - 1} are"
            yield Problem("missing", f"{which} missing from the ledger. {_RESTORE}", approval=before + 1)
    altered = {number for number, approval in approvals.items() if approval.hash != hash_of(approval)}
    for number, approval in approvals.items():
        earlier = approvals.get(number - 1)
        if number in altered:
            yield _about(approval, "altered", "was altered: it does not match its hash")
        elif earlier and earlier.number not in altered and approval.previous != earlier.hash:
            yield _about(earlier, "unlinked", f"was rewritten: it is not the record that approval {number} follows")
        elif not _baseline_agrees(project, approval):
            yield _about(approval, "baseline_lost", "does not match the ledger's copy of the baseline that it wrote")


def _baseline_agrees(project: Project, approval: Approval) -> bool:
    try:
        (kept,) = (parse_baseline(text, "") for text in baseline_texts(project.ledger, approval.baseline))
    except (EvaldeskError, ValueError):
        return False
    said = approval.baseline, approval.suite, approval.run, approval.reviewer, approval.reason, approval.at
    return said == (kept.hash, kept.suite, kept.run, kept.approved_by, kept.reason, kept.approved_at)


def _file_problems(project: Project, suite: str, folder: Path) -> Iterator[Problem]:
    try:
        baseline = read_baseline(folder)
    except EvaldeskError as error:
        yield Problem("baseline_invalid", str(error), suite)
        return
    for approval in get_approvals(project.ledger, suite):
        if baseline and approval.at == baseline.approved_at and approval.baseline != baseline.hash:
            forged = f"was edited by hand and given a new hash: it is not what approval {approval.number} wrote"
            message = f"{folder / BASELINE_FILE} {forged}. Take it back from git."
            yield Problem("baseline_forged", message, suite, approval.number)
            return
    if (behind := behind_ledger(project, suite, folder, baseline)) and not _is_checked_out(project, suite, folder):
        yield Problem("baseline_behind", f"In {folder}, {behind.message}", suite)


def _is_checked_out(project: Project, suite: str, folder: Path) -> bool:
    """Whether another worktree has the newest approval."""
    newest = get_approvals(project.ledger, suite)[-1].baseline
    others = (read_baseline(each) for each in project.in_other_worktrees(folder) if not is_damaged(each))
    return any(baseline and baseline.hash == newest for baseline in others)


def _about(approval: Approval, code: str, what: str) -> Problem:
    message = f"Approval {approval.number} ({approval.suite}, run {approval.run}) {what}. {_RESTORE}"
    return Problem(code, message, approval.suite, approval.number)
