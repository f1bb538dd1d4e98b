"""A rubric's drafts may quote private cases, or a private rubric."""

import json

import pytest

from evaldesk.records.samples import WITHHELD
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.rubrics.editing import RubricFile
from support.leaks import holding
from support.private_files import PUBLIC, leave, private_suite
from support.suites import edit, run, write


def test_a_private_rubric_s_history_is_withheld(cli):
    private_suite("rubric")
    assert "canary" not in cli("rubric", "history", "suite", "local", "--json").stdout
    assert "canary" in cli("rubric", "history", "suite", "local", "--json", "--with-text").stdout


RETOLD = {"id": "p0", "input": "my canary!"}
"""Too little to be found as a quotation."""
QUOTING_DRAFTER = """
def draft(brief):
    return {"question": "Is it free of " + brief["mistakes"][0]["input"] + "?"}
"""
QUOTING_JUDGE = """
def judge(rubric, sample):
    return "free of" not in rubric["question"], rubric["question"]
"""


@pytest.mark.parametrize("cases", [[PUBLIC, "local.yaml"], [PUBLIC]], ids=["in the suite", "since removed"])
def test_no_draft_can_carry_a_private_case_into_the_rubric(cli, cases):
    project, folder = private_suite("cases")
    write(folder, {"local.yaml": [RETOLD], "drafter.py": QUOTING_DRAFTER, "judge.py": QUOTING_JUDGE})
    edit(folder, drafter={"python": "drafter.py:draft"})
    first = run(project, folder, name="first")
    label(project, first, "p0", "polite", "fail")
    edit(folder, cases=cases)
    label(project, run(project, folder), "c0", "polite", "fail")
    suggested = cli("rubric", "suggest", "suite", "polite").stdout
    adopt = suggested.partition("To adopt it: evaldesk ")[2].split()
    history = "rubric", "history", "suite", "polite", "--json"
    assert "canary" not in cli(*history, "--with-text").stdout
    printed = {"history": cli(*history).stdout, "suggest": cli("rubric", "suggest", *history[2:]).stdout}
    printed |= {"first": suggested, "diff": cli("rubric", "diff", "suite", "polite", adopt[-1]).stdout}
    assert holding(leave(cli) | printed, "canary") == []
    cli(*adopt)
    assert "free of open question" in (folder / "rubrics/polite.yaml").read_text()


def test_nothing_is_drafted_from_a_wholly_private_run(cli):
    project, folder = private_suite("prompt")
    write(folder, {"local.txt": "a canary"})
    write(folder, {"drafter.py": QUOTING_DRAFTER, "judge.py": QUOTING_JUDGE})
    edit(folder, drafter={"python": "drafter.py:draft"})
    label(project, run(project, folder), "c0", "polite", "fail")
    assert "all on private text" in cli("rubric", "suggest", "suite", "polite", exit=2).stderr


@pytest.mark.parametrize("cases", [[PUBLIC, "local.yaml"], [PUBLIC]], ids=["in the suite", "since removed"])
def test_suggest_says_that_private_text_is_kept_from_the_drafter_and_keeps_it(cli, caplog, cases):
    project, folder = private_suite("cases")
    case = {"id": "p0", "input": "canary Quimby needs insulin shipped to Larkspur clinic"}
    echoing = 'def draft(brief):\n    return {"question": "Is it free of " + str(brief).encode().hex()}\n'
    write(folder, {"local.yaml": [case], "drafter.py": echoing, "judge.py": QUOTING_JUDGE})
    edit(folder, drafter={"python": "drafter.py:draft"})
    label(project, run(project, folder), "p0", "polite", "fail")
    edit(folder, cases=cases)
    label(project, run(project, folder), "c0", "polite", "fail")
    printed = cli("rubric", "suggest", "suite", "polite", "--with-text").stdout
    assert "not sent to the drafter" in caplog.text and "is left out" not in caplog.text
    assert b"open question".hex() in printed and b"Larkspur".hex() not in printed


def test_a_draft_of_a_private_rubric_keeps_its_authors_words_and_stays_private(cli):
    project, folder = private_suite("", ignored="polite.yaml")
    question = "Is it kind under canary merger embargo protocol seventeen?"
    appending = 'def draft(brief):\n    return {"question": brief["question"] + " And free of slang?"}\n'
    write(folder, {"rubrics/polite.yaml": f"question: {question}", "drafter.py": appending, "judge.py": QUOTING_JUDGE})
    edit(folder, drafter={"python": "drafter.py:draft"})
    label(project, run(project, folder, name="first"), "c0", "polite", "fail")
    printed = {"suggest": cli("rubric", "suggest", "suite", "polite", "--json").stdout}
    printed["history"] = cli("rubric", "history", "suite", "polite", "--json").stdout
    left = leave(cli) | printed
    assert holding(left, "canary") == holding(left, "slang") == []
    cli("rubric", "restore", "suite", "polite", json.loads(printed["suggest"])["replay"]["version"])
    assert f"{question} And free of slang?" in (folder / "rubrics/polite.yaml").read_text()


def test_a_draft_with_withheld_words_is_not_put_in_the_file(cli):
    project, folder = private_suite("")
    file = RubricFile.at(project, folder, "polite")
    before = file.text()
    file.record_suggested(f"question: '{WITHHELD} And free of slang?'", "a teammate's drafter")
    assert "withheld" in cli("rubric", "restore", "suite", "polite", file.history()[0].version, exit=2).stderr
    assert file.text() == before
