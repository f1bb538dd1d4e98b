"""Simulated changes for blame's search. A case passes at one rate until a guilty set of parts is applied."""

import random
from typing import NamedTuple

from evaldesk.blaming.search import PartSearch
from evaldesk.records.scorecards import Count


class Scenario(NamedTuple):
    sets: tuple = ((1,),)
    """For each case, the size of each set of parts that breaks it."""
    parts: int = 16
    sound: float = 0.95
    broken: float = 0.10
    samples: tuple = (10, 9)
    """In the baseline and in the run."""
    moved: float | None = None
    """The rate now, whatever is applied."""
    tied: bool = False
    """Two innocent parts start only together."""


SCENARIOS = {
    "one part of 16": Scenario(),
    "one of 16, from one sample a side": Scenario(samples=(1, 1)),
    "one of 128": Scenario(parts=128),
    "one of 16, beside two that start only together": Scenario(tied=True),
    "two that break only together": Scenario(((2,),)),
    "either of two": Scenario(((1, 1),)),
    "three cases, a part each": Scenario(((1,), (1,), (1,))),
    "one of 16, from 95% to 50%": Scenario(broken=0.5),
    "none: the approved version fell to 10%": Scenario(moved=0.1),
    "none: the approved version fell to 50%": Scenario(moved=0.5),
}


def trial(scenario, seed):
    """How it came out (right, wrong or untold), and the calls that it took."""
    rng, calls = random.Random(seed), 0
    unused = rng.sample(range(scenario.parts), scenario.parts)
    truth = {
        f"c{n}": {frozenset(unused.pop() for _ in range(size)) for size in sizes}
        for n, sizes in enumerate(scenario.sets)
    }
    tied = {unused.pop(), unused.pop()} if scenario.tied else set()

    def counts():
        """As for any regressed case, the rate was seen to fall."""
        while True:
            rates = zip((scenario.sound, scenario.broken), scenario.samples, strict=True)
            sides = [(sum(rng.random() < rate for _ in range(n)), n) for rate, n in rates]
            before, after = (Count(passed, n - passed) for passed, n in sides)
            if before.rate > after.rate:
                return before, after

    def rate(mixture, case):
        return scenario.moved or (scenario.broken if any(each <= mixture for each in truth[case]) else scenario.sound)

    def draw(mixture, cases):
        nonlocal calls
        if len(tied & mixture) == 1:
            return None
        calls += len(cases)
        return {case: "pass" if rng.random() < rate(mixture, case) else "fail" for case in cases}

    answers = PartSearch(scenario.parts, {case: counts() for case in truth}, draw).run()
    outcomes = set()
    for case, answer in answers.items():
        if answer.ending == "outside":
            outcomes.add("right" if scenario.moved else "wrong")
        elif answer.ending == "found":
            is_right = not scenario.moved and {guilt.parts for guilt in answer.guilts} == truth[case]
            outcomes.add("right" if is_right else "wrong")
        else:
            outcomes.add("untold")
    return next(each for each in ("wrong", "untold", "right") if each in outcomes), calls


def measure(scenario, seeds):
    """The share of trials that were right and that were wrong, and the mean of their calls."""
    outcomes, calls = zip(*(trial(scenario, seed) for seed in seeds), strict=True)
    return outcomes.count("right") / len(seeds), outcomes.count("wrong") / len(seeds), sum(calls) / len(seeds)
