"""What an edit of the target does to cases that a single sample says little about."""

import random
from itertools import cycle

import pytest

from evaldesk.records.scorecards import count
from support.simulation import SCORECARDS, approved_after, graded, result, sample_suite, settle

STEADY = [1] * 20


def in_turn(passes):
    verdicts = cycle(passes)
    return lambda rng, purpose: SCORECARDS[purpose][int(next(verdicts))]


def codes(verdict):
    return [reason.code for reason in verdict.reasons if reason.outcome != "pass"]


@pytest.mark.parametrize(("after", "found"), [("01010", ["flaky_dropped"]), ("1101101101", [])])
def test_hard_cases_that_all_get_somewhat_worse_hold_the_run(after, found):
    rng = random.Random(0)
    baseline = sample_suite(rng, [in_turn("1101101101") for _ in range(10)] + STEADY, 10, groups=1)
    verdict, _, _ = settle(rng, baseline, [in_turn(after) for _ in range(10)] + STEADY, groups=1, edited=True)
    assert codes(verdict) == found


@pytest.mark.parametrize("fixed", ["1101101101", "0111011101"])
def test_a_partial_fix_is_approved_and_its_revert_caught(fixed):
    rng = random.Random(0)
    baseline = sample_suite(rng, [0, *STEADY], 10) | {"0": result("0", "1000000000", "g0")}
    _, comparison, candidate = settle(rng, baseline, [in_turn(fixed), *STEADY], edited=True)
    approved = approved_after(comparison, baseline, candidate)
    assert count(*approved["0"].scored).rate >= 0.65
    assert codes(settle(rng, approved, [in_turn("0000000001"), *STEADY], edited=True)[0]) == ["regressed"]


@pytest.mark.parametrize("fixed", ["01", "0011", "0001110011"])
def test_a_fix_that_works_half_the_time_is_found_though_it_begins_badly(fixed):
    rng = random.Random(0)
    baseline = sample_suite(rng, [0, *STEADY], 10)
    _, comparison, candidate = settle(rng, baseline, [in_turn(fixed), *STEADY], edited=True)
    approved = approved_after(comparison, baseline, candidate, edited=True)
    assert count(*approved["0"].scored).rate >= 0.45
    assert codes(settle(rng, approved, [0, *STEADY], edited=True)[0]) == ["regressed"]


@pytest.mark.parametrize("fixed", ["54", "5445555455"])
def test_a_number_that_is_often_higher_than_ever_is_approved_and_its_revert_caught(fixed):
    rng, numbers = random.Random(0), cycle(fixed)
    others, four = [graded(4, 0.7, bar=1)] * 20, graded(4, 0)
    baseline = sample_suite(rng, [four, *others], 10)
    better = [lambda rng, purpose: graded(int(next(numbers)), 0)(rng, purpose), *others]
    _, comparison, candidate = settle(rng, baseline, better, edited=True)
    approved = approved_after(comparison, baseline, candidate, edited=True)
    assert settle(rng, approved, [four, *others], edited=True)[1].by_id["0"].move.state == "regressed"


@pytest.mark.parametrize("depth", [1, 3, 10])
@pytest.mark.parametrize("step", [1, 0.05])
def test_a_steady_number_that_steps_counts_among_noisy_ones(depth, step):
    rng, noisy = random.Random(0), [graded(4, 1, bar=1)] * 3
    low, high = ([graded(number, 0, digits=2), *noisy] for number in (5 - step, 5))
    baseline = sample_suite(rng, low, depth)
    _, comparison, candidate = settle(rng, baseline, high, edited=True)
    assert comparison.by_id["0"].move.state == "fixed"
    for approved in approved_after(comparison, baseline, candidate), sample_suite(rng, high, depth):
        assert settle(rng, approved, low, edited=True)[1].by_id["0"].move.state == "regressed"


def test_a_lone_case_that_passed_half_the_time_and_now_never_does_regresses_in_a_steady_suite():
    rng, steady = random.Random(0), [1] * 40
    baseline = sample_suite(rng, [in_turn("10"), *steady], 10)
    assert codes(settle(rng, baseline, [0, *steady], edited=True)[0]) == ["regressed"]
