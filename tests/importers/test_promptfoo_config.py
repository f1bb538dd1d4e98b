import json
import shlex
import shutil
from pathlib import Path

import pytest

from evaldesk.importers.promptfoo_config.nunjucks import TemplateVariables
from evaldesk.suite.loading import load_suite
from evaldesk.suite.templates import render
from support.model_server import model_server  # noqa: F401
from support.promptfoo import CONFIGURATIONS, serve
from support.suites import write


def outcome(case):
    return "error" if case["errored"] else "pass" if case["passed"] else "fail"


@pytest.mark.parametrize("config", CONFIGURATIONS, ids=lambda path: path.parent.name)
def test_every_test_gets_the_verdict_that_promptfoo_gave(cli, model_server, monkeypatch, config):  # noqa: F811
    """verdicts.txt has a line for each column of promptfoo 0.126.0, and in it a word for each test."""
    for name, value in serve(model_server).items():
        monkeypatch.setenv(name, value)
    shutil.copytree(config.parent, "old")
    made = json.loads(cli("import", "suite", f"old/{config.name}", "--suite", "new", "--json").stdout)
    runs = [json.loads(cli(*shlex.split(command)[1:], "--json").stdout) for command in made["commands"]]
    ours = [" ".join(map(outcome, run["cases"])) for run in runs]
    assert ours == config.with_name("verdicts.txt").read_text().splitlines()


LOSSY = """\
prompts: ['{{q}}', 'file://prompt.py:make']
providers:
  - echo
  - bedrock:some-model
  - {id: 'openai:gpt-4o', config: {apiKey: canary-key-1234, headers: {X-Api-Key: canary-header-1234}}}
tests:
  - vars: {q: fine}
    assert: [{type: contains, value: fine}]
  - vars: {q: script}
    assert:
      - {type: contains, value: script}
      - {type: javascript, value: output.length > 1}
  - vars: {q: changed}
    options: {transform: output.toUpperCase()}
  - vars: {q: share}
    threshold: 0.5
  - vars: {q: '{{ env.HOME }}'}
  - vars: {q: broken}
    assert: [{type: regex, value: '('}]
  - file://make_tests.py:generate
"""
BOMB = "open('ran', 'w')"


def test_what_is_lost_is_listed_with_its_line_and_cannot_pass(cli):
    write(".", {"config.yaml": LOSSY, "prompt.py": BOMB, "make_tests.py": BOMB})
    result = cli("import", "suite", "config.yaml", "--suite", "new", "--json")
    made = json.loads(result.stdout)
    assert {int(each["where"].split()[-1]) for each in made["omissions"]} == {1, 4, 5, 12, 14, 16, 17, 19, 20}
    assert "6 of 7 cases" in result.stderr
    run = json.loads(cli("run", "new", "--json").stdout)
    assert list(map(outcome, run["cases"])) == ["pass"] + ["error"] * 6
    written = "".join(path.read_text() for path in Path("new").rglob("*.*"))
    assert ("canary" in written + result.output, Path("ran").exists()) == (False, False)


def test_no_code_is_run_and_nothing_is_overwritten(cli):
    test = {"vars": {"q": "a"}, "assert": [{"type": "python", "value": "file://code.py"}]}
    write(".", {"c.yaml": {"providers": ["file://code.py"], "tests": [test]}, "code.py": BOMB})
    cli("import", "suite", "c.yaml", "--suite", "new")
    assert "nothing is overwritten" in cli("import", "suite", "c.yaml", "--suite", "new", exit=2).stderr
    assert not [*Path().rglob("ran")]


def test_an_assertion_that_needs_what_only_promptfoo_has_is_an_error(cli):
    test = {"vars": {"prompt": "a"}, "assert": [{"type": "python", "value": "'x' not in context.get('prompt', '')"}]}
    write(".", {"c.yaml": {"providers": ["echo"], "tests": [test]}})
    cli("import", "suite", "c.yaml", "--suite", "new")
    assert outcome(json.loads(cli("run", "new", "--json").stdout)["cases"][0]) == "error"


def test_a_target_s_file_is_chosen_before_other_settings_reach_into_it():
    targets = {f"{name}.yaml": {"openai": {"model": name}} for name in "ab"}
    write(
        "s",
        {"suite.yaml": {"target": "a.yaml", "checks": [{"min_length": 1}], "cases": [{"id": 1, "input": "x"}]}}
        | targets,
    )
    model = load_suite(Path("s"), ["target.openai.seed=7", "target=b.yaml"]).target.openai
    assert (load_suite(Path("s")).target.openai.model, model.model, model.seed) == ("a", "b", 7)


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ tone | default('kind') }} {{q}}", "kind b"),
        ("{% if tone is defined %}{{tone}}{% endif %}{{ 'q' }}{{ q | dump }}", 'q"b"'),
        ("{% for word in [q, 'c'] %}{{word}}{{tone}}{% endfor %}{% raw %}{{q}}{% endraw %}", "bc{{q}}"),
    ],
)
def test_a_template_gives_the_same_text_where_a_variable_is_missing(template, text):
    assert (
        render(TemplateVariables([{"q": "a", "tone": "dry"}, {"q": "b"}]).rewritten(template), input={"q": "b"}) == text
    )


KEYED = """\
prompts: ['PROMPT {{q}}']
env: {SEARCH_API_KEY: canary-block-1234}
providers:
  - echo
  - {id: 'openai:gpt-4o', config: {apiKeyEnvar: OUR_API_KEY, headers: {Helicone-Auth: canary-header-1234}}}
tests:
  - vars: {q: 'password: test-data-1234'}
  - vars: {q: sk-ant-api03-canary0123456789ABCDEFGHIJabcdefghij0123456789}
  - vars: {q: leak}
    assert: [{type: not-contains, value: canary-dotenv-1234}]
  - vars: {q: other}
    assert: [{type: not-contains, value: canary-block-1234}]
  - vars: {q: python}
    assert: [{type: python, value: 'True', config: {api_key: canary-assertion-1234}}]
"""


@pytest.mark.parametrize(("prompt", "first"), [("Say", 1), ("Use canary-dotenv-1234", 0)])
def test_no_secret_is_copied_and_nothing_passes_for_the_lack_of_it(cli, prompt, first):
    write("old", {"config.yaml": KEYED.replace("PROMPT", prompt), ".env": "OUR_TOKEN=canary-dotenv-1234"})
    said = cli("import", "suite", "old/config.yaml", "--suite", "new").stdout
    written = "".join(path.read_text() for path in Path("new").rglob("*.*") if path.suffix != ".pyc")
    assert "canary" not in written + said
    assert all(kept in written for kept in ("test-data-1234", "OUR_API_KEY", "${TARGET_HELICONE_AUTH}"))
    assert "Secrets were not copied" in said
    run = json.loads(cli("run", "new", "--json").stdout)
    assert [case["passed"] for case in run["cases"]] == [first, 0, 0, 0, 0]
