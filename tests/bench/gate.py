"""How often the gate is not green, and at what cost, on a simulated noisy agent.

EVALDESK_REFERENCE_DATA=... python tests/bench/gate.py [--trials N] [table] [sizes] [rounds]
"""

import argparse
import os
import random
import sys
from pathlib import Path
from statistics import mean

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(os.environ["EVALDESK_REFERENCE_DATA"]) / "bench")]

import noisy_agent

from evaldesk.comparison.renewal import DEEP_ENOUGH
from evaldesk.records.scorecards import count
from support.simulation import approved_after, draw, sample_suite, settle, verdict_on


def flakier(rng, cases):
    """Half the cases pass between 30% and 95% of the time."""
    return [noisy_agent.SOLID if rng.random() < 0.5 else rng.uniform(0.3, 0.95) for _ in range(cases)]


def rate(results):
    return mean(count(case.scorecards, case.scorers).rate for case in results.values())


def calls(results):
    return mean(len(case.scorecards) for case in results.values())


def adaptive(rng, before, after, depth):
    verdict, comparison, candidate = settle(rng, sample_suite(rng, before, depth), after)
    broken = {str(n) for n, chance in enumerate(after) if chance <= 0.5 < before[n]}
    named = broken <= {change.id for change in comparison.where(lambda move: move.state == "regressed")}
    return not verdict.passed, calls(candidate), named


def plain(rng, before, after, depth):
    return rate(sample_suite(rng, after, 1)) < rate(sample_suite(rng, before, 1)), 1, False


def fixed(repeats):
    def rule(rng, before, after, depth):
        return (
            not verdict_on(sample_suite(rng, before, depth), sample_suite(rng, after, repeats)).passed,
            repeats,
            False,
        )

    return rule


def cell(rule, scenario, trials, cases=50, depth=10, agent=noisy_agent.baseline):
    """The share that is not green, the calls a case, and the share that names every broken case."""
    outcomes = []
    for trial in range(trials):
        rng = random.Random(f"{SEED} {scenario} {cases} {depth} {trial}")
        before = agent(rng, cases)
        outcomes.append(rule(rng, before, noisy_agent.candidate(rng, before, scenario), depth))
    return [mean(column) for column in zip(*outcomes, strict=True)]


def table(trials):
    print("| rule | calls a case (same) |", " | ".join(noisy_agent.SCENARIOS), "|")
    rules = {"any lower pass rate": plain, "3 repeats": fixed(3), "10 repeats": fixed(10), "evaldesk gate": adaptive}
    for name, rule in rules.items():
        cells = {scenario: cell(rule, scenario, trials) for scenario in noisy_agent.SCENARIOS}
        print(f"| {name} | {cells['same'][1]:.2f} |", " | ".join(f"{each[0]:.1%}" for each in cells.values()), "|")
    print("| its calls a case | |", " | ".join(f"{each[1]:.2f}" for each in cells.values()), "|")
    print("names all broken cases:", {s: f"{cells[s][2]:.1%}" for s in ("break1", "break3", "masked", "half3")})


def sizes(trials):
    print("| agent | baseline samples | cases | false alarms | calls a case | break1 |")
    for agent, depth in [
        (noisy_agent.baseline, 10),
        (noisy_agent.baseline, 5),
        (noisy_agent.baseline, 3),
        (noisy_agent.baseline, 1),
        (flakier, 10),
    ]:
        for cases in (20, 50, 200, 1000):
            alarms, cost, _ = cell(adaptive, "same", trials, cases, depth, agent)
            caught = cell(adaptive, "break1", trials // 5, cases, depth, agent)[0]
            print(f"| {agent.__name__} | {depth} | {cases} | {alarms:.1%} | {cost:.2f} | {caught:.1%} |", flush=True)


def approve(rng, agent, baseline, comparison, candidate, deepen):
    """With `deepen`, the reviewer takes approval's offer to sample more where the counts would be thin."""
    approved = approved_after(comparison, baseline, candidate)
    for id, case in approved.items():
        if deepen and len(case.scorecards) < DEEP_ENOUGH:
            approved[id] = case._replace(
                scorecards=case.scorecards + draw(rng, agent[int(id)], 10 - len(case.scorecards))
            )
    return approved


def rounds(trials):
    for deepen in (False, True):
        print("Taking" if deepen else "Declining", "the offer to sample more:")
        ends = []
        for trial in range(trials // 5):
            rng = random.Random(f"{SEED} rounds {trial}")
            agent = noisy_agent.baseline(rng)
            first = baseline = sample_suite(rng, agent, 10)
            for _ in range(30):
                baseline = approve(rng, agent, baseline, *settle(rng, baseline, agent)[1:], deepen)
            ends.append((rate(first), rate(baseline), calls(baseline), calls(baseline) < 9))
        start, end, depth, thinned = (mean(column) for column in zip(*ends, strict=True))
        print(f"  30 rounds: pass {start:.2%} -> {end:.2%}; samples a case 10 -> {depth:.2f}; {thinned:.1%} under 9")
        for scenario in ("break3", "masked", "diffuse"):
            green = []
            for trial in range(trials // 2):
                rng = random.Random(f"{SEED} accepted {scenario} {trial}")
                before = noisy_agent.baseline(rng)
                baseline, after = sample_suite(rng, before, 10), noisy_agent.candidate(rng, before, scenario)
                verdict, *run = settle(rng, baseline, after)
                if not verdict.passed:
                    green.append(settle(rng, approve(rng, after, baseline, *run, deepen), after)[0].passed)
            print(f"  after an accepted {scenario}, the next gate passes {mean(green):.1%} of {len(green)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["table", "sizes", "rounds"])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    SEED = options.seed
    for part in options.parts:
        {"table": table, "sizes": sizes, "rounds": rounds}[part](options.trials)
