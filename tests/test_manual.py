"""The manual's commands run, its suites load, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from evaldesk.files.yaml_text import parse_yaml
from evaldesk.suite.loading import load_suite
from evaldesk.workflows.upkeep.demo import prepare_demo
from evaldesk_cli.main import evaldesk
from support.manual import follow, tutorial_steps
from support.suites import write

CHECKOUT = Path(__file__).parents[1]
PAGES = ["README.md", "suites/README.md", *sorted(f"docs/{page.name}" for page in (CHECKOUT / "docs").glob("*.md"))]


def text_of(page):
    return (CHECKOUT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def empty_repository(request):
    subprocess.run("git init -q && git config user.name reviewer && git config user.email r@example.com", shell=True)


def examples(request):
    shutil.copytree(CHECKOUT / "suites", "suites")
    server = request.getfixturevalue("model_server")
    return {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "made-up-key"}


def demo(request):
    """Made once. Its ledger names its folder, so each page gets a fresh copy in the same place."""
    scratch = request.getfixturevalue("tmp_path_factory").getbasetemp()
    folder, as_made = scratch / "demo", scratch / "demo-as-made"
    shutil.rmtree(folder, ignore_errors=True)
    if as_made.exists():
        shutil.copytree(as_made, folder)
    else:
        prepare_demo(folder).ledger.close()
        shutil.copytree(folder, as_made)
    request.getfixturevalue("monkeypatch").chdir(folder)


def results_of_other_tools(request):
    samples = request.getfixturevalue("reference") / "samples"
    story = {"id": 1, "model": "GPT-2", "output": "Once", "judge": {"ChatGPT/p1": {"relevance": 4}}}
    answer = {"id": "7", "input": "Is 7 prime?", "output": "Yes"}
    files = {"march.jsonl": lines(answer | {"correct": True}), "june.jsonl": lines(answer | {"correct": False})}
    write(".", files | {"ratings.jsonl": lines(story | {"human": {"relevance": [5, 3]}})})
    Path("logs").mkdir()
    Path("logs/popularity.eval").symlink_to(samples / "inspect-log" / "popularity-a.eval")
    Path("results.json").symlink_to(samples / "promptfoo-results" / "simple-cli.output.json")


def traffic(request):
    request.getfixturevalue("cli")("init", "support")
    traces = lines(*({"id": f"msg_0{n}", "input": f"Question {n}", "output": "No."} for n in (1, 2)))
    write(".", {"requests.jsonl": traces, "questions.csv": "Prompt,Answer\nWhere is it?,On its way\n"})


def promptfoo_configuration(request):
    test = {"vars": {"question": "Hello"}, "assert": [{"type": "contains", "value": "Hello"}]}
    write(".", {"promptfooconfig.yaml": {"prompts": ["{{question}}"], "providers": ["echo"], "tests": [test]}})


SET_UPS = {
    "docs/notes.md": traffic,
    "docs/promptfoo.md": promptfoo_configuration,
    "README.md": empty_repository,
    "suites/README.md": examples,
    "docs/ci.md": empty_repository,
    "docs/ledger.md": empty_repository,
    "docs/importing.md": results_of_other_tools,
    "docs/production.md": traffic,
}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh") and "tutorial" not in page])
def test_commands_run(page, request):
    variables = SET_UPS.get(page, demo)(request) or {}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path}
    # With no terminal for an editor, the rubric's file is edited in its place.
    edit = r"""sed -i 's/ or "sorry"//' \1/rubrics/\2.yaml"""
    script = re.sub(r"evaldesk rubric edit (\S+) (\S+)", edit, "".join(blocks(page, "sh")))
    done = subprocess.run(
        ["bash", "-exc", script], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def test_the_tutorial_prints_what_it_shows():
    def words(text):
        """A terminal aligns the cells that a pipe parts with tabs, and each run has an id of its own."""
        return re.sub(r"\b[0-9a-f]{10}\b", "ID", " ".join(text.split()))

    Path("shop").mkdir()
    for step in tutorial_steps():
        printed = follow(step, "shop")
        shown = ".*".join(re.escape(part.strip()) for part in words(step.printed).split("..."))
        assert re.fullmatch(shown, words(printed)), f"{step.commands}\nprinted:\n{printed}"
    status = subprocess.check_output(["git", "status", "--short", "--branch"], cwd="shop", text=True)
    assert status.splitlines() == ["## warmer-prompt", "?? chats.jsonl"]


@pytest.mark.parametrize(
    "block",
    [pytest.param(block, id=f"{page}-{n}") for page in PAGES for n, block in enumerate(blocks(page, "yaml"), 1)],
)
def test_yaml_loads(block):
    """A block is a list of cases, a rubric, or all or part of a suite."""
    value = parse_yaml(block, "The block")
    suite = {"checks": [{"min_length": 1}], "judge": {"python": "judge.py:judge"}}
    if isinstance(value, list):
        suite["cases"] = value
    elif "question" in value:
        suite["rubrics"] = "shown"
    else:
        suite |= value
    loaded = load_suite(write("suite", {"suite.yaml": suite, "rubrics/shown.yaml": block}))
    assert [case.id for case in loaded.cases] == [case["id"] for case in suite.get("cases", ())]


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "csv")])
def test_csv_loads(block):
    assert load_suite(write("suite", {"suite.yaml": {"cases": "cases.csv"}, "cases.csv": block})).cases


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        file = (CHECKOUT / page).parent / (target or Path(page).name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_picture_is_shown_and_small():
    shown = {name for page in PAGES for name in re.findall(r"pictures/(.*?\.png)", text_of(page))}
    sizes = {file.name: file.stat().st_size for file in (CHECKOUT / "docs" / "pictures").iterdir()}
    assert sizes.keys() == shown
    assert max(sizes.values()) < 110_000


def test_ci_runs_the_readme_s_test_command():
    assert blocks("README.md", "console")[0].splitlines()[1] in (CHECKOUT / ".ci" / "run").read_text().splitlines()


@pytest.mark.parametrize("name", evaldesk.list_commands(click.Context(evaldesk)))
def test_every_command_is_listed_and_has_examples(cli, name):
    assert f"`{name}" in text_of("docs/commands.md")
    assert f"evaldesk {name}".removesuffix(" open") in cli(name, "--help").stdout.partition("Example")[2]


def test_the_shell_completes_commands_and_runs(cli):
    cli("init", "suite")
    cli("run", "suite", "--name", "nightly")
    for words, completed in (("evaldesk cal", "calibrate"), ("evaldesk show ni", "nightly")):
        asking = {"_EVALDESK_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        done = subprocess.run([sys.executable, "-m", "evaldesk_cli"], env=os.environ | asking, capture_output=True)
        assert done.stdout.decode().split() == [f"plain,{completed}"]
