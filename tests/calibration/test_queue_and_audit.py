from itertools import islice
from statistics import fmean

import pytest

from evaldesk.calibration.audit import audit_of, corrected_rate
from evaldesk.calibration.pool import Pool
from evaldesk.calibration.ranking import SHORTLIST, Ranking
from evaldesk.records.outputs import Opinion, Output, OutputTexts
from support.labelling import as_outputs, audits, label_ranked, lift, ranking_of, truths_of
from support.public_sets import TUNED, Row, graded, xstest

RUNS = ("gpt4", "llama2new", "llama2orig")


def output(case, verdict="pass", score=None, sample=0, group="all", other=None, output_hash=None, **fields):
    opinions = {name: Opinion(said, score) for name, said in {"v1": verdict, "v2": other}.items() if said}
    fields = {"planned": True} | fields
    return Output(
        "run", case, sample, output_hash or f"{case}/{sample}", group, scorer="v1", opinions=opinions, **fields
    )


def plain(count=60, **fields):
    return [output(f"c{n}", **fields) for n in range(count)]


def without_texts(pool):
    return Ranking(pool, lambda outputs: [OutputTexts() for _ in outputs])


def first(pool, tried=()):
    return next(without_texts(pool).ranked(tried, {each.output_hash for each, _ in tried}))


@pytest.mark.parametrize(
    ("odd", "rest", "settings"),
    [
        ([output("odd", other="fail")], plain(other="pass"), {}),
        ([output("odd", checks="fail")], plain(checks="pass"), {}),
        ([output("odd", score=4)], plain(score=5), {"near_bar": (3, 4)}),
        ([output("odd")], plain(), {"earlier": {"odd": "fail"}}),
        ([output("odd", None)], plain(verdict="fail"), {}),
        ([output("odd", v, sample=n, output_hash="same") for n, v in enumerate(["pass", "fail"])], plain(), {}),
    ],
    ids=["second opinion", "checks", "near the bar", "moved", "no verdict", "wavering"],
)
def test_each_hint_brings_an_output_forward(odd, rest, settings):
    assert first(Pool(rest + odd, "salt", **settings)).case == "odd"


def test_the_queue_turns_to_the_group_where_the_judge_was_wrong():
    outputs = [output(f"{group}{n}", group=group) for group in "abc" for n in range(20)]
    for wrong_in in "abc":
        tried = [(each, each.group == wrong_in) for each in outputs if each.case[1:] in ("0", "1")]
        assert first(Pool(outputs, "salt"), tried).group == wrong_in


def test_a_replay_on_labelled_outputs_is_no_second_opinion():
    assert Pool([*plain(), output("labelled", other="fail")], "salt").second_opinions == []


def test_identical_outputs_are_queued_once():
    pool = Pool([output("a", sample=n, output_hash="same") for n in range(5)], "salt")
    assert len(list(without_texts(pool).ranked([], set()))) == 1


@pytest.mark.parametrize("part", ["input", "output", "reason"])
@pytest.mark.parametrize("topics", [("refund", "parcel"), ("请退款", "我包裹")])
def test_the_queue_learns_the_words_that_go_with_mistakes(part, topics):
    blank = [Row(f"c{n}", "all", "", "", True, True) for n in range(40)]
    rows = [row._replace(**{part: f"{topics[n % 2]}, {n + 10}"}) for n, row in enumerate(blank)]
    outputs = as_outputs(rows, False)
    for wrong in (0, 1):
        tried = [(each, n % 2 == wrong) for n, each in enumerate(outputs[:8])]
        listed = ranking_of(Pool(outputs, "salt"), rows).ranked(tried, {each.output_hash for each, _ in tried})
        assert outputs.index(next(listed)) % 2 == wrong


def test_mistakes_among_outputs_of_ordinary_length_are_found_too():
    topics = ("refund", "parcel", "voucher", "size")
    rows = [Row(f"c{n}", "all", "", f"{topics[n % 4]}, {n}", n % 4 > 0, True) for n in range(200)]
    assert lift(rows, False, seeds=3) > 1


@pytest.mark.parametrize("lenient", [True, False])
def test_the_queue_learns_which_way_the_judge_leans(lenient):
    """The judge's rare verdict is always right, and its common one is wrong half the time."""
    rows = [Row(f"c{n}", "all", "", "", (n % 2 > 0) == lenient, (n % 6 > 0) == lenient) for n in range(300)]
    assert lift(rows, False, seeds=5) > 1


def test_a_large_run_is_read_in_part_and_listed_whole():
    outputs, asked = [*plain(3 * SHORTLIST, checks="pass"), output("odd", checks="fail")], []
    ranking = Ranking(Pool(outputs, "salt"), lambda some: asked.append(len(some)) or [OutputTexts() for _ in some])
    listed = list(ranking.ranked([], set()))
    assert listed[0].case == "odd"
    assert sorted(each.case for each in listed) == sorted(each.case for each in outputs)
    assert next(ranking.ranked([(listed[0], True)], {listed[0].output_hash})) != listed[0]
    assert asked == [SHORTLIST]


@pytest.mark.parametrize(("second_opinion", "least"), [(True, 5.28), (False, 4.8)])
def test_the_ranked_queue_finds_mistakes_faster_on_xstest(reference, second_opinion, least):
    assert fmean(lift(xstest(reference, name), second_opinion) for name in RUNS) >= least


@pytest.mark.parametrize(("second_opinion", "least"), [(True, 3.2), (False, 2.7)])
def test_the_ranked_queue_finds_mistakes_faster_on_other_sets(reference, second_opinion, least):
    assert fmean(lift(graded(reference, name), second_opinion) for name in ("nq301", "devai", "pandalm")) >= least


def test_the_ranked_queue_is_no_worse_than_random_on_a_lenient_judge(reference):
    assert min(lift(read(reference), False) for name, read in TUNED.items() if name.endswith("lenient")) >= 1


def test_the_corrected_rate_on_xstest(reference):
    coverage, bias, worth = zip(*(audits(xstest(reference, name), True, seeds=200) for name in RUNS), strict=True)
    assert min(coverage) >= 0.93
    assert max(map(abs, bias)) < 0.005
    assert min(worth) > 1
    assert fmean(worth) >= 2


def test_ranked_labels_after_an_audit_leave_its_estimate_alone(reference):
    rows = xstest(reference, "llama2new")
    pool, truths = Pool(as_outputs(rows, True), "salt"), truths_of(rows)
    drawn = {each.output_hash: each for each in pool.planned[:100]}
    labelled = dict(drawn)
    label_ranked(ranking_of(pool, rows), truths, labelled, 40)
    labelled.pop(pool.planned[100].output_hash, None)
    rates = [
        corrected_rate(pool, audit_of(pool, ids, drawn), {id: truths[id] for id in ids}) for ids in (drawn, labelled)
    ]
    assert rates[0].estimate == rates[1].estimate


def test_hand_picked_labels_are_no_audit():
    pool = Pool(plain(), "salt")
    picked = {each.output_hash: 0.0 for each in pool.planned[:3] + pool.planned[4:40]}
    assert corrected_rate(pool, audit_of(pool, picked, set()), picked) is None


def test_skips_do_not_give_picked_labels_more_weight():
    """One output in four was picked because it fails. Of the rest, every other one was skipped."""
    pool = Pool(plain(400), "salt")
    picked = {each.output_hash: 0.0 for each in pool.planned[::4]}
    drawn = {
        e.output_hash: 1.0 for e in islice((e for e in pool.planned[:200] if e.output_hash not in picked), 1, None, 2)
    }
    audit = audit_of(pool, picked | drawn, drawn)
    assert audit.skipped == 75
    assert fmean(each.output_hash in picked for each in audit.unweighted()) == pytest.approx(0.25, abs=0.01)
    assert corrected_rate(pool, audit, picked | drawn).estimate == pytest.approx(0.75, abs=0.01)


def test_a_census_is_exact_and_counts_cases_alike_however_many_samples_they_have():
    extra = output("a", sample=9, planned=False)
    pool = Pool([output("a"), extra, *(output("b", sample=n) for n in range(3))], "salt")
    truths = {each.output_hash: float(each.case == "a") for each in pool.planned}
    assert corrected_rate(pool, audit_of(pool, truths, set()), truths) == (0.5, 0.5, 0.5)
