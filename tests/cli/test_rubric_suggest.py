"""The drafter here is a stand-in behind the real SDK. It can learn one planted rule: to forbid a word."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from evaldesk.records.outputs import is_held_out
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.rubrics.editing import RubricFile
from evaldesk.workflows.rubrics.restoring import restorable_history
from support.labelled import HARMLESS, MENDED, RUBRIC, label_all, misjudged_run
from support.model_server import KEY, fault, model_server, says, verdict  # noqa: F401
from support.suites import edit, reply, run, scripted_suite

CASES = [f"c{n}" for n in range(64)]
HELD_OUT = [id for id in CASES if is_held_out(id)]
SEEN = [id for id in CASES if not is_held_out(id)]


def forbidding(word):
    return says(json.dumps({"rule": f"No {word}.", "question": f"Is it polite: free of <{word}>?"}))


def learn(brief):
    """The commonest word of the false passes that no good output has."""
    good = {word for each in brief["agreed"] for word in each["output"].split()}
    words = Counter(word for each in brief["mistakes"] for word in each["output"].split() if word not in good)
    return forbidding(words.most_common(1)[0][0])


@pytest.fixture
def planted(project, model_server):  # noqa: F811
    """Gives the rubric's file, after people have failed the outputs that say "dude" and passed the rest."""

    def judge(call):
        if "rule" in call.schema["properties"]:
            model_server.briefs.append(call.text)
            return model_server.drafter(json.loads(call.text))
        forbidden = re.findall(r"free of <(\w+)>", json.dumps(call.body))
        return verdict(call, not any(f" {word} " in call.text for word in forbidden))

    def plant(failing, labelled=CASES):
        folder = scripted_suite(cases=len(CASES), judge={"anthropic": {"model": "claude-haiku-5-5", "retries": 0}})
        (folder / "rubrics/polite.yaml").write_text(RUBRIC)
        reply(folder, **{id: f"ok {'dude' if id in failing else 'friend'} [{id}]" for id in CASES})
        made = run(project, folder)
        for id in labelled:
            label(project, made, id, "polite", "fail" if id in failing else "pass", note=f"note on [{id}], {KEY}")
        model_server.calls.clear()
        return folder / "rubrics/polite.yaml"

    model_server.on_judge, model_server.drafter, model_server.briefs = judge, learn, []
    return plant


def suggested(cli, *options):
    return json.loads(cli("rubric", "suggest", "suite", "polite", "--json", *options).stdout)


def test_a_planted_rule_is_learnt_unseen_by_held_out_cases_and_left_for_a_person(planted, cli, model_server):  # noqa: F811
    path = planted(SEEN[:8] + HELD_OUT[:7])
    found = suggested(cli)
    assert found["text"] == RUBRIC.replace("Does it avoid being rude?", "'Is it polite: free of <dude>?'")
    assert (found["replay"]["outcome"], found["replay"]["held_out"]["fixes"]) == ("better", 7)
    (brief,) = model_server.briefs
    assert f"note on [{SEEN[0]}]" in brief
    assert not [secret for secret in [KEY, *(f"[{id}]" for id in HELD_OUT)] if secret in brief]
    assert path.read_text() == RUBRIC

    cli("rubric", "restore", "suite", "polite", found["replay"]["version"], "--by", "lead")
    assert path.read_text() == found["text"]
    history = json.loads(cli("rubric", "history", "suite", "polite", "--json").stdout)
    assert [(each["reviewer"], each["by_model"]) for each in history[1:]] == [("claude-haiku-5-5", 1), ("lead", 0)]
    cli("rescore", "latest")
    assert "No verdict changed" in cli("rubric", "replay", "suite", "polite").stdout


def test_adopting_a_draft_keeps_what_the_file_has_gained_since(planted, cli):
    path, gained = planted(SEEN[:8]), "safety: true\n# agreed with legal\n"
    found = suggested(cli)
    path.write_text(RUBRIC + "scale: {1: Rude, 2: Polite}\npass_at: 2\n")
    assert "steps" in cli("rubric", "restore", "suite", "polite", found["replay"]["version"], exit=2).stderr
    path.write_text(RUBRIC + gained)
    assert "+question" in cli("rubric", "restore", "suite", "polite", found["replay"]["version"]).stdout
    assert path.read_text() == found["text"] + gained


@pytest.mark.parametrize("earlier_edit", ["", "Curt"])
def test_adopting_a_draft_reverts_no_later_edit_of_the_words(project, cli, earlier_edit):
    scaled = "question: Is it polite?\nscale: {1: Rude, 2: Polite}\npass_at: 2\n"
    file = RubricFile.at(project, scripted_suite(), "polite")
    for text in (scaled, scaled.replace("Rude", earlier_edit or "Rude"), scaled):
        file.path.write_text(text)
        file.record_file()
    for word in ("kind", "warm"):
        file.record_suggested(scaled.replace("polite", word), "a drafter")
    kind, warm = (each.version for each in file.history() if each.by_model)

    file.path.write_text(edited := scaled.replace("Rude", "Insulting"))
    file.record_file()
    file.record_suggested(edited.replace("polite", "nice"), "a drafter")
    assert edited.replace("polite", "kind") in [each.text for each in restorable_history(file).values()]
    for version, word in ((kind, "kind"), (warm, "warm")):
        cli("rubric", "restore", "suite", "polite", version)
        assert file.text() == edited.replace("polite", word)

    file.path.write_text(edited := edited.replace("polite", "civil"))
    assert "the question" in cli("rubric", "restore", "suite", "polite", kind, exit=2).stderr
    assert file.text() == edited


@pytest.mark.parametrize(
    ("held_out", "labelled", "said"),
    [(2, CASES, "could be chance"), (0, CASES, "may only fit"), (7, SEEN, "No held-out case is labelled")],
)
def test_a_gain_on_the_cases_that_it_saw_proves_nothing(planted, cli, held_out, labelled, said):
    path = planted(SEEN[:12] + HELD_OUT[:held_out], labelled)
    found = suggested(cli)
    assert found["replay"]["outcome"] == "unclear"
    assert said in found["replay"]["conclusion"]
    path.write_text(found["text"].replace("Is it", "Is  it"))
    replayed = cli("rubric", "replay", "suite", "polite").stdout
    assert said in replayed
    assert "beyond chance" not in replayed + cli("calibrate", "suite", "polite").stdout


def test_a_model_s_authorship_travels_in_a_bundle(planted, cli, tmp_path, monkeypatch):
    path = planted(SEEN[:3], SEEN[:6])
    path.write_text(suggested(cli)["text"])
    cli("export", "latest", "-o", "run.evaldesk")
    shutil.copytree("suite", "clone/suite")
    (tmp_path / "clone/.evaldesk").mkdir()
    monkeypatch.chdir("clone")
    assert "6 labels, 1 model draft." in cli("import", "bundle", "../run.evaldesk").stdout
    history = json.loads(cli("rubric", "history", "suite", "polite", "--json").stdout)
    assert [each["reviewer"] for each in history if each["text"] == (tmp_path / path).read_text()] == [
        "claude-haiku-5-5"
    ]


def test_a_renamed_case_stays_seen_or_held_out(planted, project, cli, model_server):  # noqa: F811
    folder = planted(SEEN[:3] + HELD_OUT[:1], SEEN[:4] + HELD_OUT[:1]).parent.parent
    swapped = dict(zip(HELD_OUT[:3] + SEEN[:1], SEEN[:3] + HELD_OUT[:1], strict=True))
    edit(folder, cases=[{"id": id, "input": input} for id, input in swapped.items()])
    reply(folder, **{input: f"ok dude [{input}] again" for input in swapped.values()})
    made = run(project, folder)
    for id in swapped:
        label(project, made, id, "polite", "fail")
    replayed = suggested(cli)["replay"]
    assert (replayed["seen"]["fixes"], replayed["held_out"]["fixes"], replayed["held_out"]["p_value"]) == (6, 2, 1)
    assert not [brief for brief in model_server.briefs if f"[{HELD_OUT[0]}]" in brief]
    assert "held out" in cli("rubric", "pin", "latest", SEEN[0], "polite", exit=2).stderr
    cli("rubric", "pin", "latest", HELD_OUT[0], "polite")


def test_rounds_keep_to_their_calls_and_only_the_winner_meets_the_held_out(planted, cli, model_server):  # noqa: F811
    planted(SEEN[:8] + HELD_OUT[:7])
    model_server.drafter = lambda brief: learn(brief) if brief["tried"] else forbidding("friend")
    most = 2 * (1 + len(SEEN)) + len(HELD_OUT)
    assert "Allow that many" in cli("rubric", "suggest", "suite", "polite", "--max-calls", 20, exit=2).stderr
    assert suggested(cli, "--max-calls", most + 5, "--dry-run")["calls"] == most
    assert not model_server.calls

    found = suggested(cli, "--max-calls", most)
    assert [each["mistakes"] for each in found["rounds"]] == [len(SEEN), 0]
    assert len(model_server.calls) == most
    assert sum(f"[{HELD_OUT[0]}]" in call.text for call in model_server.calls) == 1


def test_each_further_draft_on_the_held_out_cases_must_show_more(planted, cli, model_server):  # noqa: F811
    planted(SEEN[:8] + HELD_OUT[:6])
    assert suggested(cli)["replay"]["outcome"] == "better"
    model_server.drafter = lambda brief: says(json.dumps({"rule": "", "question": "Is it free of <dude>?"}))
    said = cli("rubric", "suggest", "suite", "polite").stdout
    assert "could be chance for one of 2 versions" in said
    assert "could be chance, p = 0.06" in said
    assert "beyond chance" not in said + cli("calibrate", "suite", "polite").stdout


def test_a_draft_that_gains_nothing_is_not_offered(planted, cli, model_server):  # noqa: F811
    planted(SEEN[:8])
    model_server.drafter = lambda brief: forbidding("mate")
    assert "No draft made fewer mistakes" in cli("rubric", "suggest", "suite", "polite").stdout
    assert not any(f"[{id}]" in call.text for id in HELD_OUT for call in model_server.calls)


def test_a_draft_changes_only_words(planted, cli, model_server):  # noqa: F811
    planted(SEEN[:8])
    draft = {"question": "Is it free of <dude>?\nexternal: x", "safety": True, "scale": {"1": "a", "2": "b"}}
    model_server.drafter = lambda brief: says(json.dumps(draft))
    assert suggested(cli)["text"].endswith("\nquestion: |-\n  Is it free of <dude>?\n  external: x\n")


@pytest.mark.parametrize(
    "answer", [says("Certainly!"), says('{"question": ""}'), says("{", stop_reason="max_tokens"), fault(500, KEY)]
)
def test_a_drafter_that_gives_no_draft_is_an_error(planted, cli, model_server, answer):  # noqa: F811
    path = planted(SEEN[:2], SEEN[:4])
    model_server.drafter = lambda brief: answer
    assert KEY not in cli("rubric", "suggest", "suite", "polite", exit=2).stderr
    assert path.read_text() == RUBRIC


def test_mistakes_on_held_out_cases_alone_are_nothing_to_draft_from(planted, cli):
    planted(HELD_OUT[:3])
    assert "nothing to draft from" in cli("rubric", "suggest", "suite", "polite", exit=2).stderr


def test_a_judge_that_is_a_function_needs_a_drafter(project, cli):
    folder, made = misjudged_run(project)
    label_all(project, made, HARMLESS)
    assert '"drafter:' in cli("rubric", "suggest", folder, "polite", exit=2).stderr
    settings = json.loads((folder / "suite.yaml").read_text())
    (folder / "suite.yaml").write_text(json.dumps(settings | {"drafter": {"python": "drafter.py:draft"}}))
    (folder / "drafter.py").write_text("def draft(brief):\n return {'question': 'Does it avoid the word idiot?'}")
    assert suggested(cli)["text"] == MENDED


def test_a_new_id_and_expected_answer_leave_a_case_held_out(planted, project, cli, model_server):  # noqa: F811
    planted(SEEN[:1] + HELD_OUT[:7], SEEN[:2] + HELD_OUT[:7])
    renamed = dict(zip(SEEN[2:9], HELD_OUT[:7], strict=True))
    edit(Path("suite"), cases=[{"id": id, "input": input, "expected": "Be kind"} for id, input in renamed.items()])
    made = run(project, Path("suite"))
    for id in renamed:
        label(project, made, id, "polite", "fail")
    held_out = suggested(cli)["replay"]["held_out"]
    assert (held_out["fixes"], held_out["p_value"]) == (14, pytest.approx(2 / 2**7))
    assert not [id for id in HELD_OUT for brief in model_server.briefs if f"[{id}]" in brief]


def test_outputs_that_are_copied_into_the_examples_by_hand_measure_nothing(planted, cli):
    path = planted(HELD_OUT[:7], HELD_OUT[:8])
    examples = [{"input": id, "output": f"ok dude [{id}]", "verdict": "fail"} for id in HELD_OUT[:6]]
    path.write_text(json.dumps({"question": "Is it free of <dude>?", "examples": examples}))
    (trial,) = json.loads(cli("rubric", "replay", "suite", "polite", "--json").stdout)["trials"]
    assert (trial["outcome"], trial["held_out"]["fixes"]) == ("unclear", 1)
    cli("rescore", "latest")
    assert sum(json.loads(cli("calibrate", "suite", "polite", "--json").stdout)["confusion"].values()) == 2


def test_a_held_out_case_s_note_does_not_reach_the_drafter_through_its_twin(planted, project, cli, model_server):  # noqa: F811
    planted(SEEN[:8] + HELD_OUT[:1])
    twin = next(id for id in (f"twin{n}" for n in range(9)) if not is_held_out(id))
    edit(Path("suite"), cases=[{"id": twin, "input": HELD_OUT[0]}])
    run(project, Path("suite"))
    suggested(cli)
    assert model_server.briefs
    assert not [brief for brief in model_server.briefs if f"[{HELD_OUT[0]}]" in brief]
