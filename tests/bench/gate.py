"""How often the gate is not green, and at what cost, on simulated noisy agents.

EVALDESK_REFERENCE_DATA=... python tests/bench/gate.py [--trials N] [--seed N] [PART...]
"""

import argparse
import os
import random
import sys
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(os.environ["EVALDESK_REFERENCE_DATA"]) / "bench")]

import noisy_agent

from evaldesk.records.scorecards import count
from evaldesk.records.scorers import read_id
from support.simulation import approved_after, graded, sample_suite, settle

AGENTS = {name: noisy_agent.AGENTS[name] for name in ("tidy", "retail", "airline")}
OTHERS = {
    "even": lambda rng, cases: [rng.random() for _ in range(cases)],
    "middling": lambda rng, cases: [rng.betavariate(8, 3) for _ in range(cases)],
    "half flaky": lambda rng, cases: [rng.choice([0.995, rng.uniform(0.3, 0.95)]) for _ in range(cases)],
    "all 90%": lambda rng, cases: [0.9 for _ in range(cases)],
    "all 50%": lambda rng, cases: [0.5 for _ in range(cases)],
    "around 35%": lambda rng, cases: [rng.betavariate(7, 13) for _ in range(cases)],
    "two humps": lambda rng, cases: [rng.choice([0.4, 0.8]) for _ in range(cases)],
}
"""Only "two humps" had no say in the bar for a collapse in large suites, or in the fit for cases that are alike."""
CHECKS = [read_id(f"check:c{n}@1") for n in range(5)]


class Outcome(NamedTuple):
    stopped: float
    calls: float
    named: float
    """Every case that broke is called regressed."""
    quick: float
    """Eight rounds or fewer, the first included."""
    covered: float

    def __str__(self):
        return f"{self.stopped:.1%} at {self.calls:.2f}"


def gate(rng, before, after, depth=10, critical=0, edited=False):
    rounds, baseline = [], sample_suite(rng, before, depth, critical=critical)
    verdict, comparison, candidate = settle(rng, baseline, after, rounds=rounds, edited=edited)
    named = covered = True
    if isinstance(before[0], float):
        broken = {str(n) for n, chance in enumerate(after) if chance == 0.05 < before[n]}
        named = broken <= {change.id for change in comparison.where(lambda move: move.state == "regressed")}
        covered = fmean(before) - fmean(after) <= verdict.drop_not_ruled_out
    calls = fmean(len(case.scorecards) for case in candidate.values())
    return Outcome(not verdict.passed, calls, named, len(rounds) < 8, covered)


def repeated(trial, trials, *seed):
    outcomes = [trial(random.Random(f"{SEED} {seed} {number}")) for number in range(trials)]
    return [fmean(column) for column in zip(*outcomes, strict=True)]


def cell(name, scenario, trials, cases=50, depth=10):
    def trial(rng):
        before = (AGENTS | OTHERS)[name](rng, cases)
        return gate(rng, before, noisy_agent.candidate(rng, before, scenario), depth)

    return Outcome(*repeated(trial, trials, name, scenario, cases, depth))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(trials, agents=AGENTS, scenarios=("same", "break1", "half3", "diffuse10", "break3", "masked")):
    row("agent", "change", "not green, calls a case", "named", "within 8 rounds", "drop covered")
    for scenario in scenarios:
        for name in agents:
            found = cell(name, scenario, trials)
            row(name, scenario, found, *(f"{share:.1%}" for share in found[2:]))


def spreads(trials):
    table(trials, OTHERS, ("same", "break1", "diffuse10"))


def sizes(trials):
    row("agent", "baseline samples", "20 cases", 200, 1000)
    for name in AGENTS | OTHERS:
        row(name, 10, *(cell(name, "same", trials, cases) for cases in (20, 200, 1000)))


def thin(trials):
    row("agent", "1 sample", 3, 5)
    for name in AGENTS:
        row(name, *(cell(name, "same", trials, 50, depth) for depth in (1, 3, 5)))


def critical(trials):
    """Five cases are critical. The first of them is steady, and falls to the given rate."""

    def trial(rng, name, rate):
        others = AGENTS[name](rng, 49)
        return gate(rng, [noisy_agent.SOLID, *others], [rate, *others], critical=5)

    rates = (noisy_agent.SOLID, 0.7, 0.5, 0.05)
    row("agent", *rates)
    for name in AGENTS:
        row(name, *(Outcome(*repeated(partial(trial, name=name, rate=each), trials, name, each)) for each in rates))


def edits(trials):
    """The target's files have changed, so flaky cases are followed up."""

    def trial(rng, name, change):
        cases, before, after = change
        others = AGENTS[name](rng, 50 - cases)
        return gate(rng, [before] * cases + others, [after] * cases + others, edited=True)

    row("cases, from, to", *AGENTS)
    for change in (0, 0, 0), (1, 0.5, 0.0), (1, 0.75, 0.1), (15, 0.7, 0.4), (8, 0.2, 0.0):
        row(change, *(Outcome(*repeated(partial(trial, name=n, change=change), trials, n, change)) for n in AGENTS))


def gains(trials):
    """An edit makes one case better, its run is approved, and the edit is reverted."""

    def four_or_five(share):
        return lambda rng, purpose: graded(4 + (rng.random() < share), 0)(rng, purpose)

    def trial(rng, name, change):
        others = AGENTS[name](rng, 49)
        if change.startswith("4"):
            others = [graded(2 + 2.6 * chance, 0.4) for chance in others]
        unfixed, fixed = ([case, *others] for case in changes[change])
        baseline = sample_suite(rng, unfixed, 10)
        _, comparison, candidate = settle(rng, baseline, fixed, edited=True)
        approved = approved_after(comparison, baseline, candidate, edited=True)
        return (settle(rng, approved, unfixed, edited=True)[1].by_id["0"].move.state == "regressed",)

    changes = {f"{old:.0%} to {new:.0%}": (old, new) for old, new in ((0, 0.3), (0, 0.5), (0, 0.8), (0.2, 0.8))}
    changes["4 to 5, on 70% of samples"] = four_or_five(0), four_or_five(0.7)
    row("the revert is caught", *AGENTS)
    for change in changes:
        row(change, *(f"{repeated(partial(trial, name=n, change=change), trials, n, change)[0]:.1%}" for n in AGENTS))


def scorers(trials):
    """Five checks share each case's failures."""

    def five(rng, name, breaks):
        before = [dict.fromkeys(CHECKS, chance**0.2) for chance in AGENTS[name](rng, 50)]
        if not breaks:
            return gate(rng, before, before)
        before[0] = dict.fromkeys(CHECKS, noisy_agent.SOLID) | {CHECKS[0]: 0}
        return gate(rng, before, [before[0] | {CHECKS[1]: 0.05}, *before[1:]])

    row("five checks", "unchanged", "one breaks where another always failed")
    for name in AGENTS:
        found = (repeated(lambda rng, n=name, b=breaks: five(rng, n, b), trials, name, breaks) for breaks in (0, 1))
        row(name, *(Outcome(*each) for each in found))


def grades(trials):
    """One rubric scores from 1 to 5. With its bar at 1 every sample passes, so only the numbers can show a fall."""
    changes = {
        "none": lambda means: means,
        "none, after an edit": lambda means: means,
        "all fall by half a point": lambda means: [mean - 0.5 for mean in means],
        "one case falls by 2": lambda means: [means[0] - 2, *means[1:]],
        "a group falls by 1, and another rises": lambda means: [
            mean + (-1, 1, 0, 0)[n % 4] for n, mean in enumerate(means)
        ],
    }
    judges = {
        "bar at 3": {},
        "bar at 1": {"bar": 1},
        "fractions": {"bar": 1, "digits": 2},
        "steady": {"bar": 1, "spread": 0.3},
    }

    def trial(rng, change, judge):
        means = [rng.uniform(3, 4.6) for _ in range(50)]
        sides = ([graded(mean, **judges[judge]) for mean in side] for side in (means, changes[change](means)))
        return gate(rng, *sides, edited=change.endswith("edit"))

    row("change", *judges)
    for change in changes:
        row(change, *(Outcome(*repeated(partial(trial, change=change, judge=j), trials, change, j)) for j in judges))


def rounds(trials):
    """Thirty rounds of gate and approve. Every fifth fixes the worst case and adds a case, and one adds a check."""

    def history(rng, name, fixable):
        agent, baseline, fewest, caught = [{CHECKS[0]: chance} for chance in AGENTS[name](rng, 50)], {}, 10, []
        for number in range(30):
            worst = min(range(len(agent)), key=lambda n: agent[n][CHECKS[0]])
            unfixed = agent[worst]
            fixes = number % 5 == 4 and unfixed[CHECKS[0]] < fixable
            if fixes:
                agent[worst] = unfixed | {CHECKS[0]: noisy_agent.SOLID}
            if number % 5 == 4:
                agent.append(unfixed | {CHECKS[0]: AGENTS[name](rng, 1)[0]})
            if number == 12:
                agent = [case | {CHECKS[1]: noisy_agent.SOLID} for case in agent]
            _, comparison, candidate = settle(rng, baseline, agent, edited=fixes)
            baseline = approved_after(comparison, baseline, candidate, edited=fixes)
            fewest = min(fewest, *(case.depth for case in baseline.values()))
            if fixes:
                reverted = [*agent[:worst], unfixed, *agent[worst + 1 :]]
                caught.append(not settle(rng, baseline, reverted, edited=True)[0].passed)
        true = fmean(case[CHECKS[0]] * case[CHECKS[1]] for case in agent)
        error = fmean(count(*case.scored).rate for case in baseline.values()) - true
        return error, abs(error), fewest < 10, sum(caught), len(caught)

    row("agent", "fixes cases under", "baseline less truth", "its mean size", "ever thinner", "reverted fix caught")
    for fixable, name in product((0.1, 0.9), AGENTS):
        bias, error, thinned, caught, fixes = repeated(lambda rng, n=name, f=fixable: history(rng, n, f), trials, name)
        row(
            name,
            f"{fixable:.0%}",
            f"{100 * bias:+.2f}",
            f"{100 * error:.2f}",
            f"{thinned:.1%}",
            f"{caught / fixes:.1%} of {fixes * trials:.0f}",
        )


if __name__ == "__main__":
    every_part = table, spreads, sizes, thin, critical, edits, gains, scorers, grades, rounds
    parts = {part.__name__: part for part in every_part}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    SEED = options.seed
    for part in options.parts:
        parts[part](options.trials)
