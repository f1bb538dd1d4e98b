import random

import pytest

from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.renewal import unconfirmed_gains
from evaldesk.records.runs import Run, Summary
from evaldesk.records.scorecards import Scorecard
from evaldesk.records.scorers import read_id
from evaldesk.suite.policy import Policy
from support.simulation import SCORERS, approved_after, result, sample_suite, settle, verdict_on

DEEP = "1" * 10


def cases(*passes, group="default", prefix="c"):
    return {f"{prefix}{n}": result(f"{prefix}{n}", each, group) for n, each in enumerate(passes)}


def codes(verdict):
    return [reason.code for reason in verdict.reasons if reason.outcome != "pass"]


@pytest.mark.parametrize(
    ("before", "after", "state", "confirmed"),
    [
        (DEEP, "1", "unchanged", False),
        ("0", "000", "unchanged", False),
        (DEEP, "0", "regressed", False),
        (DEEP, "0" * 10, "regressed", True),
        ("1" * 50, "1" * 35 + "0" * 15, "regressed", True),
        ("111", "1", "unchanged", False),
        ("1111111000", "1", "flaky", False),
        (DEEP, "1110", "flaky", False),
        ("0" * 10, "1", "fixed", False),
        ("0" * 10, DEEP, "fixed", True),
    ],
)
def test_states(before, after, state, confirmed):
    move = compare_cases(cases(before), cases(after)).by_id["c0"].move
    assert (move.state, move.confirmed) == (state, confirmed)


def test_cases_pair_by_id_in_any_order():
    before, after = cases("1", "0", "1"), dict(reversed(cases("1", "0", "1", "1").items()))
    del after["c0"]
    after["c2"] = after["c2"]._replace(fingerprint="another input")
    states = {change.id: change.move.state for change in compare_cases(before, after).changes}
    assert states == {"c0": "removed", "c1": "unchanged", "c2": "edited", "c3": "new"}


def test_an_edited_rubric_hides_no_regression_in_a_check():
    before = {id: case._replace(scorers=SCORERS | {read_id("rubric:r@1")}) for id, case in cases("1", "1").items()}
    after = {id: case._replace(scorers=SCORERS | {read_id("rubric:r@2")}) for id, case in cases("0", "1").items()}
    assert [change.move.state for change in compare_cases(before, after).changes] == ["regressed", "edited"]


def test_errors_are_never_green_whatever_is_excused():
    before, after = cases(*"1111110000"), cases(*"0111110000")
    for id in ("c6", "c7", "c8", "c9"):
        after[id] = after[id]._replace(scorecards=(Scorecard("planned", errored=SCORERS),))
    verdict = verdict_on(before, after)
    assert codes(verdict) == ["errors", "regressed"]
    assert "6 of 10 cases scored" in verdict.reasons[0].message
    assert [verdict.exit_code(fail_on) for fail_on in ("review", "hold", "block")] == [5, 5, 5]


def test_a_failure_does_not_hide_an_error_on_the_same_sample():
    scorers = SCORERS | {read_id("rubric:safe@1")}
    before = {"c0": result("c0", "0")._replace(scorers=scorers)}
    after = {
        "c0": before["c0"]._replace(scorecards=(Scorecard("planned", SCORERS, frozenset({read_id("rubric:safe@1")})),))
    }
    assert verdict_on(before, after).outcome == "undecided"


def test_a_group_that_drops_holds_although_the_total_rose():
    before, after = {}, {}
    for n in range(18):
        before |= cases(*("1" * 25 if n == 0 else "1" * 20 + "0" * 5), group=f"g{n}", prefix=f"g{n}-")
        after |= cases(*("0" * 10 + "1" * 15 if n == 0 else "1" * 25), group=f"g{n}", prefix=f"g{n}-")
    comparison, verdict = compare_cases(before, after), verdict_on(before, after)
    assert comparison.total.candidate_rate > comparison.total.baseline_rate
    assert (verdict.outcome, codes(verdict)) == ("hold", ["group_dropped", "regressed"])
    assert [verdict.exit_code(fail_on) for fail_on in ("review", "hold", "block")] == [4, 4, 0]


@pytest.mark.parametrize(("broken", "outcome"), [(0, "pass"), (1, "review"), (2, "review"), (3, "hold")])
def test_three_confirmed_regressions_hold(broken, outcome):
    rng = random.Random(0)
    verdict, comparison, _ = settle(rng, sample_suite(rng, [1] * 20, 10), [0] * broken + [1] * (20 - broken))
    assert verdict.outcome == outcome
    assert len(comparison.where(lambda move: move.confirmed)) == broken


def test_a_steady_agent_costs_one_call_a_case_and_a_lone_failure_eight_more():
    class FailsOnce:
        draws = iter([1.0])

        def random(self):
            return next(self.draws, 0.0)

    baseline = sample_suite(random.Random(0), [1] * 30 + [0.8] * 20, 10)
    verdict, comparison, candidate = settle(FailsOnce(), baseline, [0.5] * 50)
    assert verdict.passed
    assert comparison.by_id["0"].move.state == "flaky"
    assert sum(len(case.scorecards) for case in candidate.values()) == 58
    assert comparison.total.candidate_rate == pytest.approx(49 / 50)


def test_a_break_is_caught_against_a_baseline_of_one_sample():
    rng = random.Random(0)
    verdict, comparison, _ = settle(rng, sample_suite(rng, [1] * 20, 1), [0] + [1] * 19)
    assert verdict.outcome == "review"
    assert comparison.by_id["0"].move.suspect
    assert verdict.reasons[-1].code == "thin_baseline"
    assert "passed by luck" in verdict.reasons[-1].finding


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"min_pass_rate": 0.75}, []),
        ({"min_pass_rate": 0}, []),
        ({"min_pass_rate": 0.76}, ["floor"]),
        ({"groups": {"default": {"min_pass_rate": 0.8}}}, ["floor"]),
        ({"rule": "strict"}, ["strict"]),
    ],
)
def test_floors_and_the_strict_rule(policy, expected):
    before = cases("1", "1", "1", "1000")
    assert codes(verdict_on(before, cases(*"1110"), Policy(**policy))) == expected


def test_a_rate_just_under_a_floor_is_sampled_again():
    rng = random.Random(0)
    agent = [1] * 17 + [0] * 3
    verdict, comparison, _ = settle(rng, sample_suite(rng, agent, 10), agent, policy=Policy(min_pass_rate=0.9))
    assert (verdict.outcome, comparison.total.looks) == ("block", 3)


def test_an_invariant_blocks_even_where_the_baseline_failed_too():
    run = Run("s", status="complete", guards=SCORERS)
    assert codes(verdict_on(cases("0"), cases("0"), run=run)) == ["invariant"]


def test_taking_the_critical_flag_off_hides_nothing():
    before = {"c0": result("c0", "1")._replace(critical=True)}
    assert verdict_on(before, cases("0")).outcome == "block"


@pytest.mark.parametrize(
    ("facts", "code", "exit_code"),
    [
        ({"run": Run("s", status="interrupted")}, "incomplete", 5),
        ({"run": Run("s", status="complete", only="x")}, "filtered", 5),
        ({"run": Run("s", status="complete", judged=False)}, "unjudged", 5),
        ({"run": Run("s", status="complete", kind="production")}, "production", 5),
        ({"stale": ["prompt.md"]}, "stale", 5),
        ({"rejected": ["c0"]}, "rejected", 1),
        ({"suite_changes": ["1 case removed"]}, "suite_changed", 3),
        (
            {"policy": Policy(max_cost_growth=0.1), "run": Run("s", status="complete", summary=Summary())},
            "cost_unknown",
            3,
        ),
    ],
)
def test_other_reasons(facts, code, exit_code):
    verdict = verdict_on(cases("1"), cases("1"), **facts)
    assert (codes(verdict), verdict.exit_code()) == ([code], exit_code)


@pytest.mark.parametrize("seed", range(12))
def test_turning_a_pass_into_a_failure_or_an_error_never_makes_the_gate_green(seed):
    rng = random.Random(seed)
    checked = 0
    while checked < 150:
        before = [rng.choice([1, 1, 0.9, 0.6, 0.1]) for _ in range(rng.choice([3, 8, 20]))]
        after = [chance * rng.choice([1, 1, 0.8, 0.4]) for chance in before]
        policy = Policy(min_pass_rate=rng.choice([None, 0.5]), rule=rng.choice(["significant"] * 3 + ["strict"]))
        baseline = sample_suite(rng, before, rng.choice([1, 3, 10]))
        settled = settle(rng, baseline, after, policy=policy)[2]
        candidate = rng.choice([settled, sample_suite(rng, after, rng.choice([1, 4]))])
        if verdict_on(baseline, candidate, policy).passed:
            continue
        for id, case in candidate.items():
            for index in {case.scorecards.index(scorecard) for scorecard in case.scorecards if not scorecard.failed}:
                spoilt = case.scorecards[index]._replace(**{rng.choice(["failed", "failed", "errored"]): SCORERS})
                scorecards = (*case.scorecards[:index], spoilt, *case.scorecards[index + 1 :])
                assert not verdict_on(baseline, candidate | {id: case._replace(scorecards=scorecards)}, policy).passed
                checked += 1


def test_approval_keeps_deep_counts_except_where_a_move_is_accepted():
    before = cases(DEEP, "1111111100", "0" * 10, DEEP, "1")
    after = cases("1", "1", "1", "0", "11111")
    kept = approved_after(compare_cases(before, after), before, after)
    assert [len(case.scorecards) for case in kept.values()] == [10, 10, 10, 1, 5]


def test_after_an_accepted_drop_the_same_agent_passes():
    rng = random.Random(3)
    baseline, agent = sample_suite(rng, [1] * 50, 10), [0.8] * 50
    verdict, comparison, candidate = settle(rng, baseline, agent)
    assert verdict.outcome == "hold"
    assert settle(rng, approved_after(comparison, baseline, candidate), agent)[0].passed


def test_a_fix_that_the_baseline_leaves_out_counts_as_thin_until_it_is_sampled_more():
    before = cases("0" * 10, DEEP)
    for after, thin in ((cases("1", "1"), ["c0"]), (cases(DEEP, "1"), [])):
        comparison = compare_cases(before, after)
        assert unconfirmed_gains(comparison) == thin
