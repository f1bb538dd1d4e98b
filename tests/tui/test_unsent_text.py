"""Words that were typed and not saved outlast the app, however it ends."""

import asyncio
from pathlib import Path

import pytest

from evaldesk.workflows.imports.files import open_file
from evaldesk.workflows.notes.writing import write_note
from evaldesk.workflows.watching.memory import MemoryFile
from support.suites import write
from support.workstation import PATIENCE, workstation


@pytest.fixture
def traces(project):
    write(".", {"chats.jsonl": '{"id": "a", "input": "Refund my tent", "output": "No."}'})
    run = open_file(project, Path("chats.jsonl")).run
    write_note(project, run, "a", "#curt")
    return run


@pytest.mark.parametrize("keys", [["semicolon"], ["t"], ["number_sign", "e"]], ids=["note", "case", "question"])
async def test_they_are_on_disk_before_the_app_closes_and_come_back(project, traces, keys):
    async with workstation(project, "chats", run=traces.id) as first:
        await first.press(*keys)
        await first.type("zebra")
        async with asyncio.timeout(PATIENCE):
            while "zebra" not in str(MemoryFile(project).recall()):
                await first.pilot.pause(0.05)
    async with workstation(project, "chats", run=traces.id) as second:
        await second.press(*keys)
        assert "zebra" in second.screen


async def test_edits_to_a_case_are_forgotten_once_thrown_away(project, traces):
    async with workstation(project, "chats", run=traces.id) as driver:
        await driver.press("t", *"zebra", "escape", "y", "t")
        assert "Refund my tent" in driver.screen and "zebra" not in driver.screen


async def test_escape_keeps_a_question(project, traces):
    async with workstation(project, "chats", run=traces.id) as driver:
        await driver.press("number_sign", "e", *"Kind", "escape", "e", *"ly?")
        assert "Kindly?" in driver.screen


async def test_ctrl_c_closes_a_note_and_keeps_it(project, traces):
    async with workstation(project, "chats", run=traces.id) as driver:
        await driver.press("semicolon", *"Rude", "ctrl+c")
        assert driver.app.screen is driver.app.base_screen and "Rude" not in driver.screen
        await driver.press("semicolon", *"ly")
        assert "Rudely" in driver.screen


def test_one_window_leaves_what_another_typed(project, traces):
    one, other = MemoryFile(project), MemoryFile(project)
    for window, notes in ((one, {"a": "first", "sent": "x"}), (other, {"b": "second"}), (one, {"a": "first, more"})):
        window.stage({"notes": notes})
        window.write()
    assert MemoryFile(project).recall() == {"notes": {"a": "first, more", "b": "second"}}
    (file,) = project.ledger.path.parent.glob("*workstation.json")
    assert file.stat().st_mode & 0o777 == 0o600


def test_two_windows_that_type_in_one_dialog_keep_the_words_of_both(project):
    project.ledger.version()
    one, other = MemoryFile(project), MemoryFile(project)
    for window, words in (one, "first"), (other, "sec"), (other, "second"):
        window.stage({"unsent notes": {"a": words}, "runs": {"at": words}})
        window.write()
    assert MemoryFile(project).recall() == {"unsent notes": {"a": "first / second"}, "runs": {"at": "second"}}


def test_worktrees_share_unsent_words_and_not_their_place(project, monkeypatch):
    project.ledger.version()
    with monkeypatch.context() as linked:
        linked.setattr(project.ledger, "worktree", "other")
        (window := MemoryFile(project)).stage(memory := {"unsent notes": {"a": "words"}, "compare": ["r", "c"]})
        window.write()
        assert MemoryFile(project).recall() == memory
    assert MemoryFile(project).recall() == {"unsent notes": {"a": "words"}}
