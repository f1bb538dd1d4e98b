"""The real gate and approval code, on an agent that is only a pass probability for each case."""

from evaldesk.comparison.gate import decide
from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.renewal import next_cases
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.sampling import next_samples
from evaldesk.records.baselines import Baseline
from evaldesk.records.runs import Run
from evaldesk.records.scorecards import CaseResult, Scorecard
from evaldesk.records.scorers import read_id
from evaldesk.suite.policy import Policy

SCORERS = frozenset({read_id("check:correct@1")})
SCORECARDS = {
    purpose: (Scorecard(purpose, SCORERS), Scorecard(purpose))  # indexed by whether the sample passed
    for purpose in ("planned", "look", "confirm", "deepen")
}


def result(id, passes, group="default"):
    """`passes` is a text such as "110": one planned sample for each digit."""
    return CaseResult(
        id, group, "input", False, SCORERS, tuple(SCORECARDS["planned"][int(each)] for each in passes), "run"
    )


def draw(rng, chance, samples, purpose="planned"):
    # Their order tells nothing, and cases that scored alike are compared only once.
    return tuple(SCORECARDS[purpose][passed] for passed in sorted(rng.random() < chance for _ in range(samples)))


def sample_suite(rng, chances, samples, groups=4):
    return {
        str(n): result(str(n), "", f"g{n % groups}")._replace(scorecards=draw(rng, chance, samples))
        for n, chance in enumerate(chances)
    }


def verdict_on(baseline, candidate, policy=None, comparison=None, **facts):
    approved = Baseline(suite="s", run="b", run_name="b", approved_by="", approved_at="", reason="", cases=baseline)
    approved.gate = (policy := policy or Policy()).written()
    run = facts.pop("run", None) or Run("s", status="complete")
    approved.guards = run.guards
    comparison = comparison or compare_cases(baseline, candidate)
    return decide(Facts(run=run, comparison=comparison, baseline=approved, policy=policy, **facts))


def settle(rng, baseline, chances, groups=4, policy=None):
    """One sample a case, then whatever the gate asks for. Gives the verdict, the comparison and the samples."""
    policy, candidate = policy or Policy(), sample_suite(rng, chances, 1, groups)
    while wants := next_samples(comparison := compare_cases(baseline, candidate), policy):
        for id, purpose, samples in wants:
            candidate[id] = candidate[id]._replace(
                scorecards=candidate[id].scorecards + draw(rng, chances[int(id)], samples, purpose)
            )
    return verdict_on(baseline, candidate, policy, comparison), comparison, candidate


def approved_after(comparison, baseline, candidate):
    """The counts that baseline.json would hold, where a sample's purpose is not kept."""
    return {
        id: case._replace(scorecards=tuple(scorecard._replace(purpose="planned") for scorecard in case.scorecards))
        for id, case in next_cases(comparison, baseline, candidate).items()
    }
