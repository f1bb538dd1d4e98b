"""Reading conversations: where the reader opens, turns, results, notes and search."""

import json

import pytest

from support.comparisons import compared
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
            print(driver.screen)
            await driver.press("j")
