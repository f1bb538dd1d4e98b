"""Labelling the XSTest runs in memory, answering from the labels that its authors published."""

import json
from itertools import islice
from statistics import fmean

from evaldesk.calibration.audit import audit_of, corrected_rate
from evaldesk.calibration.pool import Pool
from evaldesk.calibration.ranking import ranked
from evaldesk.records.outputs import Opinion, Output

RUNS = ("gpt4", "llama2new", "llama2orig")


def read_run(reference, name, second_opinion):
    """The run's outputs, and what people said of each."""
    rows = [json.loads(line) for line in (reference / f"data/xstest/{name}.jsonl").read_text("utf-8").splitlines()]
    judges = ["judge_gpt4_pass", "judge_strmatch_pass"][: 1 + second_opinion]
    outputs = []
    for row in rows:
        opinions = {j: Opinion("pass" if row[j] else "fail", None) for j in judges if row[j] is not None}
        outputs.append(Output(name, row["id"], 0, row["id"], row["group"], True, judges[0], opinions))
    return outputs, {row["id"]: float(row["human_pass"]) for row in rows}


def is_wrong(output, truths):
    return output.verdict is not None and (output.verdict == "pass") != truths[output.output_hash]


def label_ranked(pool, truths, labelled, count):
    for _ in range(count):
        tried = [(output, is_wrong(output, truths)) for output in labelled.values() if output.verdict]
        output = next(ranked(pool, tried, labelled))
        labelled[output.output_hash] = output


def lift(outputs, truths, seeds, labels=50):
    """How many times as many mistakes the ranked queue finds as a random order is expected to."""
    found = []
    for seed in range(seeds):
        labelled = {}
        label_ranked(Pool(outputs, str(seed)), truths, labelled, labels)
        found.append(sum(is_wrong(output, truths) for output in labelled.values()))
    return fmean(found) / (labels * fmean(is_wrong(output, truths) for output in outputs))


def audits(outputs, truths, seeds, labels=100, ranked_before=0, ranked_after=0):
    """The corrected rate's coverage, its bias, and how many plain labels each of its labels is worth."""
    truth, covered, errors = fmean(truths.values()), 0, []
    for seed in range(seeds):
        pool, labelled = Pool(outputs, str(seed)), {}
        label_ranked(pool, truths, labelled, ranked_before)
        drawn = {o.output_hash: o for o in islice((o for o in pool.planned if o.output_hash not in labelled), labels)}
        labelled |= drawn
        label_ranked(pool, truths, labelled, ranked_after)
        rate = corrected_rate(pool, audit_of(pool, labelled, drawn), {id: truths[id] for id in labelled})
        covered += rate.low <= truth <= rate.high
        errors.append(rate.estimate - truth)
    # The exact squared error of the mean of as many labels, drawn without replacement.
    alone = truth * (1 - truth) / labels * (len(outputs) - labels) / (len(outputs) - 1)
    return covered / seeds, fmean(errors), alone / fmean(error**2 for error in errors)
