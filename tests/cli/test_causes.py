import json

from support.comparisons import compared, row
from support.imports import import_llmdrift


def refusing(project, said="I am unable to help", approved=True):
    before = [row(f"c{n}", f"Order {n} has shipped") for n in range(12)]
    after = [row(f"c{n}", f"{n}: {said}", right=False) for n in range(8)]
    return compared(project, before, [*after, row("c8", "?", right=False), *before[9:]], approved)


def test_each_regression_is_in_one_cause_and_no_text_free_output_quotes_it(project, cli):
    refusing(project)
    assert json.loads(cli("diff", "old", "new", "--json").stdout)["causes"] == [
        {
            "text": 'now says ": I am unable to help": 8 of 9, and 0 of the other 3',
            "cases": [f"c{n}" for n in range(8)],
        },
        {"text": "no common cause", "cases": ["c8"]},
    ]
    assert "unable" in cli("diff", "old", "new").stdout
    assert "unable" not in cli("report", "new", "--markdown", "-").stdout


def test_without_a_baseline_explain_compares_with_the_run_before(project, cli):
    refusing(project, approved=False)
    text = cli("explain", "new").stdout
    assert "against the run before, old." in text
    assert 'I am unable to help": 8 of 9' in text


def test_a_cause_quotes_no_part_of_a_secret(project, cli):
    refusing(project, "zebra-quartz-" + "violin-" * 9 + "end")
    (project.folder_of("shop") / ".env").write_text("SHOP_TOKEN=zebra-quartz-" + "violin-" * 9 + "end\n")
    printed = cli("diff", "old", "new", "--json").stdout
    assert "8 of 9" in printed
    assert "zebra" not in printed
    assert "violin" not in printed


def test_real_drift_reads_as_code_fences(project, cli, reference):
    for version in ("0314", "0613"):
        import_llmdrift(project, reference, version, "leetcode")
    found = json.loads(cli("diff", "0314", "0613", "--json").stdout)
    assert [cause["text"] for cause in found["causes"]] == ["now in a code fence: 23 of 23, and 0 of the other 3"]
