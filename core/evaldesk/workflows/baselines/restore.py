"""A suite's baseline over time: the present one, and going back to an earlier one."""

from contextlib import suppress
from dataclasses import replace

from evaldesk.files.disk import as_typed, read_bytes, write_file
from evaldesk.ledger.approvals import baseline_texts, get_approvals
from evaldesk.ledger.reviews import faulted_outputs
from evaldesk.ledger.runs import get_run, list_runs, runs_called
from evaldesk.records.baselines import MOST_ANCESTORS, Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.labels import given_under
from evaldesk.records.results import labelled_ids
from evaldesk.records.reviews import Approval, Objection
from evaldesk.records.text import listed
from evaldesk.records.values import new_id, now
from evaldesk.suite.baseline_file import BASELINE_FILE, baseline_of, is_damaged, parse_baseline
from evaldesk.suite.suite import Suite
from evaldesk.workflows.baselines.recording import record_baseline
from evaldesk.workflows.gate.branches import baseline_at, commit_of
from evaldesk.workflows.gate.lost_approvals import behind_ledger, versions_in_git
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.baseline_results import with_labelled_outputs
from evaldesk.workflows.review.comparing import review_against
from evaldesk.workflows.review.objections import Objections
from evaldesk.workflows.review.results import labels_beside

_SHORTEST_HASH = 6


def present_baseline(project: Project, suite: Suite) -> tuple[Baseline | None, list[Approval]]:
    """With the ledger's approvals, newest first."""
    approvals = get_approvals(project.ledger, suite.name)[::-1]
    try:
        return baseline_of(suite), approvals
    except EvaldeskError as error:
        known = listed([f"{each.baseline[:12]} (run {each.run})" for each in approvals])
        raise EvaldeskError(f"{error} This ledger can restore {known}." if known else str(error)) from None


def restore_approval(project: Project, approval: Approval, reason: str) -> Approval:
    """Outputs are written beside it if they are there now."""
    if not reason.strip():
        raise EvaldeskError("Restoring a baseline needs a reason.")
    suite = project.load_suite(project.folder_of(approval.suite))
    return restore_baseline(project, suite, approval.baseline, reason)


def restore_baseline(
    project: Project,
    suite: Suite,
    reference: str | None,
    reason: str = "",
    by: str | None = None,
    with_outputs: bool | None = None,
) -> Approval:
    """Approve an earlier baseline again, as a new record. This also replaces a baseline.json that cannot be read.

    `reference` is the start of a baseline's hash, an approved run, `previous`, or a git branch or commit. None is
    the ledger's newest approval.
    """
    approvals, damaged = get_approvals(project.ledger, suite.name), is_damaged(suite.folder)
    present = None if damaged else baseline_of(suite)
    earlier = _find(project, suite, reference, present, approvals)
    if present and earlier.hash in (present.hash, present.restores):
        others = f"See the others: evaldesk baseline show {as_typed(suite.folder)}"
        raise EvaldeskError(f"That is the baseline already. {others}")
    lost = present is None or behind_ledger(project, suite.name, suite.folder, present)
    if not reason.strip() and not (lost and approvals and earlier.hash == approvals[-1].baseline):
        raise EvaldeskError("Going back to an earlier baseline needs a reason. Give one with --reason.")
    if damaged:
        aside = project.ledger.path.with_name(f"replaced-{new_id(8)}-{BASELINE_FILE}")
        write_file(aside, read_bytes(suite.folder / BASELINE_FILE))
    with suppress(EvaldeskError):
        load_outputs(project, suite.folder, earlier)
    restored = replace(
        _with_later_reviews(project, earlier, present or earlier),
        approved_by=project.signature(by),
        approved_at=now(),
        reason=reason.strip() or earlier.reason,
        restores=earlier.hash,
        ancestors=earlier.lineage[:MOST_ANCESTORS],
        parent=present.hash if present else earlier.hash if damaged else None,
    )
    return record_baseline(project, suite.folder, restored, with_outputs=with_outputs, over_damage=damaged)


def _with_later_reviews(project: Project, earlier: Baseline, since: Baseline) -> Baseline:
    """Going back to earlier counts takes back nothing that people have said since, there or in this ledger."""
    merged = earlier.with_reviews_of(since)
    merged = replace(merged, objections=_objections(project, merged))
    labels, cases = labels_beside(project, earlier.suite, merged), dict(earlier.cases)
    for id in labelled_ids(since.cases) & cases.keys():
        later = since.cases[id]
        if (later.run, later.scorers, later.depth) == (cases[id].run, cases[id].scorers, cases[id].depth):
            cases[id] = cases[id]._replace(scorecards=later.scorecards)  # the same samples, with their hashes
    cases = with_labelled_outputs(project, earlier.run, cases, labels, earlier.bars)
    carried = faulted_outputs(project.ledger, earlier.suite, earlier.run).union(
        (each.output_hash for each in merged.labels), (each.output_hash for each in merged.objections)
    )
    kept = labels.on(carried.union(*(case.hashes for case in cases.values())))
    questions = merged.questions | labels.questions.behind(map(given_under, kept), ())
    return replace(merged, cases=cases, labels=kept, questions=questions, rejects=since.rejects)


def _objections(project: Project, baseline: Baseline) -> list[Objection]:
    """With this ledger's, as far as a run here shows their cases."""
    newest = list_runs(project.ledger, baseline.suite, "candidate", 1)
    run = get_run(project.ledger, baseline.run) or next(iter(newest), None)
    own = Objections(project, review_against(project, baseline, run)).as_they_stand() if run else []
    return list({(each.output_hash, each.turn): each for each in [*baseline.objections, *own]}.values())


def _find(
    project: Project, suite: Suite, reference: str | None, present: Baseline | None, approvals: list[Approval]
) -> Baseline:
    if reference is None:
        hashes = [approval.baseline for approval in approvals[-1:]]
    elif reference == "previous":
        hashes = [present.parent] if present and present.parent else []
    else:
        runs = {run.id for run in runs_called(project.ledger, reference)}
        hashes = [approval.baseline for approval in reversed(approvals) if approval.run in runs][:1]
        if len(reference) >= _SHORTEST_HASH:
            hashes.append(reference)
    for start in hashes:
        kept = (parse_baseline(text, "The ledger's copy of it") for text in baseline_texts(project.ledger, start))
        found = [baseline for baseline in kept if baseline.suite == suite.name and baseline.hash.startswith(start)]
        if len(found) > 1:
            raise EvaldeskError(f'More than one baseline begins with "{start}". Give more of its hash.')
        if found:
            return found[0]
    if reference == "previous" and hashes:
        committed = (each for each in versions_in_git(suite.folder) if each.hash == hashes[0])
        if previous := next(committed, None):
            return previous
    with suppress(EvaldeskError):
        if reference and (in_git := baseline_at(suite, commit_of(suite, reference))):
            return in_git
    raise EvaldeskError(
        f"{suite.name} has no baseline {reference or 'in this ledger'}. Name one by its hash, its run or a git branch "
        f"that holds it. See the ledger's: evaldesk baseline show {as_typed(suite.folder)}"
    )
