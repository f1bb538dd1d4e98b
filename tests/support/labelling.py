"""Labelling a public set in memory, answering from the labels that its authors published."""

from itertools import islice
from statistics import fmean

from evaldesk.calibration.audit import audit_of, corrected_rate
from evaldesk.calibration.pool import Pool
from evaldesk.calibration.ranking import Ranking
from evaldesk.records.outputs import Opinion, Output, OutputTexts


def as_outputs(rows, second_opinion):
    outputs = []
    for row in rows:
        said = {"judge": (row.judge, row.score), "second": (row.second if second_opinion else None, None)}
        opinions = {
            who: Opinion("pass" if ok else "fail", score) for who, (ok, score) in said.items() if ok is not None
        }
        outputs.append(Output("run", row.id, 0, row.id, row.group, True, "judge", opinions))
    return outputs


def ranking_of(pool, rows):
    texts = {row.id: OutputTexts(row.input, row.output, row.expected, row.reason) for row in rows}
    return Ranking(pool, lambda outputs: [texts[output.case] for output in outputs])


def truths_of(rows):
    return {row.id: float(row.human) for row in rows}


def is_wrong(output, truths):
    return output.verdict is not None and (output.verdict == "pass") != truths[output.output_hash]


def label_ranked(ranking, truths, labelled, count, at_once=1):
    for _ in range(count // at_once):
        tried = [(output, is_wrong(output, truths)) for output in labelled.values() if output.verdict]
        labelled |= {output.output_hash: output for output in islice(ranking.ranked(tried, labelled), at_once)}


def lift(rows, second_opinion, seeds=1, labels=50, at_once=1):
    """How many times as many mistakes the ranked queue finds as a random order is expected to."""
    outputs = [output for output in as_outputs(rows, second_opinion) if output.verdict]
    truths, found = truths_of(rows), []
    for seed in range(seeds):
        labelled = {}
        label_ranked(ranking_of(Pool(outputs, str(seed)), rows), truths, labelled, labels, at_once)
        found.append(sum(is_wrong(output, truths) for output in labelled.values()))
    return fmean(found) / (labels * fmean(is_wrong(output, truths) for output in outputs))


def audits(rows, second_opinion, seeds, labels=100, ranked=0):
    """The corrected rate's coverage, its bias, and how many plain labels each of its labels is worth."""
    outputs, truths = as_outputs(rows, second_opinion), truths_of(rows)
    truth, covered, errors = fmean(truths.values()), 0, []
    # These labels come before the audit. Its order does no more to them than break ties, so all trials share them.
    ranking, hunted = ranking_of(Pool(outputs, ""), rows), {}
    label_ranked(ranking, truths, hunted, ranked)
    for seed in range(seeds):
        pool, labelled = Pool(outputs, str(seed)), dict(hunted)
        drawn = {o.output_hash: o for o in islice((o for o in pool.planned if o.output_hash not in labelled), labels)}
        labelled |= drawn
        label_ranked(ranking, truths, labelled, ranked, at_once=ranked or 1)
        rate = corrected_rate(pool, audit_of(pool, labelled, drawn), {id: truths[id] for id in labelled})
        covered += rate.low <= truth <= rate.high
        errors.append(rate.estimate - truth)
    # The exact squared error of the mean of as many labels, drawn without replacement.
    alone = truth * (1 - truth) / labels * (len(outputs) - labels) / (len(outputs) - 1)
    return covered / seeds, fmean(errors), alone / fmean(error**2 for error in errors)
