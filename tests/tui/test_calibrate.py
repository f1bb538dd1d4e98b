import asyncio
import json
import sys
from pathlib import Path

import pytest
from textual.events import Paste

from evaldesk.importers.verdicts import VerdictField
from evaldesk.ledger.reviews import get_annotations, get_labels
from evaldesk.records.labels import latest_labels
from evaldesk.suite.rubrics import parse_rubric
from evaldesk.workflows.gate.verdict import gate_run
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.upkeep.demo import prepare_demo
from support.imports import import_file, write_rows
from support.labelled import CASES, HARMLESS, HELD_OUT, INSULTING, MENDED, RUBRIC, label_all, misjudged_run, truth
from support.screens import held, type_ahead
from support.suites import reply, run, scripted_suite
from support.workstation import workstation


@pytest.fixture
def misjudged(project):
    return misjudged_run(project)


def current(driver):
    return driver.app.base_screen.session.current.case


async def retype_question_end(driver, old, new):
    await driver.pilot.press("down", "end", *["backspace"] * len(old))
    await driver.type(new)


def scored_run(project, outputs=("first", "second", "third")):
    rows = [{"id": f"c{n}", "input": "hi", "output": text, "judge": 5} for n, text in enumerate(outputs)]
    import_file(
        project, write_rows("rows.jsonl", rows), "suite", "r", VerdictField("judge", "good", "judge"), bars={"good": 4}
    )
    Path("suite/rubrics/good.yaml").write_text("question: Is it good?\nexternal: judge\npass_at: 4\n")


async def test_label_edit_replay_and_adopt_and_the_gate_follows(project, misjudged):
    folder, made = misjudged
    unlabelled, by_key = INSULTING[1], HARMLESS + INSULTING
    label_all(project, made, set(CASES) - set(by_key))

    def regressed():
        gated = gate_run(project, project.load_suite(folder), project.run("candidate"))
        changes = gated.review.comparison.where(lambda move: move.state == "regressed")
        return {change.id for change in changes}, {reason.code for reason in gated.verdict.reasons}

    assert regressed()[0] == set(HARMLESS)
    async with workstation(project) as driver:
        await driver.press("3")
        for _ in by_key:
            await driver.press("s" if current(driver) == unlabelled else truth(current(driver))[0])
        assert "Only the 1 that you skipped" in driver.screen
        assert regressed()[0] == {INSULTING[0]}

        await driver.press("e")
        assert f"✗ {INSULTING[0]}  false pass" in driver.screen
        await retype_question_end(driver, "being rude?", "the word idiot?")
        await driver.press("ctrl+r")
        assert "up to 23 judge calls" in driver.screen
        await driver.press("y")
        assert "held-out outputs it fixes 2 and breaks 0" in driver.screen
        assert f"▲ {INSULTING[0]}  pass → fail" in driver.screen
        assert not any(f"▲ {id} " in driver.screen for id in HELD_OUT)
        assert (folder / "rubrics/polite.yaml").read_text() == RUBRIC

        await driver.press("a")
        assert "up to 25 judge calls" in driver.screen
        await driver.press("y")
        assert "under an earlier wording" in driver.screen
        await driver.press("n")
        await driver.until("kappa 1.000")
        await driver.press("2")
        await driver.until("2 regressed")

    assert (folder / "rubrics/polite.yaml").read_text() == MENDED
    cases, reasons = regressed()
    assert cases == set(INSULTING)
    assert "stale" not in reasons
    assert project.run("candidate").progress.target_calls == made.progress.target_calls


async def test_the_verdict_is_hidden_until_the_answer_and_undo_returns(project, misjudged):
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("3")
        first = current(driver)
        assert "Does it avoid being rude?" in driver.screen
        assert "looked for" not in driver.screen
        await driver.press("n")
        await driver.type("an apology")
        await driver.press("enter", "p")
        assert "a false fail" in driver.screen
        assert "looked for rude" in driver.screen
        assert current(driver) != first

        await driver.press("u")
        assert current(driver) == first
        await driver.press("f", "]", "p", "N")
        await driver.type("fine")
        await driver.press("enter")
    assert [(each.verdict, each.note, each.blind, each.drawn) for each in get_labels(project.ledger, "suite")] == [
        ("pass", "an apology", True, "ranked"),
        (None, "", True, "ranked"),
        ("fail", "an apology", False, "ranked"),
        ("pass", "", True, "random"),
        ("pass", "fine", True, "random"),
    ]


async def test_keys_faster_than_the_ledger_label_different_outputs_and_survive_quitting(project, misjudged):
    async with workstation(project) as driver:
        await driver.press("3")
        for key in "pfpfp":
            await driver.app.base_screen.run_action(f"answer('{'pass' if key == 'p' else 'fail'}')")
    labels = get_labels(project.ledger, "suite")
    assert "".join(each.verdict[0] for each in labels) == "pfpfp"
    assert len({each.case_id for each in labels}) == 5


async def test_without_a_scale_digits_score_only_when_asked_to(project):
    scored_run(project)
    async with workstation(project) as driver:
        await driver.press("3", "4")
        assert driver.app.current_mode == "ledger"
        await driver.press("3")
        assert "Is it good?" in driver.screen
        await driver.press("d", "2", "4", "escape", "1")
        assert driver.app.current_mode == "runs"
    assert [(each.verdict, each.score) for each in get_labels(project.ledger, "suite")] == [("fail", 2), ("pass", 4)]


async def test_outputs_and_rubrics_are_drawn_as_text(project):
    scored_run(project, ["see [/note] [bold] \x1b[2J"])
    Path("suite/rubrics/good.yaml").write_text("external: judge # \u202e \x1b[2J\n", "utf-8")
    async with workstation(project) as driver:
        await driver.press("3")
        assert "see [/note] [bold] ␛[2J" in driver.screen
        await driver.press("e")
        assert "# � �[2J" in driver.screen


async def test_a_draft_outlives_an_error_and_quitting_and_the_history_leads_back(project, misjudged):
    folder, _ = misjudged
    async with workstation(project) as driver:
        await driver.press("3", "e", "ctrl+l")
        await retype_question_end(driver, "rude?", "a: b")
        await driver.press("ctrl+s")
        assert "polite.yaml, line 2" in driver.screen
    async with workstation(project) as driver:
        await driver.press("3")
        assert "e resumes your draft" in driver.screen
        await driver.press("e")
        assert "being a: b" in driver.screen
        await driver.press("ctrl+t")
        assert "+question: Does it avoid being rude?" in driver.screen
        await driver.press("b")
        assert "The same as the file" in driver.screen
        await driver.press("ctrl+t")
        assert "draft, set aside" in driver.screen
    assert (folder / "rubrics/polite.yaml").read_text() == RUBRIC


async def test_pinning_a_disagreement_and_editing_outside(project, misjudged, monkeypatch):
    folder, made = misjudged
    label_all(project, made)
    Path("editor.py").write_text("import sys\nopen(sys.argv[-1], 'a').write('# from outside')")
    monkeypatch.setenv("VISUAL", f"{sys.executable} editor.py")
    async with workstation(project) as driver:
        await driver.press("3")
        assert "false pass" in driver.screen
        await driver.press("j", "i")
        assert "output: ok, idiot" in driver.screen
        await driver.press("ctrl+o")
        assert "# from outside" in driver.screen
    assert (folder / "rubrics/polite.yaml").read_text() == RUBRIC


async def test_a_dispute_is_settled_without_seeing_the_judge(project, misjudged):
    _, made = misjudged
    label(project, made, HARMLESS[0], "polite", "pass", by="first", note="only an apology")
    label(project, made, HARMLESS[0], "polite", "fail", by="second")
    async with workstation(project) as driver:
        await driver.press("3", "]", "]", "]")
        assert '"only an apology"' in driver.screen
        assert "looked for" not in driver.screen
        assert "false fail" not in driver.screen
        await driver.press("p")
        assert "Nothing is waiting here" in driver.screen
    assert [len(votes) for votes in latest_labels(get_labels(project.ledger, "suite")).values()] == [3]


async def test_a_suite_without_rubrics_says_so(project):
    await asyncio.to_thread(run, project, scripted_suite(cases=1, rubrics=[]))
    async with workstation(project) as driver:
        await driver.press("3", "p", "e", "m", "]")
        assert "there is no judge to calibrate" in driver.screen


async def test_each_case_shows_its_own_inline_rubric(project):
    cases = [{"id": word, "input": word, "rubric": f"Does it avoid {word}?"} for word in ("slang", "jargon")]
    await asyncio.to_thread(run, project, scripted_suite(cases=cases, rubrics=[]))
    async with workstation(project) as driver:
        await driver.press("3")
        for _ in cases:
            assert f"Does it avoid {current(driver)}?" in driver.screen
            await driver.press("p")


async def test_a_pasted_note_outlives_a_skip_an_undo_and_the_workstation(project, misjudged):
    async with workstation(project) as driver:
        await driver.press("3", "n")
        driver.app.post_message(Paste("first line\nsecond line"))
        await driver.settle()
        await driver.press("enter", "s", "u", "s")
    assert [(each.kind, each.note) for each in get_annotations(project.ledger, "suite")] == [
        ("note", "first line second line")
    ]
    async with workstation(project) as driver:
        await driver.press("3", "p")
    assert [each.note for each in get_labels(project.ledger, "suite")] == ["first line second line"]


async def test_a_long_paste_can_be_undone_and_redone(project, misjudged):
    async with workstation(project) as driver:
        await driver.press("3", "e", "ctrl+l")
        box = driver.app.focused
        before = box.text
        driver.app.post_message(Paste("# pasted\n" * 80))
        await driver.settle()
        await driver.press("ctrl+z")
        assert box.text == before
        await driver.press("ctrl+y")
        assert (box.text.count("# pasted"), box.cursor_location) == (80, (80, 0))


async def test_a_note_typed_without_waiting_for_its_box_is_whole(project, misjudged):
    async with workstation(project) as driver:
        await driver.press("3")
        await type_ahead(driver, *"nfine", "enter")
        await driver.press("p")
    assert [(each.verdict, each.note) for each in get_labels(project.ledger, "suite")] == [("pass", "fine")]


SCALED = "# ours\nquestion: Is it good?\nscale:\n  1: Bad\n  2: Fair\n  4: Good\npass_at: 4\n"


@pytest.fixture
def demo(tmp_path):
    return prepare_demo(tmp_path / "demo")


@pytest.fixture
def scaled(project):
    """The file of a rubric with a scale, which has judged a run."""
    path = scripted_suite(cases=4) / "rubrics/polite.yaml"
    path.write_text(SCALED)
    Path("suite/scale.py").write_text("def judge(rubric, sample):\n return 4")
    settings = json.loads(Path("suite/suite.yaml").read_text())
    Path("suite/suite.yaml").write_text(json.dumps(settings | {"judge": {"python": "scale.py:judge"}}))
    run(project, "suite")
    return path


async def test_on_a_scale_digits_score_and_the_first_line_says_what_they_show(project, scaled):
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("3", "d", "4", "1")
        assert "The judge misses 1 of 1 failure" in driver.screen.splitlines()[1]
        assert "judge passes 100" in driver.screen
        await driver.press("escape", "4")
        assert driver.app.current_mode == "ledger"
        await driver.press("3", "d", "2")
    assert [each.score for each in get_labels(project.ledger, "suite")] == [4, 1, 2]


async def test_a_digit_does_what_the_top_bar_offers(project, scaled):
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("3", "5")
        assert "2 Compare" in driver.screen and "Press d first" in driver.notices[-1]
        await driver.press("2")
        assert driver.app.current_mode == "compare"
        await driver.press("3", "d", "n", "escape")
        assert "2 Compare" not in driver.screen and "esc stop scoring" in driver.screen
        driver.app.go("runs")  # as a click does
        await driver.press("3")
        assert "2 Compare" in driver.screen
        await driver.press("4")
        assert driver.app.current_mode == "ledger"
    assert not get_labels(project.ledger, "suite")


async def test_at_the_least_size_what_was_retrieved_is_in_view_before_and_after_a_label(project):
    folder = scripted_suite(cases=3)
    (folder / "rubrics/polite.yaml").write_text(f"question: {'Is it grounded, and not rude? ' * 5}\n")
    answer = {"output": "ok, and so on. " * 7, "context": ["A first passage. " * 5, "The last passage."]}
    reply(folder, c0=answer, c1=answer, c2=answer)
    await asyncio.to_thread(run, project, folder)
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("3")
        assert all(text in driver.screen for text in ("The last passage.", "up to 20 likely", "hidden until"))
        await driver.press("f")
        assert all(text in driver.screen for text in ("The last passage.", "up to 19 more likely", "looked for"))


async def test_the_question_and_scale_are_edited_as_plain_text(project, scaled):
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("3", "e", "end")
        await driver.type(" Rule: be kind")
        await driver.press("tab", "end")
        await driver.type(": #1")
        await driver.press("ctrl+t", "b")
        assert "The same as the file" in driver.screen
        await driver.press("ctrl+t", "b", "ctrl+l")
        assert "# ours" in driver.screen
        await driver.press("ctrl+l", "ctrl+s", "y")
        assert driver.notices[-1].endswith("is in force.")
    wording = parse_rubric(scaled.read_text(), scaled).wording
    assert wording == ("Is it good? Rule: be kind", {1: "Bad: #1", 2: "Fair", 4: "Good"})
    assert scaled.read_text().startswith("# ours\n")


async def test_the_demo_goes_from_a_wrong_verdict_to_an_adopted_suggestion(demo):
    path = demo.folder_of("support") / "rubrics/helpful.yaml"
    before = path.read_text()
    async with workstation(demo) as driver:
        await driver.press("3")
        while current(driver) != "late-parcel":
            await driver.press("s")
        await driver.press("d", "4")
        assert "a false fail" in driver.screen
        await driver.press("e", "ctrl+n")
        assert "stand-in" in driver.screen
        await driver.press("y")
        await driver.until("Drafted by stand-in")
        assert path.read_text() == before
        await driver.press("a", "y")
        assert driver.notices[-1].endswith("is in force.")
    assert path.read_text() == before.replace(' or "sorry"', "")


async def test_a_label_typed_before_its_output_has_come_is_refused_aloud(project, misjudged):
    async with workstation(project) as driver:
        with held("evaldesk_tui.screens.calibrate.screen.queue_page"):
            await driver.press_while_held("3", "p")
            assert "still loading, so that key did nothing" in driver.notices[-1]
        await driver.settle()
        with held("evaldesk_tui.screens.calibrate.screen.queue_page"):
            await driver.press_while_held("right_square_bracket", "f", "s")
            assert driver.notices[-2:] == [f"Not {done}: no output was on screen." for done in ("labelled", "skipped")]
    assert not get_annotations(project.ledger, "suite")


async def test_a_score_typed_while_a_queue_loads_does_not_change_screens(project):
    scored_run(project)
    async with workstation(project) as driver:
        await driver.press("3", "d")
        with held("evaldesk_tui.screens.calibrate.screen.queue_page"):
            await driver.press_while_held("right_square_bracket", "2")
        assert (driver.app.current_mode, driver.notices) == ("calibrate", ["Not labelled: no output was on screen."])


async def test_notes_and_figures_that_are_typed_ahead_wait_for_the_queue(project, misjudged):
    async with workstation(project) as driver:
        await type_ahead(driver, "3", "n", *"puff", "enter", "p", "p", "m")
        ahead = driver.screen
        await driver.press("escape", "m")
        assert driver.screen == ahead
    assert [each.note for each in get_labels(project.ledger, "suite")] == ["puff", ""]


@pytest.mark.parametrize("typed", ["", "So "])
async def test_adopting_warns_of_a_change_to_the_file_since_the_editor_opened(project, misjudged, typed):
    path = misjudged[0] / "rubrics/polite.yaml"
    async with workstation(project) as driver:
        await driver.press("3", "e", "ctrl+s")
        assert "Adopt the draft?" in driver.screen and "has changed" not in driver.screen
        await driver.press("n")
        path.write_text(RUBRIC + "safety: true\n")
        await driver.press(*typed, "ctrl+s")
        assert "The file has changed" in driver.screen.partition("Adopt the draft?")[2].partition("This saves")[0]


async def test_keys_wait_for_the_editors_own_dialogs(project, misjudged):
    folder, _ = misjudged
    async with workstation(project) as driver:
        await type_ahead(driver, "3", "e", "ctrl+t", *"jk", "escape", "ctrl+s", "n")
        assert "The same as the file" in driver.screen and "Adopt the draft?" not in driver.screen
    assert (folder / "rubrics/polite.yaml").read_text() == RUBRIC


async def test_typing_adds_to_the_note_of_the_last_label(project, misjudged):
    async with workstation(project) as driver:
        await driver.press("3", "p")
        for word in "one", "two":
            await driver.press("N")
            await driver.type(word)
            await driver.press("enter")
    assert get_labels(project.ledger, "suite")[-1].note == "onetwo"
