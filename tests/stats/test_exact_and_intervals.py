import itertools
import math
from collections import Counter

import numpy
import pytest
from scipy import stats

from evaldesk.stats.exact import fisher_drop, stratified_drop
from evaldesk.stats.intervals import paired_difference, wilson


def test_fisher_matches_scipy():
    for table in itertools.product([0, 1, 3, 10], [0, 2], [0, 1, 7], [1, 5, 24]):
        if table[0] + table[1]:
            expected = stats.fisher_exact([table[:2], table[2:]], alternative="greater").pvalue
            assert fisher_drop(table) == pytest.approx(expected)


@pytest.mark.parametrize(("regressed", "fixed"), [(10, 0), (9, 80), (30, 18), (476, 147), (5100, 4900)])
def test_one_sample_a_side_is_the_exact_mcnemar_test(regressed, fixed):
    tables = {(1, 0, 0, 1): regressed, (0, 1, 1, 0): fixed, (1, 0, 1, 0): 300}
    expected = stats.binomtest(regressed, regressed + fixed, alternative="greater").pvalue
    assert stratified_drop(tables) == pytest.approx(expected, rel=0.01, abs=1e-12)


def test_strata_convolve_as_in_scipy():
    tables = [(10, 0, 1, 2), (7, 3, 0, 1), (7, 3, 0, 1), (2, 8, 3, 1), (9, 1, 4, 0)]
    law = [1.0]
    for a, b, c, d in tables:
        law = numpy.convolve(law, stats.hypergeom(a + b + c + d, b + d, c + d).pmf(range(c + d + 1)))
    assert stratified_drop(Counter(tables)) == pytest.approx(sum(law[sum(table[3] for table in tables) :]))


@pytest.mark.parametrize(("passed", "trials"), [(0, 5), (840, 1000), (7, 7)])
def test_wilson_matches_scipy(passed, trials):
    expected = stats.binomtest(passed, trials).proportion_ci(method="wilson")
    assert wilson(passed, trials)[1:] == pytest.approx(tuple(expected), abs=1e-12)


def test_the_paired_interval_nears_the_t_interval_and_is_never_empty():
    differences = {-1.0: 476, 1.0: 147, 0.0: 377}
    expected = stats.ttest_1samp(list(Counter(differences).elements()), 0).confidence_interval()
    assert paired_difference(differences) == pytest.approx((-0.329, *expected), abs=0.002)
    assert paired_difference({0.0: 20}).high == pytest.approx(1.959964 / 22)
    assert not math.isnan(paired_difference({-1.0: 1}).low)
