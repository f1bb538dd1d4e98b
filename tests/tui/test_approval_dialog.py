from asyncio import to_thread

import pytest

from evaldesk.ledger.approvals import get_approvals
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.review.baseline_outputs import OUTPUTS_FILE
from evaldesk.workflows.review.decisions import decide
from evaldesk_tui.dialogs.approval import ApprovalDialog
from support.screens import assert_layout, held, type_ahead
from support.suites import reply, run, run_and_approve, scripted_suite
from support.workstation import workstation


@pytest.fixture
def folder():
    return scripted_suite(cases=3)


@pytest.fixture
def regressed(project, folder):
    run_and_approve(project, folder, name="first")
    reply(folder, c1="no")
    return run(project, folder, name="second")


async def test_a_decided_run_takes_a_reason_and_enter_however_fast_they_come(project, folder, regressed):
    decide(project, regressed, ["c1"], "accept")
    async with workstation(project) as desk:
        await desk.press("1")
        await type_ahead(desk, "A", *"rq4xs", "enter")
        await desk.until("◆ second")
        assert not isinstance(desk.app.screen, ApprovalDialog)
    baseline = read_baseline(folder)
    assert (baseline.run, baseline.reason, baseline.accepted) == (regressed.id, "rq4xs", ["c1"])


async def test_an_early_enter_accepts_nothing_unseen(project, regressed):
    async with workstation(project) as desk:
        await desk.press("1")
        with held("evaldesk_tui.dialogs.approval.plan_approval"):
            await desk.press_while_held("A", *"fine", "enter")
            assert "Working out" in desk.screen
        await desk.settle()
        assert "✗ 1 case undecided" in desk.screen
    assert len(get_approvals(project.ledger)) == 1


async def test_accepting_the_rest_and_keeping_outputs(project, folder, regressed):
    async with workstation(project, size=(80, 24)) as desk:
        await desk.press("1", "A", "enter")
        assert "? undecided" in desk.screen
        await desk.press("ctrl+r", "enter")
        assert "Type the reason first" in desk.screen
        await desk.press("tab", "down", "space", "tab")
        await type_ahead(desk, *"ship it")
        assert "[x] Accept the 1 undecided case" in desk.screen
        assert "[x] Write the outputs" in desk.screen
        await desk.press("enter")
    assert read_baseline(folder).accepted == ["c1"]
    assert (folder / OUTPUTS_FILE).exists()


async def test_a_missed_floor_needs_a_waiver(project):
    folder = scripted_suite(cases=2, gate={"min_pass_rate": 0.9})
    reply(folder, c1="no")
    await to_thread(run, project, folder)
    async with workstation(project) as desk:
        await desk.press("1", "A", "y", "enter")
        assert "Needs a waiver" in desk.screen
        assert read_baseline(folder) is None
        await desk.press("ctrl+g", "enter")
    assert len(read_baseline(folder).waived) == 1


async def test_the_reason_survives_a_refusal_escape_and_quitting(project, regressed):
    async with workstation(project) as desk:
        await desk.press("1", "A", "ctrl+r")
        await type_ahead(desk, *"[/b] kept")
        decide(project, regressed, ["c1"], "reject", by="second")
        await desk.press("enter")
        assert "In the way" in desk.screen
        assert "✗ rejected" in desk.screen
        assert "[/b] kept" in desk.screen
        await desk.press("escape")
    async with workstation(project) as desk:
        await desk.press("1", "A")
        assert "[/b] kept" in desk.screen
    assert len(get_approvals(project.ledger)) == 1


async def test_compare_offers_approval_only_while_it_can_be_given(project, regressed):
    async with workstation(project) as desk:
        assert "A approve" in desk.screen
        await desk.press("x")
        assert "A approve" not in desk.screen and "A why no approval" in desk.screen
        await desk.press("A")
        assert "It cannot be approved until" in desk.screen
        await desk.press("escape", "u")
        assert "A approve" in desk.screen


async def test_thin_counts_can_be_deepened_first(project, folder):
    await to_thread(run, project, folder, name="first")
    async with workstation(project, size=(80, 24)) as desk:
        await desk.press("1", "A")
        lines = desk.screen.splitlines()
        top = next(index for index, line in enumerate(lines) if "Approve first" in line)
        bottom = next(index for index, line in enumerate(lines) if index > top and line.startswith("╰"))
        assert_layout("approval-80", "\n".join(lines[top : bottom + 1]))
        await desk.press("ctrl+n")
        assert "thin cases" not in desk.screen
        await desk.press("y", "enter")
    assert {len(case.scorecards) for case in read_baseline(folder).cases.values()} == {10}


async def test_gating_on_preference_warns_until_the_outputs_are_chosen(project):
    await to_thread(run, project, scripted_suite(cases=3, gate={"prefer": "polite"}))
    async with workstation(project) as desk:
        await desk.press("1", "A")
        assert f"Without {OUTPUTS_FILE}" in desk.screen
        await desk.press("ctrl+o")
        assert "[x] Write the outputs" in desk.screen
        assert f"Without {OUTPUTS_FILE}" not in desk.screen
