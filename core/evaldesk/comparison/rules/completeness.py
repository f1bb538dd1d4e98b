"""What the run leaves unknown."""

from collections.abc import Iterator

from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.rules.facts import Facts, ids_of
from evaldesk.comparison.verdict import Reason
from evaldesk.records.endings import NO_ANSWER, FaultKind, kind_passed_on
from evaldesk.records.scorers import TARGET
from evaldesk.records.text import counted, listed

_CAUSES: dict[FaultKind | None, str] = {
    "filter": " A provider's filter turned the request away.",
    "money": " A provider's account is out of money.",
    "key": " A provider's key is missing, or it refused the key or the account.",
    "model": " A provider does not know the model.",
    "passing": " A provider was busy or down, or a quota ran out.",
    "other": " A provider turned the request away, and did not call it invalid.",
}
"""For a summary, which quotes no error."""


def reasons(facts: Facts) -> Iterator[Reason]:
    run = facts.run
    resume = f"evaldesk run {facts.folder} --resume {run.id}"
    again = "Fix the cause, and run the job again." if facts.is_in_its_job else ""
    if run.kind != "candidate":
        yield Reason("undecided", "production", "This is a run of production traces.", "Gate a candidate instead.")
    if run.status == "running":
        yield Reason("undecided", "incomplete", "The run is still going.", "Wait for it to finish.")
    elif run.status != "complete":
        done = f"The run stopped after {run.progress.done:,} of {counted(run.progress.planned, 'sample')}"
        advice = again or f"Finish it: {resume}"
        yield Reason("undecided", "incomplete", f"{done}.", advice, detail=run.stop_reason or "")
    if run.is_partial:
        finding = "Only an excerpt of this run is here." if run.excerpt else "A filter left some cases out."
        yield Reason("undecided", "filtered", finding, "Run the whole suite.")
    if not run.judged and not (facts.checks_only and _has_checks(facts.comparison)):
        why = "The suite has no checks, and its" if facts.checks_only else "The"
        yield Reason(
            "undecided", "unjudged", f"{why} rubrics were not judged.", f"Judge them: evaldesk rescore {run.id}"
        )
    errored = facts.comparison.where(
        lambda move: move.has_error and (move.after != (0, 0, 0) or run.status == "complete")
    )
    if errored:
        cases = facts.comparison.total.cases
        judged = any(scorer.is_rubric for scorer, _, _ in facts.errors)
        reached = f"{cases - len(errored):,} of {counted(cases, 'case')} {'judged' if judged else 'scored'}"
        where = listed(sorted({"the target" if s == TARGET else s.name for s, _, _ in facts.errors})) or "samples"
        finding = f"{reached}; errors from {where} in {listed(ids_of(errored))}."
        finding += _cause_of(facts.errors[0][1]) if facts.errors else ""
        yield Reason(
            "undecided",
            "errors",
            finding,
            again or f"Fix the cause, then: {resume}",
            ids_of(errored),
            facts.errors[0][1] if facts.errors else "",
        )
    if _always_crashed(facts.comparison):
        yield Reason(
            "review",
            "never_answered",
            "The target crashed or said nothing on every sample.",
            "Fix it, and run it again.",
        )
    if facts.stale:
        yield Reason("undecided", "stale", f"Changed since this run: {listed(facts.stale)}.", "Run the suite again.")
    if facts.checks_only and not facts.run.judged:
        yield Reason("pass", "checks_only", "Only the checks were run. Gate with the judge before a release.")


def _cause_of(error: str) -> str:
    return _CAUSES.get(kind_passed_on(error), f" {NO_ANSWER}" if NO_ANSWER in error else "")


def _always_crashed(comparison: Comparison) -> bool:
    alike = (changes[0].candidate for changes in comparison.by_move.values())
    crashes = [TARGET in each.failed for case in alike if case for each in case.scorecards]
    return bool(crashes) and all(crashes)


def _has_checks(comparison: Comparison) -> bool:
    """An unjudged run is compared on its checks alone."""
    return any(change.candidate and change.candidate.scorers for change in comparison.changes)
