import random
from itertools import combinations
from statistics import fmean

import pytest

from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.rechecks import rechecks
from evaldesk.comparison.renewal import left_without_numbers, next_cases
from evaldesk.records.scorecards import Scorecard, count
from evaldesk.records.scorers import TARGET, read_id
from evaldesk.stats.means import shift_of
from evaldesk.suite.policy import Policy
from support.simulation import SCORERS, approved_after, graded, result, sample_suite, settle, verdict_on

A, B = read_id("check:a@1"), read_id("check:b@1")


def gate(before, after, depth=10, **policy):
    rng = random.Random(0)
    return settle(rng, sample_suite(rng, before, depth), after, policy=Policy(**policy))


def codes(verdict):
    return [reason.code for reason in verdict.reasons]


def calls(candidate):
    return [len(case.scorecards) for case in candidate.values()]


@pytest.mark.parametrize("agent", [[1] * 3, [1] * 40 + [0] * 10, [graded(4, 0)] * 20, [{A: 1, B: 0}] * 20])
def test_an_unchanged_deterministic_agent_costs_one_call_a_case(agent):
    verdict, _, candidate = gate(agent, agent)
    assert (codes(verdict), set(calls(candidate))) == ([], {1})


def test_cases_that_share_one_rate_seldom_raise_a_false_alarm():
    rng, agent = random.Random(0), [0.5] * 30
    assert sum(not settle(rng, sample_suite(rng, agent, 10), agent)[0].passed for _ in range(100)) <= 5


def test_a_scorer_that_breaks_where_another_always_failed_is_a_regression():
    rest = [{A: 1, B: 1}] * 19
    verdict, comparison, _ = gate([{A: 0, B: 1}, *rest], [{A: 0, B: 0}, *rest])
    assert (codes(verdict), comparison.by_id["0"].move.causes) == (["regressed"], {B})


def test_a_crash_where_the_case_always_failed_is_a_regression():
    verdict, _, _ = gate([0, 1, 1], [lambda rng, purpose: Scorecard(purpose, frozenset({TARGET})), 1, 1])
    assert codes(verdict) == ["regressed"]


@pytest.mark.parametrize(("fallen", "cases"), [(1, "regressed"), (20, "confirmed_regressions")])
def test_a_mean_that_falls_holds_although_every_sample_passes(fallen, cases):
    verdict, comparison, _ = gate([graded(5, 0)] * 20, [graded(4, 0)] * fallen + [graded(5, 0)] * (20 - fallen))
    (score,) = comparison.scores
    assert (verdict.outcome, codes(verdict)) == ("hold", ["score_dropped", cases])
    assert (score.baseline.mean, score.candidate.mean, score.candidate.pass_rate) == (5, 5 - fallen / 20, 1)


@pytest.mark.parametrize(("before", "after", "bar"), [(4, 1, 5), (5, 4, 3), (2, 1, 3)])
@pytest.mark.parametrize("critical", [False, True])
def test_a_case_whose_grade_falls_on_one_side_of_the_bar_regresses_among_noisy_ones(before, after, bar, critical):
    rng, others = random.Random(0), [graded(3.5, 1, bar)] * 49
    baseline = sample_suite(rng, [graded(before, 0, bar), *others], 10)
    baseline["0"] = baseline["0"]._replace(critical=critical)
    verdict, comparison, _ = settle(rng, baseline, [graded(after, 0, bar), *others])
    move = comparison.by_id["0"].move
    assert verdict.outcome == ("block" if critical else "review")
    assert (move.state, move.confirmed, move.culprits) == ("regressed", True, [f"correct {before}.00 to {after}.00"])


def scores_from(*numbers):
    return lambda rng, purpose: graded(rng.choice(numbers), 0)(rng, purpose)


def with_scores(case, *numbers):
    return case._replace(scorecards=tuple(graded(each, 0)(random.Random(), "planned") for each in numbers))


@pytest.mark.parametrize(("worst", "critical"), [(3, False), (3, True), (5, True)])
def test_a_case_that_sinks_to_its_worst_grade_for_good_regresses(worst, critical):
    rng, others = random.Random(0), [scores_from(4, 5)] * 19
    baseline = sample_suite(rng, [graded(5), *others], 10)
    baseline["0"] = with_scores(baseline["0"], *[3] * worst, *[5] * (10 - worst))._replace(critical=critical)
    assert settle(rng, baseline, [graded(3, 0), *others])[1].by_id["0"].move.state == "regressed"


@pytest.mark.parametrize("seed", range(8))
def test_a_gain_that_overlaps_the_earlier_grades_is_approved(seed):
    rng, others = random.Random(seed), [scores_from(4, 5)] * 19
    baseline = sample_suite(rng, [graded(3), *others], 10)
    baseline["0"] = with_scores(baseline["0"], *[3] * 7, *[4] * 3)
    _, comparison, candidate = settle(rng, baseline, [scores_from(4, 5), *others])
    approved = approved_after(comparison, baseline, candidate)["0"]
    assert min(number for each in approved.scorecards for _, number in each.values) == 4


def test_a_gain_on_one_scorer_hides_no_slide_on_another():
    def agent(a, b):
        return lambda rng, purpose: Scorecard(purpose, values=frozenset({(A, a), (B, b)}))

    def cases(a, b):
        found = sample_suite(random.Random(0), [agent(a, b)] * 20, 10)
        return {id: case._replace(scorers=frozenset({A, B})) for id, case in found.items()}

    (reason,) = verdict_on(cases(3, 1), cases(5, 0.91)).reasons[:1]
    assert reason.finding == "The mean score of b dropped from 1.00 to 0.91, beyond noise."


@pytest.mark.parametrize("after", [result("0", "1" * 20 + "0" * 7), with_scores(result("0", ""), *[5] * 15, *[3] * 12)])
def test_a_steady_critical_case_that_turns_unreliable_blocks(after):
    baseline = sample_suite(random.Random(0), [graded(5, 0), *[scores_from(4, 5)] * 19], 10, groups=1)
    baseline["0"] = baseline["0"]._replace(critical=True)
    assert verdict_on(baseline, baseline | {"0": after._replace(group="g0")}).outcome == "block"


def test_a_steady_fall_from_a_thin_baseline_needs_a_review():
    rng, others = random.Random(0), [scores_from(5)] * 19
    baseline = sample_suite(rng, [graded(5, 0), *others], 10)
    baseline["0"] = with_scores(baseline["0"], 5)
    assert settle(rng, baseline, [graded(4, 0), *others])[1].by_id["0"].move.state == "regressed"


def test_the_pass_rate_of_a_suite_that_dropped_is_not_biased():
    rates = [settle(random.Random(n), sample_suite(random.Random(0), [1] * 20, 10), [0.75] * 20)[1] for n in range(20)]
    assert fmean(each.total.candidate_rate for each in rates) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("in_numbers", [False, True])
def test_the_fix_of_a_flaky_case_is_approved_and_its_revert_caught(in_numbers):
    rng, good, bad = random.Random(0), *((scores_from(5), scores_from(3)) if in_numbers else (1, 0))
    baseline = sample_suite(rng, [good] * 12, 10)
    flaky = with_scores(baseline["0"], *[3, 5] * 5) if in_numbers else result("0", "10" * 5, "g0")
    baseline["0"] = flaky
    _, comparison, candidate = settle(rng, baseline, [good] * 12, edited=True)
    approved = approved_after(comparison, baseline, candidate)
    assert (comparison.by_id["0"].move.state, approved["0"].depth) == ("fixed", 27)
    assert not settle(rng, approved, [bad, *[good] * 11], edited=True)[0].passed


def test_a_flaky_case_that_never_passes_after_an_edit_regresses():
    baseline = sample_suite(rng := random.Random(0), [1] * 12, 10) | {"0": result("0", "10" * 5, "g0")}
    assert settle(rng, baseline, [0, *[1] * 11], edited=True)[1].by_id["0"].move.state == "regressed"


@pytest.mark.parametrize(("hard", "cases"), [(15, 30), (8, 20), (10, 200)])
def test_hard_cases_that_all_stop_passing_hold_the_run(hard, cases):
    baseline = sample_suite(rng := random.Random(0), [1] * cases, 10, groups=1)
    baseline |= {str(n): result(str(n), "1110000000", "g0") for n in range(hard)}
    verdict, _, _ = settle(rng, baseline, [0] * hard + [1] * (cases - hard), groups=1, edited=True)
    assert (verdict.outcome, len(verdict.reasons[0].cases)) == ("hold", hard)


def test_a_suite_that_slid_is_sampled_deeply_again_if_the_agent_is_the_same():
    rng = random.Random(0)
    verdict, slid, _ = settle(rng, sample_suite(rng, [1] * 20, 10), [0.75] * 20)
    looks = [[want for want in rechecks(verdict, slid, same) if want.purpose == "look"] for same in (True, False)]
    assert [{want.case_id for want in wants} for wants in looks] == [set(slid.by_id), set()]


def test_a_renamed_case_whose_grade_fell_needs_a_decision():
    old = sample_suite(random.Random(0), [graded(5, 0)], 10)["0"]
    new = with_scores(old, *[3] * 10)._replace(id="renamed")
    assert [each.id for each in compare_cases({"0": old}, {"renamed": new}).renamed_and_regressed] == ["renamed"]


def test_a_critical_case_whose_grade_falls_far_blocks_against_a_thin_baseline():
    rng, others = random.Random(0), [graded(4.5, 0.3, 1)] * 19
    baseline = sample_suite(rng, [graded(4, 0, 1), *others], 1)
    baseline["0"] = baseline["0"]._replace(critical=True)
    assert settle(rng, baseline, [graded(2, 0, 1), *others])[0].outcome == "block"


def test_a_gain_in_one_group_hides_no_slide_in_another():
    before, after = ([graded(3.5 + moved * (-1, 1)[n % 2], bar=1) for n in range(60)] for moved in (0, 0.8))
    verdict, _, _ = gate(before, after)
    findings = [reason.finding for reason in verdict.reasons if reason.code == "score_dropped"]
    assert verdict.outcome == "hold"
    assert any(each.startswith('The mean score of correct in the group "g0" dropped from 3.') for each in findings)


def test_a_gain_in_the_grade_of_one_case_is_protected():
    rng, others = random.Random(0), [graded(3.5, 1, 1)] * 49
    baseline = sample_suite(rng, [graded(2, 0, 1), *others], 10)
    _, comparison, candidate = settle(rng, baseline, [graded(4, 0, 1), *others])
    approved = approved_after(comparison, baseline, candidate)
    assert settle(rng, approved, [graded(2, 0, 1), *others])[1].by_id["0"].move.state == "regressed"


def test_a_shift_has_the_moments_of_every_way_to_deal_the_samples():
    both = [5, 5, 5, 4, 2, 5, 1]
    deals = [fmean(after) - (sum(both) - sum(after)) / 5 for after in combinations(both, 2)]
    moments = [fmean(each**power for each in deals) for power in (2, 3)]
    assert shift_of(both[:5], both[5:])[1:] == pytest.approx(moments)


def test_each_case_is_named_once():
    rng = random.Random(0)
    baseline = sample_suite(rng, [1] * 20, 10)
    baseline["0"] = baseline["0"]._replace(critical=True)
    verdict, _, _ = settle(rng, baseline, [0] * 4 + [1] * 16)
    assert sorted(id for reason in verdict.reasons for id in reason.cases) == ["0", "1", "2", "3"]
    assert verdict.sentence == "This run must not ship: a critical case regressed."


@pytest.mark.parametrize("case", [{A: 0, B: 1}, 0])
def test_a_critical_case_that_always_fails_is_still_cleared_of_any_other_break(case):
    rng, agent = random.Random(0), [case, *[{A: 1, B: 1} if case else 1] * 19]
    baseline = sample_suite(rng, agent, 10)
    baseline["0"] = baseline["0"]._replace(critical=True)
    verdict, _, candidate = settle(rng, baseline, agent)
    assert (codes(verdict), calls(candidate)[:2]) == ([], [9, 1])


def test_a_critical_case_is_sampled_until_it_is_clear():
    rng = random.Random(0)
    baseline = sample_suite(rng, [1] * 20, 10)
    baseline["0"] = baseline["0"]._replace(critical=True)
    verdict, _, candidate = settle(rng, baseline, [1] * 20)
    assert (verdict.passed, calls(candidate)[:2]) == (True, [9, 1])


def test_a_large_fall_that_is_still_there_when_the_samples_run_out_needs_a_review():
    rng, others = random.Random(0), [n / 49 for n in range(1, 50)]
    baseline = sample_suite(rng, [0, *others], 10) | {"0": result("0", "1" * 8 + "00", "g0")}
    candidate = baseline | {"0": result("0", "1" * 4 + "0" * 23, "g0")}
    assert [(reason.code, reason.cases) for reason in verdict_on(baseline, candidate).reasons] == [
        ("regressed", ("0",))
    ]


def test_max_drop_samples_until_it_is_ruled_out_or_shown():
    assert gate([1] * 50, [1] * 50)[0].drop_not_ruled_out == pytest.approx(1.96**2 / 50, abs=1e-4)
    verdict, _, candidate = gate([1] * 50, [1] * 50, max_drop=0.03)
    assert (verdict.passed, set(calls(candidate))) == (True, {3})
    assert verdict.drop_not_ruled_out < 0.03
    assert "max_drop" in codes(gate([1] * 50, [0.6] * 50, max_drop=0.03)[0])


def test_max_drop_says_what_a_noisy_suite_would_need():
    verdict, _, _ = gate([0.5] * 20, [0.5] * 20, max_drop=0.005)
    assert (verdict.outcome, codes(verdict)) == ("review", ["max_drop_unknown"])
    assert "samples a case on each side" in verdict.reasons[0].message


def test_the_gate_draws_what_an_approval_of_new_and_fixed_cases_needs():
    assert calls(gate([1, 1, 0], [1, 1, 1, 1])[2]) == [1, 1, 10, 10]
    assert calls(settle(random.Random(0), {}, [1, 0], policy=Policy(depth=3))[2]) == [3, 3]


@pytest.mark.parametrize("passes", range(4))
def test_the_fix_of_a_case_that_sometimes_passed_is_protected(passes):
    rng = random.Random(0)
    others = [n / 49 for n in range(1, 50)]
    baseline = sample_suite(rng, [0, *others], 10) | {"0": result("0", ("1" * passes).ljust(10, "0"), "g0")}
    _, comparison, candidate = settle(rng, baseline, [1, *others])
    approved = approved_after(comparison, baseline, candidate)
    assert count(*approved["0"].scored)[:2] == (10, 0)
    assert settle(rng, approved, [0, *others])[1].by_id["0"].move.state == "regressed"


@pytest.mark.parametrize(("worse", "better"), [(0.6, 1), (graded(4, 0), graded(5, 0))])
def test_an_approved_gain_is_protected(worse, better):
    rng = random.Random(0)
    baseline = sample_suite(rng, [worse] * 50, 10)
    _, comparison, candidate = settle(rng, baseline, [better] * 50)
    approved = approved_after(comparison, baseline, candidate)
    assert min(calls(approved)) == 10
    assert settle(rng, approved, [worse] * 50)[0].outcome == "hold"


def test_a_new_scorer_thins_no_other():
    rng = random.Random(0)
    baseline, candidate = sample_suite(rng, [{A: 1}] * 10, 10), sample_suite(rng, [{A: 1, B: 0}] * 10, 1)
    approved = next_cases(compare_cases(baseline, candidate), baseline, candidate)
    assert [count(approved["0"].scorecards, frozenset({id}))[:2] for id in (A, B)] == [(11, 0), (0, 1)]
    assert codes(settle(rng, approved, [{A: 1, B: 0}] * 10)[0]) == ["thin_baseline"]
    assert not settle(rng, approved, [{A: 0.5, B: 0}] * 10)[0].passed


def test_a_shallow_run_names_the_cases_that_it_would_leave_without_numbers():
    rng = random.Random(0)
    baseline = sample_suite(rng, [1] * 2, 10)
    shallow, deep = (compare_cases(baseline, sample_suite(rng, [graded(4, 0)] * 2, samples)) for samples in (1, 10))
    assert (left_without_numbers(shallow), left_without_numbers(deep)) == (["0", "1"], [])


def test_a_baseline_without_numbers_passes_and_says_so_until_it_has_them():
    rng = random.Random(0)
    baseline, candidate = sample_suite(rng, [1] * 5, 10), sample_suite(rng, [graded(4, 0)] * 5, 10)
    verdict = verdict_on(baseline, candidate)
    assert (verdict.passed, codes(verdict)) == (True, ["means_unknown"])
    assert next_cases(compare_cases(baseline, candidate), baseline, candidate) == candidate


@pytest.mark.parametrize(
    ("cases", "passes", "state"), [(55, 8, "regressed"), (1100, 8, "flaky"), (1100, 3, "regressed")]
)
def test_a_fall_that_outlasts_the_samples_is_weighed_against_how_many_cases_might_show_one(cases, passes, state):
    baseline = {str(n): result(str(n), ("1" * (n % 11)).ljust(10, "0")) for n in range(cases)}
    candidate = baseline | {"9": result("9", ("1" * passes).ljust(27, "0"))}
    assert compare_cases(baseline, candidate).by_id["9"].move.state == state


@pytest.mark.parametrize(("others", "state"), [(1, "flaky"), (2, "regressed")])
def test_a_case_takes_less_to_be_named_beside_two_that_broke(others, state):
    baseline = {str(n): result(str(n), ("1" * (n % 11)).ljust(10, "0")) for n in range(55)}
    broken = {id: result(id, "0" * 27) for id in ("10", "21")[:others]}
    candidate = baseline | broken | {"7": result("7", "1111".ljust(27, "0"))}
    assert compare_cases(baseline, candidate).by_id["7"].move.state == state


def test_a_fall_that_only_the_baselines_depth_hides_is_named():
    baseline = {str(n): result(str(n), "1" * 10) for n in range(4)}
    (remark,) = verdict_on(baseline, baseline | {"0": result("0", "1" * 81 + "0" * 19)}).reasons
    assert (remark.code, remark.cases) == ("thin_baseline", ("0",))


def crashing_or_failing(rng, purpose):
    return Scorecard(purpose, frozenset({TARGET}) if rng.random() < 0.3 else SCORERS)


def test_more_crashes_in_cases_that_always_failed_stop_the_gate():
    verdict, _, _ = gate([0] * 30, [crashing_or_failing] * 30)
    assert verdict.reasons[0].finding == "More samples end in a crash, a time-out or no answer, beyond noise."
    assert verdict.outcome == "hold"


@pytest.mark.parametrize("names", [3, 30])
def test_a_slide_in_checks_that_only_some_cases_have_shows_beside_one_that_always_failed(names):
    def suite(chance):
        return [{A: 0, read_id(f"check:own{n % names}@1"): chance} for n in range(30)]

    verdict, _, _ = gate(suite(1), suite(0.85))
    assert any("only some cases have dropped" in reason.finding for reason in verdict.reasons)
    assert verdict.outcome == "hold"
    assert gate(suite(0.9), suite(0.9))[0].passed
