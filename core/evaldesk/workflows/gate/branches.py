"""The gate against the base branch's baseline, since a pull request can edit its own."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from evaldesk.comparison.verdict import Reason
from evaldesk.files.git import git
from evaldesk.files.repositories import top_of
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import Labels
from evaldesk.records.text import counted, listed
from evaldesk.suite.baseline_file import BASELINE_FILE, parse_baseline
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE
from evaldesk.workflows.gate.verdict import Gated, gate_review
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.comparing import review_against


@dataclass
class Base:
    ref: str
    baseline: Baseline | None
    at_fork: Baseline | None
    """The baseline where this branch left the base; the base's own if git cannot tell."""


def find_base(suite: Suite, ref: str) -> Base:
    commit = commit_of(suite, ref)
    fork = git(suite.folder, "merge-base", commit, "HEAD") or commit
    baseline = baseline_at(suite, commit)
    return Base(ref, baseline, baseline if fork.strip() == commit else baseline_at(suite, fork.strip()))


def commit_of(suite: Suite, ref: str) -> str:
    commit = git(suite.folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        raise EvaldeskError(f'git knows no branch or commit "{ref}" in {suite.folder}. Fetch it first.')
    return commit.strip()


def baseline_at(suite: Suite, commit: str) -> Baseline | None:
    """A suite that has moved since is known by its name."""
    return _baseline_in(suite, commit, f"./{BASELINE_FILE}") or next(_moved_baselines(suite, commit), None)


def _moved_baselines(suite: Suite, commit: str) -> Iterator[Baseline]:
    """A folder that still holds a suite was copied, and not moved."""
    top = top_of(suite.folder) or suite.folder
    for name in (git(top, "ls-tree", "-r", "-z", "--name-only", commit) or "").split("\0"):
        if name.rpartition("/")[2] == BASELINE_FILE and not (top / name).with_name(SUITE_FILE).exists():
            with suppress(EvaldeskError):  # another tool's file of that name
                if baseline := _baseline_in(suite, commit, f"./{os.path.relpath(top / name, suite.folder)}"):
                    yield baseline


def _baseline_in(suite: Suite, commit: str, path: str) -> Baseline | None:
    text = git(suite.folder, "cat-file", "blob", f"{commit}:{path}")
    if text is None and git(suite.folder, "ls-tree", commit, "--", path) != "":
        raise EvaldeskError(f"git cannot read {BASELINE_FILE} at {commit[:12]}. Fetch that commit whole.")
    baseline = parse_baseline(text.removeprefix("\ufeff"), f"{BASELINE_FILE} at {commit[:12]}") if text else None
    return baseline if baseline and baseline.suite == suite.name else None


def with_base(project: Project, gated: Gated, base: Base) -> tuple[Gated, Gated]:
    """The gate with remarks on the base, which leave its outcome alone, and the gate against the base's baseline."""
    ours, against = gated.facts.baseline, gated
    remarks = [_relation_to(ours, base)]
    if _hash(ours) != _hash(base.baseline):
        review = review_against(project, base.baseline, gated.review.run)
        against = gate_review(project, gated.suite, review, gated.facts.checks_only, is_checked_out=False)
        said = {reason.message for reason in gated.verdict.reasons}
        for reason in against.verdict.reasons if base.baseline else ():
            if reason.outcome != "pass" and reason.message not in said:
                # The branch's own approval has already taken its advice.
                finding = f"Against the baseline of {base.ref} ({reason.outcome}): {reason.finding}"
                remarks.append(Reason("pass", f"base_{reason.code}", finding, cases=reason.cases))
    return replace(gated, verdict=gated.verdict.adding(remarks)), against


def _relation_to(ours: Baseline | None, base: Base) -> Reason:
    ref, theirs = base.ref, base.baseline
    if _hash(ours) == _hash(theirs):
        return Reason("pass", "base_same", f"{BASELINE_FILE} is the same as on {ref}.")
    if _hash(ours) == _hash(base.at_fork):
        return Reason(
            "pass", "base_ahead", f"{ref} has changed its baseline since.", "Merge it, and run the gate again."
        )
    if ours is None:
        return Reason("pass", "base_removed", f"This branch removes the baseline that {ref} has.")
    if _hash(theirs) not in (_hash(base.at_fork), ours.parent):
        finding = f"This branch and {ref} each approved a run, and neither tested the merged code."
        advice = f"Merge {ref}, keep its {BASELINE_FILE} whole, then run the gate and approve again."
        return Reason("pass", "base_diverged", finding, advice)
    finding = f"This branch changes the baseline: {ours.approved_by} approved {ours.run_name}."
    if ours.accepted:
        finding += f" It accepts {counted(len(ours.accepted), 'case')}: {listed(ours.accepted)}."
    before, after = (Labels.of(side.labels if side else []).verdicts for side in (theirs, ours))
    if labelled := sum(verdicts != before.get(output_hash, {}) for output_hash, verdicts in after.items()):
        finding += f" It adds labels on {counted(labelled, 'output')}."
    finding += "".join(f" Waived: {waiver}" for waiver in ours.waived)
    if ours.unattended:
        finding += " No one was at a terminal."
    return Reason("pass", "base_changed", finding, "Check that whoever reviews the change agrees.")


def _hash(baseline: Baseline | None) -> str | None:
    return baseline.hash if baseline else None
