"""Reading conversations: where the reader opens, turns, results, notes and search."""

import json

import pytest

from evaldesk.ledger.reviews import add_annotations
from evaldesk.ledger.samples import get_samples
from evaldesk.records.annotations import Annotation
from support.comparisons import compared, imported, row
from support.workstation import workstation

DIFFERING_CALLS = {
    "airline-06": ["update_reservation_flights(", "HAT172", "HAT132"],
    "airline-26": ["cancel_reservation(", "IFOYYZ"],
    "airline-44": ["get_user_details("],
}


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_each_tau_bench_regression_opens_at_its_differing_call(project, reference, size):
    lines = (reference / "data/taubench/airline_gpt-4o.jsonl").read_text().splitlines()
    rows = [each | {"right": each["passed"]} for each in map(json.loads, lines)]
    before, after = ([each for each in rows if each["trial"] == trial] for trial in (0, 1))
    regressed = [old["id"] for old, new in zip(before, after, strict=True) if old["passed"] and not new["passed"]]
    assert regressed == list(DIFFERING_CALLS)
    compared(project, before, after)
    async with workstation(project, size=size) as driver:
        for _ in regressed:
            wanted = DIFFERING_CALLS[driver.app.screen.panel.current.id]
            assert all(text in driver.screen for text in wanted), driver.screen
            assert f"▸ {wanted[0][:16]}" in driver.screen, driver.screen
            await driver.press("j")


def conversation(id, right, *, wording, cancels):
    def call(name, result):
        asked = {"role": "assistant", "tool_calls": [{"name": name, "arguments": {"id": 81}}]}
        return [asked, {"role": "tool", "name": name, "content": json.dumps(result)}]

    chat = [{"role": role, "content": f"{wording} {n}"} for n in range(4) for role in ("user", "assistant")]
    messages = [{"role": "system", "content": "Be kind.\n" * 40 + "Never cancel."}, *chat, *call("get", {"a": 1})]
    messages += call("cancel", {"padding": "x" * 300, "status": "gone"}) if cancels else []
    ending = "It is **done**: [see](http://a.b) [bold]"
    return row(id, ending, right=right, plan=id, messages=[*messages, {"role": "assistant", "content": ending}])


def talks(project):
    before = [conversation(id, True, wording="hello", cancels=False) for id in ("pro", "free")]
    return compared(project, before, [conversation("pro", False, wording="greetings", cancels=True), before[1]])


def add_note(project, run, text, turn, **more):
    (sample,) = get_samples(project.ledger, run.id, ["pro"])["pro"]
    where = {"output_hash": sample.output_hash, "run": run.id, "case_id": "pro", "sample": 0, "turn": turn}
    note = Annotation(suite="shop", kind="note", author="reviewer", note=text, **where, **more)
    add_annotations(project.ledger, [note])
    return note


async def test_turns_results_folds_and_the_raw_text(project):
    talks(project)
    async with workstation(project) as driver:
        pane = driver.app.screen.pane
        assert "new call: cancel(id: 81)" in driver.screen
        assert f"{pane.turn} ▸ cancel(id: 81)" in driver.screen
        assert not any(text in driver.screen for text in ("greetings", "Be kind", "gone", "**"))
        assert "It is done: [see](http://a.b) [bold]" in driver.screen
        call = pane.turn
        await driver.press(".", "enter")
        assert pane.turn == call + 1
        assert '  "status": "gone"' in driver.screen
        await driver.press("enter", ",", ",", "enter")
        assert "gone" not in driver.screen
        assert all(text in driver.screen for text in ("greetings 3", "Be kind"))
        assert "Never cancel" not in driver.screen
        await driver.press("v", "v")
        assert "**done**" in driver.screen
        await driver.press("f")
        assert "never a check" in driver.notices[-1]


async def test_search_covers_notes_and_fields_and_goes_to_its_match(project):
    _, new = talks(project)
    taken_back = add_note(project, new, "mistaken", None)
    add_note(project, new, "too hasty", None, retracts=taken_back.id)
    add_note(project, new, "skips the policy", 4)
    async with workstation(project, size=(120, 30)) as driver:
        screen, lines = driver.app.screen, driver.screen.split("\n")
        above = next(n for n, line in enumerate(lines) if "4 user  greetings 1" in line)
        assert "✎ skips the policy  reviewer" in lines[above + 1]
        assert "too hasty" in driver.screen and "mistaken" not in driver.screen
        assert "free  question" in driver.screen
        for text, found in {
            "note:policy": ["pro"],
            "hasty": ["pro"],
            "mistaken": [],
            "output:greetings": [],
            "output:DONE !plan:pro": ["free"],
            "expected:done": [],
            '"never cancel" plan:p*': ["pro"],
        }.items():
            screen.panel.search.fill(text)
            await driver.settle()
            assert list(screen.panel.cases.items) == found, text
        assert "Never cancel." in driver.screen and "match 1 of 1" in driver.screen
        assert ("Never cancel", " found") in screen.pane.lines[screen.pane.cursor]


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_calibrate_shows_the_turns_and_their_results_but_no_ticks(project, size):
    talk = conversation("pro", True, wording="hello", cancels=True) | {
        "expected_tool_calls": [{"name": "get", "arguments": {}}]
    }
    imported(project, "new", [talk | {"kind": True}])
    async with workstation(project, size=size) as driver:
        await driver.press("3", *"." * 13)
        assert '◂ {"padding"' in driver.screen and "expected" not in driver.screen
        await driver.press("enter")
        assert '"padding":' in driver.screen and '{"padding"' not in driver.screen
        assert any('"status": "gone"' in text for line in driver.app.screen._output.lines for text, _ in line)
