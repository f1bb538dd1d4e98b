import sqlite3
from asyncio import to_thread
from contextlib import closing

import pytest

from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.incidents import incidents
from evaldesk.workflows.review.labelling import label
from support.screens import assert_layout, type_ahead
from support.suites import reply, run, run_and_approve, scripted_suite, write
from support.workstation import workstation


@pytest.fixture
def folder():
    return scripted_suite(cases=3)


@pytest.fixture
def reviewed(project, folder):
    run_and_approve(project, folder, name="first")
    reply(folder, c1="no", c2="rude")
    second = run(project, folder, name="second")
    decide(project, second, ["c1", "c2"], "accept", "Wording only")
    label(project, second, "c2", "polite", "fail", note="[/b] curt", by="second")
    return second


async def test_an_empty_ledger_says_what_to_do(project):
    async with workstation(project) as desk:
        await desk.press("4", "enter", "r", "b")
        assert "Nothing is recorded yet. Run a suite" in desk.screen


@pytest.mark.parametrize("size", [(80, 24), (160, 20)])
async def test_layout(project, reviewed, size):
    async with workstation(project, size=size) as desk:
        await desk.press("4", "j")
        assert_layout("ledger-{}x{}".format(*size), desk.screen)


async def test_searching_and_jumping_to_a_case(project, reviewed):
    async with workstation(project) as desk:
        await desk.press("4", "j", "enter", "j", "enter")
        assert (desk.app.current_mode, desk.app.selection.run) == ("compare", reviewed.id)
        await desk.press("4", "slash")
        await type_ahead(desk, *"knd:a")
        assert 'Did you mean "kind"?' in desk.screen
        await desk.press("escape", "right_square_bracket")
        assert "kind:approval" in desk.screen
        assert "1 of 1" in desk.screen
        await desk.press("escape", "slash")
        await type_ahead(desk, *"case:c1")
        await desk.press("enter")
    async with workstation(project) as desk:
        await desk.press("4")
        assert "accepted c1 in second" in desk.screen
        gone = []
        desk.app.go = lambda screen, **selected: gone.append(selected["case"])
        await desk.press("enter")
        assert gone == ["c1"]


async def test_an_incident_arrives_and_is_resolved_with_a_note(project, folder):
    write(folder, {"rubrics/polite.yaml": "question: Does it avoid being rude?\nsafety: true\n"})
    reply(folder, c1="rude")
    async with workstation(project) as desk:
        await desk.press("4")
        await to_thread(run, project, folder)
        await desk.until("open: c1 failed polite")
        assert "1 open incident" in desk.screen
        await desk.press("r", "enter")
        assert "needs a note" in desk.notices[0]
        await desk.press("r")
        await type_ahead(desk, *"Fixed")
        await desk.press("enter")
        assert "resolved c1 failing polite" in desk.screen
        assert "open incident" not in desk.screen
    assert incidents(project, "suite")[0].resolution.note == "Fixed"


async def test_restoring_a_baseline_and_noticing_tampering(project, folder):
    first = await to_thread(run_and_approve, project, folder, name="first")
    await to_thread(run_and_approve, project, folder, name="second")
    async with workstation(project) as desk:
        await desk.press("4", "j", "b", "enter", "b")
        assert desk.notices == ["Restoring a baseline needs a reason."]
        await type_ahead(desk, *"Back")
        await desk.press("enter")
        assert (read_baseline(folder).run, read_baseline(folder).reason) == (first.id, "Back")
        assert "restored the baseline of first" in desk.screen
        assert "The chain verifies  3 approvals" in desk.screen
        with closing(sqlite3.connect(project.ledger.path)) as other, other:
            other.execute("update approvals set reviewer = 'second' where number = 2")
        await desk.press("v")
        assert "Approval 2" in desk.screen
        await desk.press("escape")
        assert "The chain verifies" not in desk.screen


async def test_a_rubric_version_shows_its_diff(project, folder):
    await to_thread(run, project, folder)
    write(folder, {"rubrics/polite.yaml": "question: Does it avoid being curt?\n"})
    await to_thread(run, project, folder)
    async with workstation(project, size=(250, 50)) as desk:
        await desk.press("4")
        changed = [line.rpartition("││ ")[2] for line in desk.screen.splitlines() if "Does it avoid" in line]
        assert [(line[0], "curt" in line) for line in changed] == [("-", False), ("+", True)]
