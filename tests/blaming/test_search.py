import pytest

from evaldesk.blaming.search import MOST_SAMPLES, PartSearch
from evaldesk.records.scorecards import Count
from support.blaming import SCENARIOS, measure

SEEDS = range(200)


def search(verdict, parts=8):
    calls = []

    def draw(mixture, cases):
        calls.append(mixture)
        return verdict(mixture) and dict.fromkeys(cases, verdict(mixture))

    return PartSearch(parts, {"case": (Count(10, 0), Count(0, 9))}, draw).run()["case"], calls


def test_one_part_of_sixteen_is_found_within_thirty_calls():
    right, _, calls = measure(SCENARIOS["one part of 16"], SEEDS)
    assert right >= 0.95
    assert calls <= 30


@pytest.mark.parametrize("name", ["two that break only together", "either of two", "three cases, a part each"])
def test_several_parts_are_found(name):
    assert measure(SCENARIOS[name], SEEDS)[0] >= 0.9


def test_a_version_that_became_flaky_seldom_gets_a_part_blamed():
    assert measure(SCENARIOS["none: the approved version fell to 50%"], SEEDS)[1] <= 0.05


def test_the_approved_version_comes_first_and_can_end_it():
    answer, calls = search(lambda mixture: "fail")
    assert (answer.ending, set(calls)) == ("outside", {frozenset()})


def test_parts_that_start_only_together_are_not_blamed_for_another():
    answer, _ = search(lambda mixture: None if len(mixture & {0, 7}) == 1 else "fail" if 3 in mixture else "pass")
    assert [guilt.parts for guilt in answer.guilts] == [{3}]


@pytest.mark.parametrize(
    ("verdict", "ending"),
    [
        (lambda mixture: "pass", "not_repeated"),
        (lambda mixture: "error", "approved_unusable"),
        (lambda mixture: None, "approved_unusable"),
        (lambda mixture: None if mixture else "pass", "changed_unusable"),
    ],
)
def test_it_says_why_it_cannot_tell(verdict, ending):
    answer, calls = search(verdict)
    assert (answer.ending, answer.guilts) == (ending, [])
    assert len(calls) < MOST_SAMPLES / 10
