import shutil
from pathlib import Path

import pytest

from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.schema import FORMAT
from evaldesk.records.labels import Labels
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.imports.bundles import import_bundle
from evaldesk.workflows.imports.run_files import find_or_import_run
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.baseline_outputs import load_outputs
from evaldesk.workflows.review.comparing import review_against
from evaldesk.workflows.upkeep.verify import verify
from support.teams import contents

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name, autouse=True)
def kept(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def outputs(project, name):
    cases = contents(project, project.run(name))["cases"]
    return [[sample.answer.output for sample in samples] for _, samples in cases]


def check_second_run(project, reviews):
    assert outputs(project, "second") == [["no"], ["ok, rude"], ["ok, not rude"]]
    review = review_against(project, read_baseline(Path("suite")), project.run("second"))
    states = {change.id: change.move.state for change in review.comparison.changes}
    assert states == {"c0": "regressed", "c1": "regressed", "c2": "unchanged"}
    held = contents(project, review.run)
    assert [len(held[kind]) for kind in ("labels", "decisions", "resolutions")] == [reviews] * 3


def check_first_run(project):
    assert outputs(project, "first") == [["ok"] * 2, ["ok"] * 2, ["ok, not rude"] * 2]


def test_the_present_format_is_kept():
    assert f"format-{FORMAT}" in [folder.name for folder in FOLDERS]


def test_the_ledger(tmp_path):
    project = Project(tmp_path, tmp_path / "ledger.sqlite")
    check_first_run(project)
    check_second_run(project, reviews=1)
    assert ([approval.reason for approval in get_approvals(project.ledger)], verify(project)) == (["a good run"], [])


def test_the_bundle(project):
    import_bundle(project, Path("bundle.evaldesk"))
    check_first_run(project)
    check_second_run(project, reviews=1)


def test_the_run_file(project):
    find_or_import_run(project, "run.json")
    check_second_run(project, reviews=0)


def test_the_baseline_and_its_outputs(project):
    baseline = read_baseline(Path("suite"))
    assert (baseline.run_name, baseline.approved_by, [*Labels.of(baseline.labels).verdicts.values()]) == (
        "first",
        "reviewer",
        [{"polite": "pass"}],
    )
    assert load_outputs(project, Path("suite"), baseline)
    assert [set(each) for each in outputs(project, "first")] == [{"ok"}, {"ok"}, {"ok, not rude"}]
