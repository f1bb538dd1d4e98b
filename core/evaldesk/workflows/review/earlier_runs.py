"""What stopped earlier runs, so that running the gate again does not turn it green."""

from collections.abc import Iterator, Set
from itertools import chain, islice, takewhile

from evaldesk.comparison.differences import is_same_target, target_differences
from evaldesk.comparison.gate import decide
from evaldesk.comparison.pairing import Comparison
from evaldesk.comparison.rechecks import RECHECKED, confirmed_falls, has_recovered, rechecks, still_lower, still_wanted
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.sampling import Want
from evaldesk.comparison.thresholds import MOST_SAMPLES
from evaldesk.comparison.verdict import Reason, Verdict
from evaldesk.ledger.objections import has_faults
from evaldesk.ledger.results import get_results
from evaldesk.ledger.runs import get_run, list_runs
from evaldesk.records.baselines import Baseline
from evaldesk.records.runs import Run
from evaldesk.records.scorers import TARGET, ScorerId, names_of
from evaldesk.records.text import counted, listed
from evaldesk.stats.classification import metric_values
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_results import with_local
from evaldesk.workflows.review.comparing import Review, review_against
from evaldesk.workflows.review.decisions import with_rejected_outputs
from evaldesk.workflows.review.metrics import run_metrics
from evaldesk.workflows.review.objections import Objections

MOST_RUNS, MOST_LISTED = 5, 200


class _Verdicts:
    """On earlier runs, against the present baseline. Each is worked out once."""

    def __init__(self, project: Project, suite: Suite, baseline: Baseline | None) -> None:
        self._project, self._policy, self._baseline = project, suite.policy, baseline
        self._found: dict[str, tuple[Verdict, Comparison]] = {}

    def on(self, run: Run) -> tuple[Verdict, Comparison]:
        if run.id not in self._found:
            project, policy, baseline = self._project, self._policy, self._baseline
            comparison, rejected = (
                review_against(project, baseline, run).comparison,
                with_rejected_outputs(project, run),
            )
            metrics = metric_values(run_metrics(project, run), invented=False) if policy.metrics else {}
            facts = Facts(
                run=run, comparison=comparison, baseline=baseline, policy=policy, metrics=metrics, rejected=rejected
            )
            self._found[run.id] = decide(facts), comparison
        return self._found[run.id]


def after_earlier_runs(project: Project, suite: Suite, baseline: Baseline | None, run: Run) -> list[Want]:
    """The samples that the run needs in all: after the latest runs, and after those of this same agent."""
    before = _runs_before(project, baseline, run)
    alike = _since_a_gate([each for each in before if _is_same_agent(each, run)])
    wants, verdicts = [], _Verdicts(project, suite, baseline)
    for earlier in {each.id: each for each in _since_a_gate(before) + alike}.values():
        wants += rechecks(*verdicts.on(earlier), earlier in alike and not earlier.is_partial)
    wants += [Want(id, "confirm", MOST_SAMPLES) for id in _standing_falls(verdicts, before, run)]
    return wants + _for_rare_faults(project, baseline, run)


def _for_rare_faults(project: Project, baseline: Baseline | None, run: Run) -> list[Want]:
    """Where the few samples so far give only the baseline's replies."""
    if not (baseline and (baseline.objections or has_faults(project.ledger, run.suite))):
        return []
    objections = Objections(project, review_against(project, baseline, run))
    unproven = objections.lingering(MOST_SAMPLES).keys() - objections.lingering(0).keys()
    return [Want(id, "confirm", MOST_SAMPLES) for id in sorted(unproven)]


def uncleared(project: Project, suite: Suite, review: Review, verdict: Verdict) -> Iterator[Reason]:
    """Also beside other findings, or an approval would end these unseen. A blocked run's needs a waiver already."""
    verdicts = _Verdicts(project, suite, review.reference.baseline)
    found = (
        _broken_invariants(project, review),
        _too_few_samples(project, verdicts, review) if verdict.passed else (),
        _still_fallen(project, verdicts, review),
    )
    return islice(chain(*found), 0 if verdict.outcome == "block" else 1)


def _broken_invariants(project: Project, review: Review) -> Iterator[Reason]:
    """One failure shows what a target can do, however often it then passes. A crash may have been the machine's."""
    baseline, run = review.reference.baseline, review.run
    # An edit or a new name does not undo what the invariant found.
    in_force = {each for guard in run.guards if not guard.is_rubric for each in (guard.name, guard.version)}
    if not in_force or (baseline and baseline.run == run.id):
        return
    ids = {case.fingerprint: case.id for case in review.candidate.scored.values()}
    for other in _open_runs(project, baseline, run):
        if not (other.progress.failed and is_same_target(other, run)):
            continue
        invariants = {guard for guard in other.guards if not guard.is_rubric and in_force & {guard.name, guard.version}}
        broken = {
            ids[case.fingerprint]: scorecard.failed & invariants
            for case in get_results(project.ledger, other.id).values()
            for scorecard in case.scorecards
            if scorecard.failed & invariants and TARGET not in scorecard.failed and case.fingerprint in ids
        }
        if broken:
            names = listed(names_of(chain(*broken.values())))
            finding = f"In run {other.name}, this same target broke the invariant {names}: {listed(list(broken))}."
            advice = "Fix the agent. If the fix is one that evaldesk cannot see, approve this run with --waive."
            if not invariants <= run.guards:
                advice += f" If the check was at fault: evaldesk rescore {other.id}"
            yield Reason("review", "not_cleared", finding, advice, tuple(broken))


def _too_few_samples(project: Project, verdicts: _Verdicts, review: Review) -> Iterator[Reason]:
    """For a run that was not sampled as a gate would have sampled it."""
    baseline, run = review.reference.baseline, review.run
    for earlier in _since_a_gate([each for each in _runs_before(project, baseline, run) if _is_same_agent(each, run)]):
        if wants := still_wanted(review.comparison, rechecks(*verdicts.on(earlier), not earlier.is_partial)):
            ids = tuple(dict.fromkeys(want.case_id for want in wants))
            finding = (
                f"Run {earlier.name} of this same target did not pass, and this one has too few samples "
                f"of {counted(len(ids), 'case')} to clear that: {listed(ids)}."
            )
            yield Reason("review", "not_cleared", finding, "Run the gate, which draws them.", ids)


def _still_fallen(project: Project, verdicts: _Verdicts, review: Review) -> Iterator[Reason]:
    """Judged afresh each time, a case that fell only part of the way would sooner or later pass by luck."""
    baseline, run, by_id = review.reference.baseline, review.run, review.comparison.by_id
    if baseline is None or baseline.run == run.id:
        return
    falls = _standing_falls(verdicts, _open_runs(project, baseline, run), run)
    unnamed = (id for id in falls if id in by_id and by_id[id].move.state not in ("regressed", "removed"))
    if ids := [id for id in unnamed if not has_recovered(by_id[id].move, falls[id])]:
        finding = (
            f"In another run of this same target, {counted(len(ids), 'case')} regressed beyond noise, "
            f"and this run does not show a recovery: {listed(ids)}."
        )
        yield Reason("review", "not_cleared", finding, "Fix the agent, or approve the run with --waive.", tuple(ids))


def _standing_falls(verdicts: _Verdicts, others: list[Run], run: Run) -> dict[str, Set[ScorerId]]:
    """Cases that this same target was shown to break, and in which each gate since has found it lower."""
    alike, lower = [each for each in others if is_same_target(each, run)], None
    while recent := _since_a_gate(alike):
        for earlier in recent:
            falls = confirmed_falls(*verdicts.on(earlier))
            if ids := [id for id in falls if lower is None or id in lower][:RECHECKED]:
                return {id: falls[id] for id in ids}
        if not _is_whole_gate(last := recent[-1]):
            break
        found = still_lower(verdicts.on(last)[1])
        if not (lower := found if lower is None else lower & found):
            break
        alike = alike[alike.index(last) + 1 :]
    return {}


def _runs_before(project: Project, baseline: Baseline | None, run: Run) -> list[Run]:
    return [each for each in _open_runs(project, baseline, run) if each.started_at < run.started_at]


def _open_runs(project: Project, baseline: Baseline | None, run: Run) -> list[Run]:
    """The others, newest first, without those that an approval has since had its say on."""
    runs = list_runs(project.ledger, run.suite, "candidate", MOST_LISTED)
    approved = get_run(project.ledger, baseline.run) if baseline else None
    is_new = bool(baseline and target_differences(with_local(project, baseline).provenance, run.provenance))

    def is_open(earlier: Run) -> bool:
        is_later = approved is not None and earlier.started_at > approved.started_at
        met_it = earlier.baseline == (baseline.hash if baseline else None)
        return met_it or is_later or (is_new and is_same_target(earlier, run))

    return [each for each in runs if each.id != run.id and not each.excerpt and is_open(each)]


def _since_a_gate(runs: list[Run]) -> list[Run]:
    """Back to the last whole gate, which looked at those before it."""
    since = list(takewhile(lambda run: not _is_whole_gate(run), runs))
    return since[:MOST_RUNS] + runs[len(since) : len(since) + 1]


def _is_whole_gate(run: Run) -> bool:
    is_whole = run.status == "complete" and run.judged and not (run.only or run.progress.errored)
    return is_whole and bool(run.options.get("settle"))


def _is_same_agent(earlier: Run, run: Run) -> bool:
    return earlier.provenance.corpus == run.provenance.corpus and is_same_target(earlier, run)
