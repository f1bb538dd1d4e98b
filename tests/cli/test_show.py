import json

from evaldesk.workflows.review.labelling import label
from support.comparisons import imported, row
from support.suites import scripted_suite, write


def test_a_run_lists_its_failures_first(project, cli):
    imported(project, "main", [*(row(f"c{n}") for n in range(24)), row("broken", right=False)])
    lines = cli("show", "main").output.splitlines()
    assert lines[lines.index("result\tcase\tgroup\tpassed\tfailing") + 1] == "fail\tbroken\tdefault\t0/1\tright"
    assert lines[-1] == "and 5 more; --all lists them"
    assert "c23" in cli("show", "main", "--all").output
    assert len(json.loads(cli("show", "main", "--json").output)["cases"]) == 25


def test_a_case_shows_its_outputs_as_text_with_labels_applied(project, cli):
    run = imported(project, "main", [row("first", kind=True), row("refund", "no \x1b[2J", kind=False)])
    label(project, run, "refund", "kind", "pass")
    shown = cli("show", "main", "refund").output
    assert all(text in shown for text in ("question refund", "no ␛[2J", "pass  kind (labelled; the judge said fail)"))
    document = json.loads(cli("show", "main", "refund", "--json").output)
    assert document["cases"] == json.loads(cli("show", "main", "--json").output)["cases"][1:]
    assert (document["pass_rate"], document["cases"][0]["passed"]) == (1, 1)


def test_an_unknown_case_gets_the_nearest_name(project, cli):
    imported(project, "main", [row("refund")])
    assert 'Did you mean "refund"?' in cli("show", "main", "refnd", exit=2).output


def test_a_run_says_why_the_agent_crashed(cli):
    folder = write(scripted_suite(cases=1), {"agent.py": "def answer(input):\n    raise KeyError('order')"})
    assert "The agent crashed on c0: KeyError: 'order'" in cli("run", folder).output
