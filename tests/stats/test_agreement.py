import json
import random

import pytest

from evaldesk.stats.agreement import Confusion, sign_test, spearman, weighted_kappa


def test_kappa_and_its_parts():
    confusion = Confusion(321, 45, 34, 50)
    assert confusion.kappa.estimate == pytest.approx(0.40274925)
    assert confusion.caught.estimate == 45 / 79
    assert confusion.false_alarms.estimate == 50 / 371


def test_kappa_says_nothing_where_everyone_always_passes():
    assert Confusion(30, 0, 0, 0).kappa is None
    assert Confusion().kappa is None
    assert Confusion(30, 0, 3, 0).kappa.estimate == 0


def test_a_few_perfect_labels_leave_the_interval_wide():
    assert Confusion(4, 1, 0, 0).kappa.low < 0.2


@pytest.mark.parametrize("cells", [(321, 45, 34, 50), (404, 20, 6, 20), (45, 45, 5, 5)])
def test_the_kappa_interval_covers_the_truth(cells):
    draw, truth = random.Random(1), Confusion(*cells).kappa.estimate
    samples = (draw.choices(range(4), cells, k=100) for _ in range(600))
    intervals = [Confusion(*map(sample.count, range(4))).kappa for sample in samples]
    assert 0.92 < sum(each.low <= truth <= each.high for each in intervals) / 600 < 0.995


def test_against_scipy():
    from scipy import stats

    draw = random.Random(2)
    scores = [(n := draw.randint(1, 5), min(5, n + draw.randint(0, 3))) for _ in range(200)]
    assert spearman(scores) == pytest.approx(stats.spearmanr(scores).statistic)
    for better, worse in [(14, 3), (0, 7), (5, 5), (5200, 5000)]:
        assert sign_test(better, worse) == pytest.approx(stats.binomtest(better, better + worse).pvalue)
    assert sign_test(0, 0) == 1


def test_constant_scores_have_no_correlation():
    assert spearman([(5, 1), (5, 4)]) is None
    assert weighted_kappa([(5, 5), (5, 5)]) is None
    assert weighted_kappa([(5, 1), (5, 4)]) == 0


def test_weighted_kappa_between_hanna_raters(reference):
    folder = reference / "data/hanna"
    rows = [json.loads(line) for line in (folder / "ratings.jsonl").read_text("utf-8").splitlines()]
    for criterion, expected in json.loads((folder / "expected.json").read_text())["inter_rater"].items():
        scores = [row["human"][criterion][:2] for row in rows]
        assert weighted_kappa(scores) == pytest.approx(expected["kappa_quadratic_slot0_slot1"])
