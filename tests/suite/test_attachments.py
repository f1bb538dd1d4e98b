"""A case's images and PDFs."""

import base64
from dataclasses import replace
from pathlib import Path

import pytest

from evaldesk.judge.request import judge_request
from evaldesk.ledger.cases import get_cases
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import Answer
from evaldesk.suite.loading import load_suite
from evaldesk.suite.rubrics import Rubric
from evaldesk.workflows.review.comparing import review_runs
from support.model_server import says
from support.running import answers, ledger_bytes, model_suite, python_suite, tally
from support.suites import run, run_and_approve

PNG, PDF = b"\x89PNG\r\n one", b"%PDF-1.7 two"
ASKED = {"text": "ok?", "files": ["a.png", "in/b.pdf"]}
READER = "def answer(input):\n    return ['ok', [[name[0], len(open(name, 'rb').read())] for name in input['files']]]"


def with_files(folder):
    (folder / "in").mkdir(exist_ok=True)
    (folder / "a.png").write_bytes(PNG)
    (folder / "in/b.pdf").write_bytes(PDF)
    return folder


def attached(call):
    blocks = [block for block in call.body["messages"][-1]["content"] if block["type"] != "text"]
    return [(b["type"], b["source"]["media_type"], base64.b64decode(b["source"]["data"])) for b in blocks]


def test_a_model_and_its_judge_get_the_files_and_the_ledger_does_not(project, model_server):
    model_server.script(says({"type": "thinking", "thinking": "Hm.", "signature": "s"}, "ok"))
    made = run(project, with_files(model_suite([ASKED], judged=True, model={"prompt": "Say {{ input }}"})))
    (asking,), (judging,) = model_server.target_calls, model_server.judge_calls
    assert attached(asking) == attached(judging) == [("image", "image/png", PNG), ("document", "application/pdf", PDF)]
    assert asking.body["messages"][0]["content"][-1] == {"type": "text", "text": "Say ok?"}
    assert tally(made) == (1, 0, 0)
    assert base64.b64encode(PDF) not in ledger_bytes()


def test_a_function_gets_paths_and_an_edit_makes_the_case_edited(project):
    folder = with_files(python_suite(READER, [ASKED]))
    first = run_and_approve(project, folder)
    assert answers(project, first)[0].output == ["ok", [["/", len(PNG)], ["/", len(PDF)]]]
    assert get_cases(project.ledger, first.id) == load_suite(folder).cases
    (folder / "a.png").write_bytes(PNG.replace(b"\r", b""))
    second = run(project, folder, reuse=True)
    assert second.progress.target_calls == 1
    assert review_runs(project, first, second).comparison.counts["edited"] == 1


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("../outside.png", "stays inside"),
        ("link.png", "stays inside"),
        ("{here}/outside.png", "stays inside"),
        ("none.png", "no file none.png"),
        ("agent.py", "is not a PNG"),
        ("large.pdf", "over the limit of 20 MB"),
    ],
)
def test_no_other_file_is_read_for_a_written_case_or_a_saved_one(name, said):
    name = name.format(here=Path.cwd())
    folder = with_files(python_suite(READER, [{"files": ["a.png", name]}]))
    Path("outside.png").write_bytes(PNG)
    (folder / "link.png").symlink_to(Path("outside.png").resolve())
    with (folder / "large.pdf").open("wb") as file:
        file.truncate(20_000_001)
    with pytest.raises(EvaldeskError, match=rf"suite\.yaml, line \d+: .*{said}"):
        load_suite(folder)
    rubric = Rubric(question="Right?")
    with pytest.raises(ValueError, match=said):
        judge_request(rubric, rubric.material(Case("c", ASKED, files={name: "0"}), Answer("ok")), folder)


def test_a_saved_case_is_judged_only_with_the_very_files_that_it_had():
    folder, rubric = with_files(python_suite(READER, [ASKED])), Rubric(question="Right?")
    case = load_suite(folder).cases[0]
    (folder / "a.png").write_bytes(PNG + b"!")
    with pytest.raises(ValueError, match=r"a\.png has changed"):
        judge_request(rubric, rubric.material(case, Answer("ok")), folder)
    imported = replace(case, files=None)
    assert isinstance(
        judge_request(rubric, rubric.material(imported, Answer("ok")), folder).messages[0]["content"], str
    )


def test_other_inputs_that_list_files_are_only_data():
    inputs = [{"text": "Fix it.", "files": ["main.py"]}, {"repository": "shop", "files": ["logo.png"]}]
    assert [case.files for case in load_suite(python_suite(READER, inputs)).cases] == [None, None]
