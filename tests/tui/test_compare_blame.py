from asyncio import to_thread

from support.running import python_suite
from support.suites import run, run_and_approve, write
from support.workstation import workstation

AGENT = """
def answer(input):
    rules = open("prompt.md").read()
    return {"output": "ok" if "Be kind" in rules else "no", "cost": COST}
"""


def changed(project, cost):
    agent = AGENT.replace("COST", str(cost))
    folder = python_suite(agent, ["cats"], files={"prompt.md": "Greet the guest.\nBe kind.\nSay goodbye.\n"})
    run_and_approve(project, folder, repeats=5)
    write(folder, {"prompt.md": "Greet the guest warmly.\nSay goodbye.\n"})
    run(project, folder, repeats=5)


async def test_two_keys_lead_to_the_guilty_line(project):
    await to_thread(changed, project, 0)
    async with workstation(project) as driver:
        assert "B blame" in driver.screen
        await driver.press("B")
        assert "prompt.md, removed line 2 breaks 1 case (c0)." in driver.notices[-1]
        await driver.press("d")
        (marked,) = [line for line in driver.screen.splitlines() if "◀" in line]
        assert "Be kind.  ◀ removing this breaks c0" in marked
        saved = project.ledger.rows("select * from blames")
        await driver.press("escape", "B")
        assert "◀" in driver.screen
        assert project.ledger.rows("select * from blames") == saved


async def test_a_diff_that_is_open_gets_its_marks(project):
    await to_thread(changed, project, 0)
    async with workstation(project) as driver:
        await driver.pilot.press("B")
        await driver.until("▶ blame")
        await driver.pilot.press("d")
        await driver.until("◀ removing this breaks c0")
        await driver.press("escape")
        assert "What changed" not in driver.screen


async def test_a_costly_blame_asks_first(project):
    await to_thread(changed, project, 0.5)
    async with workstation(project) as driver:
        await driver.press("B")
        assert "about 14 samples, about $7.00" in driver.screen
        await driver.press("n")
    assert not project.ledger.rows("select * from blames")
