"""A run's classification figures."""

import json

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.stats.classification import metric_values
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.review.metrics import run_metrics
from evaldesk.workflows.runs.rescore import rescore
from support.suites import reply, run, run_and_approve, scripted_suite

BY_LABEL = {"classification": {"predicted": "$.label", "actual": "$expected"}}


def classifier(actual, predicted, metrics=BY_LABEL, **settings):
    cases = [{"id": f"c{n}", "input": f"c{n}", "expected": label} for n, label in enumerate(actual)]
    folder = scripted_suite(cases=cases, rubrics=[], metrics=metrics, **{"checks": {"min_length": 1}} | settings)
    reply(folder, **{f"c{n}": {"label": label} for n, label in enumerate(predicted)})
    return folder


def test_the_figures_are_scikit_learns(cli):
    classifier("aaaabbbcc", "aabxbbaab")
    printed = json.loads(cli("run", "suite", "--json").stdout)
    # From scikit-learn's classification_report, with zero_division=0.
    overall = {"accuracy": 0.4444, "macro_precision": 0.25, "macro_recall": 0.2917, "macro_f1": 0.2679}
    by_label = {"precision.b": 0.5, "recall.b": 0.6667, "f1.b": 0.5714, "precision.c": 0, "recall.x": 0}
    wanted = overall | by_label | {"weighted_f1": 0.4127}
    assert {name: round(printed["metrics"][name], 4) for name in wanted} == wanted
    assert printed["confusion"]["classification"]["counts"]["a"] == {"a": 2, "b": 1, "x": 1}
    shown = cli("show", "latest").stdout
    assert "accuracy 0.444, macro_f1 0.268" in shown
    assert ["b", "0.500", "0.667", "0.571", "3", "1", "2", "0", "0"] in map(str.split, shown.splitlines())


def test_no_prediction_is_wrong_and_an_outage_or_no_actual_label_is_left_out(project):
    folder = classifier(["3", "TRUE", "a", "a", None], [])
    reply(folder, c0={"label": 3.0}, c1='{"label": true}', c2="Sorry.", c3={"unavailable": "busy"})
    (measured,) = run_metrics(project, run(project, folder))
    assert (measured.confusion, measured.left_out) == ({("3", "3"): 1, ("true", "true"): 1, ("a", None): 1}, 2)
    assert metric_values([measured])["macro_f1"] == 2 / 3


def test_the_baseline_keeps_them_without_the_agents_own_words(project):
    folder = classifier("ab", ["a", "Dear Ann"], BY_LABEL | {"name": "intent"})
    run_and_approve(project, folder)
    assert read_baseline(folder).metrics["intent.accuracy"] == 0.5
    assert "Ann" not in (folder / "baseline.json").read_text()


def test_a_rescore_brings_in_a_new_metric(project):
    made = run(project, classifier("ab", "ab", []))
    classifier("ab", "ab")
    assert run_metrics(project, made) == []
    assert metric_values(run_metrics(project, rescore(project, made)))["accuracy"] == 1


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        ([BY_LABEL, BY_LABEL], '"name" of its own'),
        ({"classification": {"actual": "$.label"}}, r'"actual" is \$expected'),
        ({"classification": {"predicted": "label"}}, "JSONPath"),
    ],
)
def test_a_metric_that_is_written_wrongly_is_refused(project, metrics, said):
    with pytest.raises(EvaldeskError, match=said):
        project.load_suite(classifier("a", "a", metrics))


def findings(project, folder, *codes):
    verdict = gate_run(project, project.load_suite(folder), run(project, folder)).verdict
    return [(reason.outcome, reason.code) for reason in verdict.reasons if reason.code in codes]


def limited(kind, right, **limit):
    """Four cases, of which so many are right, by the metric `accuracy` and by the mean of the check `share`."""
    gate = {kind: {"accuracy" if kind == "metrics" else "share": limit}} if limit else {}
    check = {"name": "share", "fields": {"label": "$expected"}, "pass_at": 0}
    return classifier("aaaa", "aaaabbbb"[4 - right :][:4], checks=check, gate=gate)


both = pytest.mark.parametrize("kind", ["metrics", "scores"])
CODES = ("floor", "over_max_drop", "gate_changed", "floor_unknown")


@both
def test_a_floor_blocks_and_needs_a_waiver(project, kind):
    assert findings(project, limited(kind, 3, min=0.75), *CODES) == []
    assert findings(project, limited(kind, 2, min=0.75), *CODES) == [("block", "floor")]
    with pytest.raises(EvaldeskError, match=r"is 0\.5, under its floor of 0\.75"):
        run_and_approve(project, limited(kind, 2, min=0.75))


@both
def test_too_large_a_drop_holds_until_it_is_approved(project, kind):
    run_and_approve(project, limited(kind, 4, max_drop=0.25))
    assert findings(project, limited(kind, 3, max_drop=0.25), *CODES) == []
    folder = limited(kind, 2, max_drop=0.25)
    assert findings(project, folder, *CODES) == [("hold", "over_max_drop")]
    run_and_approve(project, folder)
    assert findings(project, folder, *CODES) == []


@both
def test_easing_or_removing_a_limit_needs_review(project, kind):
    run_and_approve(project, limited(kind, 4, min=0.75))
    for limit in ({"min": 0}, {}):
        assert findings(project, limited(kind, 4, **limit), *CODES) == [("review", "gate_changed")]


def test_so_does_redefining_a_limited_metric_or_misspelling_its_name(project):
    gate = {"metrics": {"accuracy": {"min": 0.5}}}
    run_and_approve(project, classifier("ab", "ab", gate=gate))
    eased = {"classification": BY_LABEL["classification"] | {"ignore_case": True}}
    assert findings(project, classifier("ab", "AB", eased, gate=gate), *CODES) == [("review", "gate_changed")]
    folder = classifier("ab", "ab", gate={"metrics": {"acuracy": {"min": 0.5}}, "scores": {"polite": {"min": 1}}})
    assert [code for _, code in findings(project, folder, "floor_unknown")] == ["floor_unknown", "floor_unknown"]
