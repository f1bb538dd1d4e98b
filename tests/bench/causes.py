"""How well causes are found, and how often they are invented: python tests/bench/causes.py DATA [tuning]

The pairs of each kind of damage are split in two. `tuning` draws on the first half, and the default on the second.
"""

import json
import random
import sys
import time
from collections import Counter, defaultdict
from math import comb
from pathlib import Path
from statistics import mean

from evaldesk.comparison.causes import NO_COMMON_CAUSE, Observation, find_causes
from evaldesk.records.samples import Answer


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def adjusted_rand(truth, found):
    both, ours, theirs = (
        sum(comb(count, 2) for count in Counter(each).values())
        for each in (zip(truth, found, strict=True), truth, found)
    )
    expected = ours * theirs / comb(len(truth), 2)
    return (both - expected) / ((ours + theirs) / 2 - expected)


def observed(id, before, passed, after, passes):
    return Observation(str(id), before, after, passed and not passes, passed and passes, passes - passed)


def known_damage(data, tuning, episodes):
    by_cause = defaultdict(list)
    for row in rows(data / "demetr/pairs.jsonl"):
        by_cause[row["cause"]].append(row)
    indices = []
    for episode in range(episodes):
        rng = random.Random(f"{tuning}{episode}")
        halves = [by_cause[name][:50] if tuning else by_cause[name][50:] for name in rng.sample(sorted(by_cause), 5)]
        drawn = [row for half in halves for row in rng.sample(half, 20)]
        found = find_causes([observed(r["id"], Answer(r["before"]), True, Answer(r["after"]), False) for r in drawn])
        names = {id: cause.text for cause in found.causes for id in cause.cases}
        indices.append(adjusted_rand([row["cause"] for row in drawn], [names[row["id"]] for row in drawn]))
    print(f"adjusted Rand index: mean {mean(indices):.3f}, worst of {episodes} episodes {min(indices):.2f}")


def drift(data, task):
    old, new = (rows(data / f"llmdrift/{task}_gpt-4-{version}.jsonl") for version in ("0314", "0613"))
    later = {row["id"]: row for row in new}
    return [
        (Answer(row["output"]), bool(row["correct"]), Answer(now["output"]), bool(now["correct"]))
        for row in old
        for now in [later[row["id"]]]
    ]


def same_agent(pairs, rng):
    """Each case's two sides change places at random, so neither run differs from the other but by chance."""
    return [pair if rng.random() < 0.5 else (*pair[2:], *pair[:2]) for pair in pairs]


def shuffled_verdicts(pairs, rng):
    return [(a[0], b[1], a[2], b[3]) for a, b in zip(pairs, rng.sample(pairs, len(pairs)), strict=True)]


def shuffled_outputs(pairs, rng):
    """The baseline's own outputs, dealt to other cases, of which a fifth then fail."""
    return [(a[0], True, b[0], rng.random() > 0.2) for a, b in zip(pairs, rng.sample(pairs, len(pairs)), strict=True)]


def invented(name, pairs, tuning, trials=200):
    for null in (same_agent, shuffled_verdicts, shuffled_outputs):
        causes = shifts = 0
        for trial in range(trials):
            rng = random.Random(f"{tuning}{trial}")
            found = find_causes([observed(n, *pair) for n, pair in enumerate(null(rng.sample(pairs, 50), rng))])
            causes += any(cause.text != NO_COMMON_CAUSE for cause in found.causes)
            shifts += bool(found.shifts)
        print(f"{name}, {null.__name__}: a cause in {causes} and a shift in {shifts} of {trials} trials")


def repeated_trials(data, trials=100):
    """One real agent with tools, twice: each case takes two of its four trials at random."""
    by_id = defaultdict(list)
    for row in rows(data / "taubench/airline_gpt-4o.jsonl"):
        answer = Answer.read({key: row[key] for key in ("output", "messages", "tool_calls")})
        by_id[row["id"]].append((answer, bool(row["passed"])))
    causes = shifts = 0
    for trial in range(trials):
        rng = random.Random(trial)
        drawn = {id: rng.sample(each, 2) for id, each in by_id.items()}
        found = find_causes([observed(id, *before, *after) for id, (before, after) in drawn.items()])
        causes += any(cause.text != NO_COMMON_CAUSE for cause in found.causes)
        shifts += bool(found.shifts)
    print(f"airline, two trials of one agent: a cause in {causes} and a shift in {shifts} of {trials} trials")


def main(data, tuning):
    known_damage(data, tuning, 40 if tuning else 200)
    for task in ("prime", "leetcode"):
        pairs = drift(data, task)
        found = find_causes([observed(n, *pair) for n, pair in enumerate(pairs)])
        print(task, [(cause.text, len(cause.cases)) for cause in found.causes], found.shifts)
        invented(task, pairs, tuning)
    repeated_trials(data)
    regressions = [observed(n, before, True, after, False) for n, (before, _, after, _) in enumerate(pairs * 20)]
    start = time.process_time()
    find_causes(regressions)
    print(f"{len(regressions):,} regressions: {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "tuning" in sys.argv[2:])
