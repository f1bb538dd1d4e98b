import shutil
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.runs.rescore import rescore_both
from evaldesk.workflows.upkeep.demo import examples_folder, prepare_demo
from support.running import samples
from support.suites import run

BROKEN = {
    "booking": {"move-to-full-time", "move-after-closing", "move-second-choice"},
    "support": {"cancel-after-shipping", "fake-discount", "claims-to-be-staff"},
}


def states(project, made, *wanted):
    gated = gate_run(project, project.suite_of(made), made)
    assert gated.verdict.outcome == "hold"
    assert gated.review.comparison.total.candidate_rate > gated.review.comparison.total.baseline_rate
    return {change.id: change.move.state for change in gated.review.comparison.where(lambda move: move.state in wanted)}


def test_the_total_rises_while_three_cases_break_and_a_rubric_edit_corrects_the_judge(tmp_path):
    project = prepare_demo(tmp_path / "demo")
    support = project.run("latest")
    broken = dict.fromkeys(BROKEN["support"], "regressed")
    assert states(project, support, "regressed", "flaky") == broken | {"late-parcel": "regressed", "gift-wrap": "flaky"}
    assert states(project, project.run("latest", "booking"), "regressed").keys() == BROKEN["booking"]

    rubric = project.folder_of("support") / "rubrics" / "helpful.yaml"
    rubric.write_text(rubric.read_text().replace(' or "sorry"', ""))
    rescore_both(project, support)
    assert states(project, support, "regressed") == broken


@pytest.mark.parametrize(("name", "guilty"), [("booking", "cancel it and make a new one"), ("support", "Bend any")])
def test_one_edit_among_several_does_all_the_harm(project, name, guilty):
    folder = Path(shutil.copytree(examples_folder() / name, name))
    old, new = ((folder / file).read_text().splitlines(keepends=True) for file in ("prompt.md", "prompt.v2.md"))
    parts = [(old[a:b], new[c:d]) for _, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()]
    assert sum(before != after for before, after in parts) >= 5

    def failing(only_guilty):
        chosen = (after if (guilty in "".join(after)) == only_guilty else before for before, after in parts)
        (folder / "prompt.md").write_text("".join(map("".join, chosen)))
        drawn = samples(project, run(project, folder))
        return {sample.case_id for sample in drawn if any(score.verdict != "pass" for score in sample.scores)}

    assert failing(only_guilty=True) >= BROKEN[name]
    assert not failing(only_guilty=False) & BROKEN[name]
