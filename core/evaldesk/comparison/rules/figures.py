"""The floors and largest drops that a suite sets on scorers' means and on metrics."""

from collections.abc import Collection, Iterator, Mapping

from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.verdict import Reason
from evaldesk.records.text import suggestion
from evaldesk.suite.policy import Limit

_ROUNDING = 1e-9


def reasons(facts: Facts) -> Iterator[Reason]:
    run, baseline, policy = facts.run, facts.baseline, facts.policy
    if run.is_partial or run.status != "complete":  # it is undecided, and its figures are of other cases
        return
    means = scorer_means(facts.comparison) if policy.scores else {}
    for name, limit in policy.scores.items():
        if name in means or run.judged:
            yield from _missed(f"The mean of {name}", name, limit, means, baseline.means if baseline else None)
    for name, limit in policy.metrics.items():
        yield from _missed(f"The metric {name}", name, limit, facts.metrics, baseline.metrics if baseline else None)
    if policy.metrics and baseline and baseline.provenance.metrics != run.provenance.metrics:
        finding = "The suite's metrics, which the gate limits, differ from those approved."
        yield Reason("review", "gate_changed", finding, "Check that this is meant, then approve the run.")


def scorer_means(comparison: Comparison, names: Collection[str] | None = None) -> dict[str, float]:
    """The candidate's. A scorer that gives no numbers has its pass rate."""
    totals = (score.candidate for score in comparison.scores if score.candidate)
    means = {total.name: total.pass_rate if total.mean is None else total.mean for total in totals}
    return {name: mean for name, mean in means.items() if mean is not None and (names is None or name in names)}


def _missed(
    title: str, name: str, limit: Limit, now: Mapping[str, float], approved: Mapping[str, float] | None
) -> Iterator[Reason]:
    if name not in now:
        advice = suggestion(name, now) if now else "Add it to the suite, or remove its limit."
        yield Reason("review", "floor_unknown", f"{title} has a limit, but no value in this run.", advice)
        return
    if limit.min is not None and now[name] < limit.min - _ROUNDING:
        finding = f"{title} is {now[name]:.4g}, under its floor of {limit.min:g}."
        yield Reason("block", "floor", finding, "Fix the cases that lower it.")
    if limit.max_drop is None or approved is None:
        return
    if name not in approved:
        yield Reason("review", "floor_unknown", f"{title} has no approved value to drop from.", "Approve a run.")
    elif approved[name] - now[name] > limit.max_drop + _ROUNDING:
        finding = f"{title} fell from {approved[name]:.4g} to {now[name]:.4g}, by more than {limit.max_drop:g}."
        yield Reason("hold", "over_max_drop", finding, "Bring it back, or approve the run.")
