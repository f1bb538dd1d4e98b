import json
import sys
from pathlib import Path

import pytest

from evaldesk.ledger.results import get_results
from evaldesk.ledger.reviews import get_incidents
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.rubrics.editing import RubricFile
from support.labelled import HARMLESS, HELD_OUT, INSULTING, MENDED, RUBRIC, label_all, misjudged_run
from support.model_server import KEY, fault, model_server, verdict  # noqa: F401
from support.suites import run, scripted_suite


@pytest.fixture
def editor(monkeypatch):
    """Makes $EDITOR a script that replaces one text with another."""

    def replacing(old, new):
        script = "import sys, pathlib\np = pathlib.Path(sys.argv[-1])\n"
        script += f"p.write_text(p.read_text().replace({old!r}, {new!r}))"
        Path("editor.py").write_text(script)
        monkeypatch.delenv("VISUAL", raising=False)
        monkeypatch.setenv("EDITOR", f"{sys.executable} editor.py")

    return replacing


def test_a_built_in_rubric_is_copied_and_never_overwrites(project, cli):
    folder = scripted_suite(rubrics=["tone"])
    assert "groundedness" in cli("rubric", "list").stdout
    cli("rubric", "add", folder, "tone")
    assert len(project.load_suite(folder).rubrics) == 1
    assert "already exists" in cli("rubric", "add", folder, "tone", "--as", "polite", exit=2).stderr
    assert "cannot name a rubric" in cli("rubric", "add", folder, "tone", "--as", "../x", exit=2).stderr


def test_an_invalid_edit_is_kept_as_a_draft_until_it_is_mended(cli, editor):
    path = scripted_suite() / "rubrics/polite.yaml"
    path.write_text(RUBRIC)
    editor("question: Does it avoid being rude?", "questoin: Is it kind?")
    assert 'line 2: unknown key "questoin"' in cli("rubric", "edit", "suite", "polite", exit=2).stderr
    assert path.read_text() == RUBRIC

    editor("questoin", "question")
    cli("rubric", "edit", "suite", "polite")
    assert path.read_text() == RUBRIC.replace("Does it avoid being rude", "Is it kind")
    assert "+question: Is it kind?" in cli("rubric", "diff", "suite", "polite").stdout
    cli("rubric", "restore", "suite", "polite", 1)
    assert path.read_text() == RUBRIC
    history = json.loads(cli("rubric", "history", "suite", "polite", "--json").stdout)
    assert [each["note"] for each in history] == ["found in the file", "edited", "restored 1"]


def test_a_version_that_only_judged_a_run_can_be_restored(project, cli):
    path = scripted_suite(cases=1) / "rubrics/polite.yaml"
    version = run(project, "suite").provenance.rubrics["polite"]
    path.write_text("question: Is it kind?\nsafety: true\n")
    cli("rubric", "restore", "suite", "polite", version)
    assert path.read_text() == "question: Does it avoid being rude?\nsafety: true\n"
    assert "Is it kind?" in cli("rubric", "history", "suite", "polite", "--json").stdout


def test_a_number_keeps_its_meaning_through_a_hand_edit_and_a_restore(project, cli):
    def history():
        listed = json.loads(cli("rubric", "history", "suite", "polite", "--json").stdout)
        return [(each["number"], each["text"]) for each in listed]

    path = scripted_suite(cases=1) / "rubrics/polite.yaml"
    first, second, third = path.read_text(), "question: Is it kind?\n", "question: Is it brief?\n"
    run(project, "suite")
    path.write_text(second)
    assert history() == [(1, first), (2, second)]
    path.write_text(third)
    cli("rubric", "restore", "suite", "polite", 1)
    assert history() == [(1, first), (2, second), (3, third), (4, first)]
    cli("rubric", "restore", "suite", "polite", 2)
    assert path.read_text() == second


@pytest.mark.parametrize(
    "words", ["show @", "decide @ accept", "label @ polite pass", "note @ Odd", "rubric pin @ polite"]
)
def test_a_mistyped_case_is_answered_with_the_nearest(project, cli, words):
    run(project, scripted_suite(cases=[{"id": "torn-tent", "input": "hi"}]))
    assert 'Did you mean "torn-tent"?' in cli(*words.replace("@", "latest torn-tnet").split(), exit=2).stderr


def test_a_replay_changes_no_result_and_lists_no_held_out_case(project, cli):
    folder, made = misjudged_run(project)
    label_all(project, made)
    before = gate_run(project, project.load_suite(folder), made)
    Path("draft.yaml").write_text(MENDED + "safety: true\n")
    (trial,) = json.loads(cli("rubric", "replay", folder, "polite", "--draft", "draft.yaml", "--json").stdout)["trials"]
    assert (trial["outcome"], trial["all"]["kappa"], trial["held_out"]["fixes"]) == ("unclear", 1, 2)
    assert {each["case"] for each in trial["fixed"]} == set(HARMLESS + INSULTING) - set(HELD_OUT)
    after = gate_run(project, project.load_suite(folder), project.run("candidate"))
    assert (after.verdict, after.review.comparison.counts) == (before.verdict, before.review.comparison.counts)
    assert after.review.run.progress.target_calls == made.progress.target_calls
    assert get_incidents(project.ledger, "suite") == []
    assert "no judge calls" in cli("rubric", "replay", folder, "polite", "--draft", "draft.yaml", "--dry-run").stdout


def test_a_replayed_draft_reaches_neither_the_counts_nor_the_baseline(project, cli):
    folder = scripted_suite(cases=3)
    made = run(project, folder)
    for case in ("c0", "c1", "c2"):
        cli("label", "latest", case, "polite", "pass")
    Path("draft.yaml").write_text("question: Does it avoid ok?\n")
    (trial,) = json.loads(cli("rubric", "replay", folder, "polite", "--draft", "draft.yaml", "--json").stdout)["trials"]
    assert trial["all"]["breaks"] == 3
    assert "100.0% pass, over 3 of 3 cases\n3 samples, 0 failed, 0 errors" in cli("show", "latest").stdout
    stored = project.run(made.id)
    assert (stored.progress.done, stored.progress.failed, stored.progress.errored) == (3, 0, 0)
    cli("approve", "latest", "--reason", "fine")
    written = (folder / "baseline.json").read_text()
    assert made.provenance.rubrics["polite"] in written
    assert trial["version"] not in written


def test_labels_from_before_an_edit_count_in_a_later_replay(project, cli):
    folder, made = misjudged_run(project)
    label_all(project, made)
    (folder / "rubrics/polite.yaml").write_text(MENDED)
    (folder / "replies.json").write_text("{}")
    later = run(project, folder)
    assert json.loads(cli("calibrate", folder, "polite", "--json").stdout)["unjudged"] == 9
    cli("rubric", "replay", folder, "polite")
    assert json.loads(cli("calibrate", folder, "polite", "--json").stdout)["kappa"] == 1
    assert get_results(project.ledger, made.id)["c0"].scorers != get_results(project.ledger, later.id)["c0"].scorers


def test_pinning_takes_only_labelled_cases_that_are_not_held_out(project, cli):
    folder, made = misjudged_run(project)
    assert "Label it first" in cli("rubric", "pin", "candidate", INSULTING[0], "polite", exit=2).stderr
    for reviewer, said in (("first", "pass"), ("second", "fail")):
        cli("label", "candidate", INSULTING[0], "polite", said, "--by", reviewer)
    assert "are tied" in cli("rubric", "pin", "candidate", INSULTING[0], "polite", exit=2).stderr
    label_all(project, made)
    assert "held out" in cli("rubric", "pin", "candidate", HELD_OUT[0], "polite", exit=2).stderr
    cli("rubric", "pin", "candidate", INSULTING[0], "polite")
    text = (folder / "rubrics/polite.yaml").read_text()
    assert text.startswith(RUBRIC)
    assert "output: ok, idiot\n    verdict: fail" in text
    assert "already an example" in cli("rubric", "pin", "candidate", INSULTING[0], "polite", exit=2).stderr
    assert "Replaying 23 labelled outputs" in cli("rubric", "replay", folder, "polite", "--dry-run").stdout


def test_judge_models_are_compared_with_their_cost(project, cli, model_server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)

    def judge(call):
        if call.body["model"] == "claude-fable-5-2":
            return fault(400, "scripted refusal")
        return verdict(call, call.body["model"] == "claude-opus-5-6" or "idiot" not in call.text)

    model_server.on_judge = judge
    settings = {"anthropic": {"model": "claude-sonnet-5-6", "base_url": model_server.url}}
    folder, made = misjudged_run(project, judge=settings)
    label_all(project, made)
    command = ["rubric", "replay", folder, "polite", "--json"]
    command += [f"--model=claude-{name}" for name in ("haiku-5-5", "opus-5-6", "fable-5-2")]
    paid = len(model_server.calls)
    plan = json.loads(cli(*command, "--dry-run").stdout)
    assert (plan["calls"], len(model_server.calls)) == (72, paid)
    assert plan["cost"] > 0

    found = json.loads(cli(*command).stdout)
    assert [trial["all"]["kappa"] for trial in found["trials"]] == [1, 1, 0, None]
    assert "scripted refusal" in found["trials"][3]["conclusion"]
    assert found["cheapest"] == "claude-haiku-5-5"
    assert "rebuilt" not in cli("rubric", "history", folder, "polite").stdout
    assert model_server.target_calls == []


def test_an_old_draft_does_not_undo_a_newer_file(cli, editor):
    path = scripted_suite() / "rubrics/polite.yaml"
    editor("question", "questoin")
    cli("rubric", "edit", "suite", "polite", exit=2)
    path.write_text("question: Is it kind?\n")
    editor("kind", "warm")
    cli("rubric", "edit", "suite", "polite")
    assert path.read_text() == "question: Is it warm?\n"
    assert "questoin" in cli("rubric", "history", "suite", "polite", "--json").stdout


def test_a_change_to_the_file_while_it_is_being_edited_is_not_overwritten(project, cli, monkeypatch):
    file = RubricFile.at(project, scripted_suite(), "polite")

    def edit_during_a_pull(filename):
        file.draft_path.write_text("question: Is it kind?\n")
        file.path.write_text("question: Is it warm?\n")

    monkeypatch.setenv("VISUAL", "true")
    monkeypatch.setattr("click.edit", edit_during_a_pull)
    assert "changed while" in cli("rubric", "edit", "suite", "polite", exit=2).stderr
    assert (file.text(), file.draft()) == ("question: Is it warm?\n", "question: Is it kind?\n")


def test_leaving_the_editor_without_saving_adopts_no_draft(project, cli, monkeypatch):
    file = RubricFile.at(project, scripted_suite(), "polite")
    before = file.text()
    file.keep_draft("question: Is it kind?\n")
    monkeypatch.setenv("VISUAL", "true")
    assert "draft is kept" in cli("rubric", "edit", "suite", "polite").stdout
    assert (file.text(), file.draft()) == (before, "question: Is it kind?\n")


@pytest.mark.parametrize("undone", [False, True])
def test_a_draft_that_another_window_replaces_goes_into_the_history(project, undone):
    folder = scripted_suite()
    one, other = (RubricFile.at(project, folder, "polite") for _ in range(2))
    before, _ = one.begin_draft(), other.begin_draft()
    for text in ("question: Is it", "question: Is it kind?"):
        one.keep_draft(text)
    other.keep_draft(last := before if undone else "question: Is it warm?")
    assert [edit.text for edit in one.history() if edit.draft] == ["question: Is it kind?"]
    assert one.draft() == last


def test_an_editor_that_fails_is_no_crash_and_its_text_is_kept(cli, editor):
    path = scripted_suite() / "rubrics/polite.yaml"
    path.write_text(RUBRIC)
    editor("rude", "curt")
    Path("editor.py").write_text(Path("editor.py").read_text() + "\nsys.exit(1)")
    error = cli("rubric", "edit", "suite", "polite", exit=2).stderr
    assert "Editing failed" in error and "fault in evaldesk" not in error
    editor("curt", "terse")
    cli("rubric", "edit", "suite", "polite")
    assert "terse" in path.read_text()
