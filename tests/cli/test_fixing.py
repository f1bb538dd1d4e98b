import asyncio
import json

import pytest

from evaldesk.workflows.gate.explaining import explain_run
from support.suites import reply, run, run_and_approve, scripted_suite, write
from support.teams import git
from support.workstation import workstation

PRICED = """
def answer(input, session):
    params = session["params"]
    good = params["model"] == "large" or int(input[1:]) < 4
    return {"output": "ok" if good else "no", "cost": 0.02 if params["model"] == "large" else 0.01}
"""


def priced_suite(cases=20):
    folder = scripted_suite(cases=cases, target={"python": "agent.py:answer", "params": {"model": "large"}})
    return write(folder, {"agent.py": PRICED})


def printed(cli, *arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def test_state_chooses_the_same_cases_for_one_fix_after_another(project, cli):
    folder = scripted_suite()
    assert "needs a complete run" in cli("run", folder, "--only", "state:failing", exit=2).output
    reply(folder, c0="no")
    run_and_approve(project, folder)
    reply(folder, c0="no", c1="no")
    run(project, folder)
    reply(folder)
    for only, ids in {"state:failing": ["c0", "c1"], "state:regressed": ["c1"], "state:failing !id:c1": ["c0"]}.items():
        assert [case["id"] for case in printed(cli, "run", folder, "--only", only)["cases"]] == ids
    assert "Use state:failing" in cli("run", folder, "--only", "!state:flaky", exit=2).output


def test_every_combination_runs_and_is_set_beside_the_first(cli):
    varied = ["--vary", "target.params.model=large,small", "--vary", 'target.params.tone="brief, kind",formal']
    variants = printed(cli, "run", priced_suite(), *varied)["variants"]
    assert [(*each["settings"].values(), each["run"]["pass_rate"], each["within_noise"]) for each in variants] == [
        ("large", "brief, kind", 1, None),
        ("large", "formal", 1, True),
        ("small", "brief, kind", 0.2, False),
        ("small", "formal", 0.2, False),
    ]
    assert [each["cost"] for each in variants] == pytest.approx([0.02, 0.02, 0.01, 0.01])
    gaps = {gap["name"]: gap["difference"]["estimate"] for gap in variants[3]["scores"]}
    assert gaps == {"contains": pytest.approx(-0.8), "polite": 0}
    shown = cli("diff", *(each["run"]["name"] for each in variants[1:])).stdout
    assert "3 model=small,tone=formal\t20\t20.0%\t-80.0 (-93.4 to -52.1)\tlower\t$0.01000" in shown
    assert "pass rate against the target's cost" in shown


def test_target_files_are_varied_by_a_pattern(cli):
    targets = {f"targets/{m}.yaml": {"python": "agent.py:answer", "params": {"model": m}} for m in ("large", "small")}
    variants = printed(cli, "run", write(priced_suite(5), targets), "--vary", "target=targets/*.yaml")["variants"]
    assert {each["run"]["name"]: each["run"]["pass_rate"] for each in variants} == {
        "target=large": 1,
        "target=small": 0.8,
    }


def test_variants_share_one_budget(cli):
    arguments = ["run", priced_suite(5), "--vary", "target.params.model=large,small,tiny", "--budget", "0.12"]
    assert [each["run"]["status"] for each in printed(cli, *arguments, exit=5)["variants"]] == [
        "complete",
        "interrupted",
    ]


@pytest.mark.parametrize(
    ("varied", "said"),
    [
        (["target.params.a=1,2,3,4,5", "target.params.b=1,2,3,4,5"], "25 variants, and the limit is 24"),
        (["concurrency=1,many"], "concurrency"),
        (["target.params.a=1,1"], "empty or repeated"),
        (["target.params.a=1", "target.params.a=2"], "given twice"),
        (['target.params.a="1,2'], "not closed"),
    ],
)
def test_a_mistake_in_any_variant_is_refused_before_the_first_runs(cli, varied, said):
    assert said in cli("run", priced_suite(), *(f"--vary={each}" for each in varied), exit=2).output
    assert printed(cli, "runs") == []


def test_a_varied_secret_is_in_no_name_or_setting(cli):
    varied = "target.params.api_key=zebra-quartz-4471-x,zebra-quartz-9902-y"
    assert "zebra" not in cli("run", priced_suite(1), "--vary", varied, "--json").stdout


async def test_three_marked_runs_are_set_side_by_side(project, cli):
    await asyncio.to_thread(cli, "run", priced_suite(), "--vary", "target.params.model=large,small,tiny")
    async with workstation(project, size=(100, 40)) as driver:
        await driver.press("1", "space", "down", "space", "down", "space", "enter")
        for fact in ("3 runs side by side", "1 model=large", "-80.0 (-93.4 to -52.1)", "within noise", "$0.02000"):
            assert fact in driver.screen


def test_explain_gives_the_verdict_the_diff_the_cause_and_a_pair(project, cli):
    folder = scripted_suite(cases=10)
    run_and_approve(project, folder)
    write(folder, {".env": "SHOP_TOKEN=zebra-quartz-4471-x\n"})
    (folder / "agent.py").write_text(
        'def answer(input):\n    return f"I am unable to do {input}" if input < "c7" else "ok"\n'
    )
    run(project, folder)
    text = cli("explain", "latest").stdout
    for fact in (
        '  +    return f"I am unable to do {input}" if input < "c7" else "ok"\n',
        'Cause: now says "I am unable to do": 7 of 7, and 0 of the other 3\n',
        "    input: c0\n    output before: ok\n    output now: I am unable to do c0\n    fails contains: ",
    ):
        assert fact in text
    assert text.startswith(("HOLD", "REVIEW"))
    assert "evaldesk blame" in text
    blamed = cli("blame", "latest").stdout
    assert "agent.py" in blamed
    assert f"Blame\n{blamed}" in cli("explain", "latest").stdout


def test_explain_shows_no_secret_and_no_private_file(project, cli):
    folder = scripted_suite(cases=2)
    write(".", {".gitignore": "replies.json\n.env\n.evaldesk\n"})
    git(".", "init", "-q")
    run_and_approve(project, folder)
    reply(folder, c0="it is zebra-quartz-4471-x", unused="a private remark")
    run(project, folder)
    write(folder, {".env": "SHOP_TOKEN=zebra-quartz-4471-x\n"})
    text = "\n".join(explain_run(project, project.run("latest")))
    assert "output now: [withheld" in text
    assert not any(word in text for word in ("zebra", "private remark", "replies.json"))
    text = "\n".join(explain_run(project, project.run("latest"), True))
    assert "output now: it is [secret" in text and "zebra" not in text
