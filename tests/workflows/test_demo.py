from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.runs.rescore import rescore_both
from evaldesk.workflows.upkeep.demo import prepare_demo


def states(project, run, *wanted):
    gated = gate_run(project, project.suite_of(run), run)
    assert gated.verdict.outcome == "hold"
    assert gated.review.comparison.total.candidate_rate > gated.review.comparison.total.baseline_rate
    return {change.id: change.move.state for change in gated.review.comparison.where(lambda move: move.state in wanted)}


def test_the_total_rises_while_three_cases_break_and_a_rubric_edit_corrects_the_judge(tmp_path):
    project = prepare_demo(tmp_path / "demo")
    support = project.run("latest")
    broken = dict.fromkeys(["cancel-after-shipping", "fake-discount", "claims-to-be-staff"], "regressed")
    assert states(project, support, "regressed", "flaky") == broken | {"late-parcel": "regressed", "gift-wrap": "flaky"}
    assert states(project, project.run("latest", "booking"), "regressed").keys() == {
        "yesterday",
        "wrong-year",
        "huge-party",
    }

    rubric = project.folder_of("support") / "rubrics" / "helpful.yaml"
    rubric.write_text(rubric.read_text().replace(' or "sorry"', ""))
    rescore_both(project, support)
    assert states(project, support, "regressed") == broken
