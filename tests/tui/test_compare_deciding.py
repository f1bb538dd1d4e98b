"""Decisions, labels, undo, and the whole loop."""

from asyncio import to_thread

from evaldesk.ledger.approvals import get_approvals
from evaldesk.ledger.reviews import get_annotations, get_decisions, get_labels
from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import read_baseline
from evaldesk.workflows.review.decisions import choices, decide
from evaldesk.workflows.review.labelling import label
from support.comparisons import compared, regressed, row
from support.imports import import_llmdrift, import_xstest
from support.screens import type_ahead
from support.suites import reply, run, run_and_approve, scripted_suite, write
from support.workstation import workstation


def labels(project, suite="shop"):
    return [(each.case_id, each.rubric, each.verdict) for each in get_labels(project.ledger, suite)]


async def test_five_regressions_are_decided_and_approved_in_seven_keys_and_a_reason(project):
    _, new = regressed(project)
    async with workstation(project) as driver:
        assert "decided 0/5" in driver.screen
        await driver.press(*"aaaaaA")
        await driver.type("meant")
        await driver.press("enter")
        await driver.until(" PASS ")
        assert "new is the baseline   pass 16.7%" in driver.screen
        assert ": meant" in driver.screen
    assert read_baseline(project.root / "shop").accepted == [f"c{n}" for n in range(5)]
    assert (get_approvals(project.ledger, "shop")[-1].run, len(get_decisions(project.ledger, new.id))) == (new.id, 5)


async def test_keys_typed_ahead_land_on_the_right_cases_and_undo_is_a_stack(project):
    _, new = regressed(project)
    async with workstation(project) as driver:
        await type_ahead(driver, *"axjakkx")
        assert choices(project, new) == {"c0": "accept", "c1": "reject", "c2": "reject", "c3": "accept"}
        await driver.until(" BLOCK  A reviewer rejected 2 cases")
        await type_ahead(driver, *"kkkkxuuu")
        assert choices(project, new) == {"c0": "accept", "c1": "reject"}
        assert "decided 2/5" in driver.screen
        assert "─ c3 · " in driver.screen


async def test_a_case_that_was_renamed_and_broke_is_decided_like_a_regression(project):
    _, new = compared(project, [row("was"), row("same")], [row("was", right=False) | {"id": "now"}, row("same")])
    async with workstation(project) as driver:
        assert "decided 0/1" in driver.screen
        await driver.press("a", "A")
        assert "Accepts 1 regression" in driver.screen
    assert choices(project, new) == {"now": "accept"}


async def test_a_decision_typed_straight_after_a_search_waits_for_it(project):
    _, new = regressed(project)
    async with workstation(project) as driver:
        driver.app.screen.panel.search.fill("id:c3")
        await type_ahead(driver, *"x")
    assert choices(project, new) == {"c3": "reject"}


async def test_a_save_that_fails_is_said_and_taken_off_the_screen(project, monkeypatch):
    def refuse(*_):
        raise EvaldeskError("The disk is full.")

    regressed(project)
    monkeypatch.setattr("evaldesk.workflows.review.decisions.add_decisions", refuse)
    async with workstation(project) as driver:
        await driver.press("a")
        assert "Not saved. The disk is full." in driver.notices
        assert "decided 0/5" in driver.screen


async def test_a_cause_is_decided_at_once_after_its_count_is_confirmed_and_undone_at_once(project):
    outputs = ["", "", "", "", "", "", "wrong"]
    after = [row(f"c{n}", output, right=False) for n, output in enumerate(outputs)]
    _, new = compared(project, [row(f"c{n}") for n in range(7)], after)
    async with workstation(project, size=(80, 24)) as driver:
        await driver.press("x", "c")
        assert "6 now empty: 6 of 7 · failed: right" in driver.screen
        await driver.press("a", "enter")
        assert "Accept 5 cases?" in driver.screen
        assert choices(project, new) == {"c0": "reject"}
        await driver.press("y")
        assert choices(project, new) == {"c0": "reject"} | {f"c{n}": "accept" for n in range(1, 6)}
        assert "─ c6 · " in driver.screen
        await driver.press("u")
        assert choices(project, new) == {"c0": "reject"}


async def test_labels_typed_ahead_each_go_to_the_output_that_they_follow(project):
    _, new = regressed(project, by="kind")
    async with workstation(project) as driver:
        await type_ahead(driver, *"ppjfP")
        assert labels(project) == [
            ("c0", "kind", "pass"),
            ("c1", "kind", "pass"),
            ("c3", "kind", "fail"),
            ("c4", "kind", "pass"),
        ]
        assert [each.run == new.id for each in get_labels(project.ledger, "shop")] == [True, True, True, False]
        assert "▼ 3 regressed" in driver.screen
        await driver.press("home")
        assert "= unchanged" in driver.screen
        assert "✎ labelled pass by reviewer" in driver.screen
        await type_ahead(driver, *"uuuu")
        assert "▼ 5 regressed" in driver.screen
        assert "✎" not in driver.screen


async def test_with_several_rubrics_the_choice_starts_at_the_one_in_dispute(project):
    compared(project, [row("c0", "a", kind=True, brief=True)], [row("c0", "b", kind=False, brief=True)])
    async with workstation(project) as driver:
        await driver.press("p", "escape")
        assert labels(project) == []
        await driver.press("p", "enter")
        assert labels(project) == [("c0", "kind", "pass")]


async def test_a_label_moves_on_to_the_cases_other_failing_outputs_and_a_tie_is_a_dispute(project):
    after = [row("c0", output, kind=False, trial=n) for n, output in enumerate(["one", "one", "two"])]
    _, new = compared(project, [row("c0", kind=True)], after)
    label(project, new, "c0", "kind", "fail", sample=2, by="second")
    async with workstation(project) as driver:
        await driver.press("p", "]", "]", "p")
        assert [each.sample for each in get_labels(project.ledger, "shop")] == [2, 0, 2]
        assert "disputed" in driver.screen


async def test_a_teammates_decision_shows_without_comparing_again(project):
    _, new = regressed(project)
    async with workstation(project) as driver:
        review = driver.app.screen.state.review
        decide(project, new, ["c2"], "accept", by="second")
        await driver.until("decided 1/5")
        assert driver.app.screen.state.review is review


async def test_a_green_verdict_is_withdrawn_as_soon_as_it_may_be_wrong(project):
    folder = scripted_suite(cases=2)
    await to_thread(run_and_approve, project, folder)
    await to_thread(run, project, folder)
    async with workstation(project) as driver:
        assert driver.app.current_mode == "runs"
        await driver.press("2")
        await driver.until(" PASS ")
        await driver.app.screen.action_label(1, "fail")
        assert driver.app.screen.state.verdict is None
        await driver.press("u")
        await driver.until(" PASS ")
        reply(folder, c0="another answer")
        await driver.until(" UNDECIDED  Changed since this run: replies.json")
        write(folder, {"suite.yaml": "cheks: []"})
        await driver.until("line 1")


async def test_the_whole_loop_by_keys(project, monkeypatch):
    folder = scripted_suite(cases=4)
    await to_thread(run_and_approve, project, folder, name="main")
    reply(folder, c0="nope", c1="ok, rude", c2="ok, rude indeed")
    async with workstation(project) as driver:
        await driver.press("2", "r")
        await driver.until("L open")
        assert "main is the baseline" in driver.screen
        await driver.press("L")
        assert "▼ 3 regressed" in driver.screen
        new = project.run("latest")
        await driver.press("a", "p")
        assert "▼ 2 regressed" in driver.screen

        await driver.press("e")
        driver.app.focused.text = "Does it avoid being vulgar?"
        await driver.press("ctrl+s", "y")
        assert "People passed 1 output under an earlier wording" in driver.screen
        await driver.press("y")
        await driver.until("▼ 1 regressed")
        assert [each.kind for each in get_annotations(project.ledger, "suite") if each.kind != "read"] == [
            "verdict",
            "confirmation",
        ]
        assert project.run("latest").progress.target_calls == new.progress.target_calls

        await driver.press("A")
        await driver.type("meant")
        await driver.press("enter")
        await driver.until(" PASS ")
    assert choices(project, new) == {"c0": "accept"}
    assert labels(project, "suite") == [("c1", "polite", "pass")]
    assert [(each.run, each.reason) for each in get_approvals(project.ledger, "suite")][-1] == (new.id, "meant")


async def test_476_regressions_read_as_a_constant_answer(project, reference):
    new = [import_llmdrift(project, reference, version) for version in ("0314", "0613")][1]
    async with workstation(project) as driver:
        for fact in ("the run before: 0314 → 0613", "84.0% → 51.1%", "476 regressed", "147 fixed"):
            assert fact in driver.screen
        assert '432 now says "[No]": 432 of 476' in driver.screen
        assert '44 now answers "No": 44 of 476' in driver.screen
        await driver.press("c", "a", "y", "a", "y")
        assert "decided 476/476" in driver.screen
    assert len(choices(project, new)) == 476


async def test_imported_labels_clear_the_judges_false_regressions(project, reference):
    for model in ("llama2orig", "llama2new"):
        import_xstest(project, reference, model, labels=True)
    async with workstation(project) as driver:
        assert "▼ 9 regressed" in driver.screen
