"""`gate: {prefer: RUBRIC}` holds a run whose answers are worse than the approved run's, beyond noise."""

from collections.abc import Iterator
from shlex import quote

from evaldesk.calibration.preferences import PreferenceTally
from evaldesk.comparison.verdict import Reason
from evaldesk.ledger.cases import case_ids
from evaldesk.ledger.runs import is_cancelled
from evaldesk.records.errors import EvaldeskError, StopRun
from evaldesk.records.preferences import AnswerPair, Winner, distinct, orders_of
from evaldesk.records.runs import Run
from evaldesk.records.samples import WITHHELD
from evaldesk.records.scorecards import scorecard_of
from evaldesk.records.text import counted, listed
from evaldesk.suite.baseline_file import baseline_of
from evaldesk.suite.suite import Suite
from evaldesk.workflows.preferences.choosing import overruling_choices
from evaldesk.workflows.preferences.judging import Asking
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import OUTPUTS_FILE, load_outputs
from evaldesk.workflows.review.comparing import Review, review_against
from evaldesk.workflows.review.contests import contest_of, is_asked_alike


async def ask_for_gate(project: Project, suite: Suite, run: Run) -> None:
    """The calls count towards the run's cost and budget."""
    review = review_against(project, baseline_of(suite), run)

    def stop_if_cancelled(done: int, planned: int) -> None:
        if is_cancelled(project.ledger, run.id):
            raise StopRun("Cancelled.")

    if suite.policy.prefer and _applies(review):
        _load_outputs(project, suite, review)
        pairs, _ = _pairs(project, review)
        asking = Asking(project, suite, suite.policy.prefer, run.options.get("judged_since", ""))
        await asking.ask(pairs, run.progress, run.options.get("budget"), stop_if_cancelled)


def preference_reasons(project: Project, suite: Suite, review: Review) -> Iterator[Reason]:
    """From what the judge and people have said already."""
    if not (name := suite.policy.prefer) or not _applies(review):
        return
    advice = _load_outputs(project, suite, review)
    pairs, lacking = _pairs(project, review)
    if lacking:
        finding = f"{counted(len(lacking), 'case')} cannot be compared, for want of an output: {listed(lacking)}."
        yield Reason("undecided", "preference_unknown", finding, advice, tuple(lacking))
    said, chosen = Asking(project, suite, name).said(), overruling_choices(project, suite.name, name)
    by_judge: list[Winner | None] = [
        "tie" if pair.is_identical else orders_of(pair.key, said.verdicts).winner for pair in pairs
    ]
    winners = [
        winner if pair.is_identical else chosen.get(pair.key) or winner
        for pair, winner in zip(pairs, by_judge, strict=True)
    ]
    if unjudged := [pair for pair, winner in zip(pairs, winners, strict=True) if not winner]:
        ids = tuple(pair.case.id for pair in unjudged)
        finding = f"The judge has not said which answer is better in {counted(len(ids), 'case')}: {listed(ids)}."
        advice = f"Ask it: evaldesk prefer {review.reference.run_id} {review.run.id} --rubric {quote(name)}"
        yield Reason("undecided", "preference_unknown", finding, advice, ids, said.faults.get(unjudged[0].key, ""))
    if (tally := PreferenceTally.of(winners)).is_worse:
        finding = f"On {name}, the baseline's answers are preferred beyond noise: this run {tally}."
        lost = tuple(pair.case.id for pair, winner in zip(pairs, winners, strict=True) if winner == "first")
        advice = "Fix it, overrule the judge with W in Compare, or review and approve the run."
        yield Reason("hold", "baseline_preferred", finding, advice, lost)
    elif PreferenceTally.of(by_judge).is_worse:
        finding = f"On {name}, the judge prefers the baseline's answers, but with people's choices this run {tally}."
        yield Reason("pass", "preference_overruled", finding, "CI does not have those choices, so approve the run.")


def _applies(review: Review) -> bool:
    """The gate has its own words for a missing baseline, and for a run that no judge has read."""
    return bool(review.reference.baseline and review.run.judged)


def _load_outputs(project: Project, suite: Suite, review: Review) -> str:
    """Returns what to do if some are still missing."""
    assert review.reference.baseline
    advice = f"Commit {OUTPUTS_FILE} (evaldesk approve --with-outputs), which holds no text of files that git ignores"
    try:
        load_outputs(project, suite.folder, review.reference.baseline)
    except EvaldeskError:
        advice = f"{OUTPUTS_FILE} was edited or damaged after the approval. Put it back from git"
    return f"{advice}, or import run {review.reference.run_id}, exported --with-text if it has private text."


def _pairs(project: Project, review: Review) -> tuple[list[AnswerPair], list[str]]:
    """Those that count, and the cases that lack an output."""
    baseline, by_id = review.reference.baseline, review.comparison.by_id
    assert baseline
    wanted = {id for id, change in by_id.items() if is_asked_alike(change)}
    lacking, pairs = wanted - case_ids(project.ledger, baseline.run), []
    for pair in contest_of(project, review, sorted(wanted - lacking)).pairs:
        sides = (pair.first.sample, pair.second.sample)
        answered = all(sample.answer.has_output or sample.answer.output == WITHHELD for sample in sides)
        if not answered or (pair.is_unreadable and not pair.is_identical):
            lacking.add(pair.case.id)
        elif not _is_pass_against_failure(review, pair):
            pairs.append(pair)
    return distinct(pairs), sorted(lacking)


def _is_pass_against_failure(review: Review, pair: AnswerPair) -> bool:
    """Such a pair is for the rules that know how flaky the case is.

    They see labels, so it must still be one with those. A label alone takes no pair out, as that could lift a hold.
    """
    assert review.reference.baseline
    result = review.candidate.scored[pair.case.id]
    shared = review.reference.baseline.cases[pair.case.id].scorers & pair.case.scorers
    sides = (pair.first.sample, pair.second.sample)
    scorecards = tuple(scorecard_of(sample)._replace(output_hash=sample.output_hash) for sample in sides)
    labelled = review.labels.applied_to(result._replace(scorecards=scorecards)).scorecards
    return all(
        (first.verdict(shared) == "fail") != (second.verdict(shared) == "fail")
        for first, second in (scorecards, labelled)
    )
