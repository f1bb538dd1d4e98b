import json
import struct
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import zstandard

from evaldesk.importers.results import read_results
from evaldesk.ledger.samples import get_samples
from evaldesk.records.errors import EvaldeskError


def imported(cli, path, *options):
    return json.loads(cli("import", "run", path, "--suite", "s", "--json", *options).stdout)


def totals(document):
    return tuple(sum(case[key] for case in document["cases"]) for key in ("passed", "failed", "errored"))


@pytest.mark.parametrize(
    ("name", "column", "expected", "output"),
    [
        ("promptfoo-results/v0.126.results.json", None, (8, 1, 1), "I cannot say (STUB_FAIL)."),
        ("promptfoo-results/simple-cli.output.json", "rephrase", (4, 0, 0), "J'ai faim."),
        ("promptfoo-results/simple-csv.output.json", "2", (4, 0, 0), "Bonjour le monde"),
        ("promptfoo-results/simple-test.output.json", "English", (2, 0, 0), "Ahoy thar, world!"),
        ("promptfoo-results/node-package.output.json", "3", (1, 1, 0), "<LLM output>"),
        ("inspect-log/log_formats.json", None, (0, 1, 0), "No"),
        ("inspect-log/log_formats.eval", None, (0, 1, 0), "No"),
        ("inspect-log/log_read_sample.json", None, (1, 0, 0), "Yes\n"),
        ("inspect-log/log_streaming.eval", None, (3, 1, 0), "No"),
        ("inspect-log/log_tool_call_error.json", None, (0, 0, 1), None),
        ("inspect-log/popularity-a.eval", None, (0, 0, 10), "Yes"),
        ("inspect-log/popularity-b.eval", None, (8, 2, 0), "Yes"),
    ],
)
def test_real_files(cli, reference, name, column, expected, output):
    made = imported(cli, reference / "samples" / name, *["--column", column] * bool(column))
    assert totals(made) == expected
    assert output in [sample["output"] for case in made["cases"] for sample in case["samples"]]


def test_two_columns_of_promptfoo_pair_up(cli, reference):
    path = reference / "samples/promptfoo-results/simple-cli.output.json"
    with pytest.raises(EvaldeskError, match="--column 2  openai:gpt-4o-mini Translate"):
        read_results(path)
    runs = [imported(cli, path, "--column", column)["id"] for column in "12"]
    assert json.loads(cli("diff", *runs, "--json").stdout)["counts"]["unchanged"] == 4


def test_a_scored_and_an_unscored_log_of_one_task_pair_up(cli, reference):
    scored, unscored = (imported(cli, reference / f"samples/inspect-log/popularity-{each}.eval") for each in "ba")
    assert json.loads(cli("diff", scored["id"], unscored["id"], "--json").stdout)["counts"]["errored"] == 10
    with pytest.raises(EvaldeskError, match=r'no samples in it\. Its status is "cancelled"'):
        read_results(reference / "samples/inspect-log/no-samples.json")


def test_promptfoos_repeats_are_trials_and_its_graders_outage_is_an_error(cli):
    def result(index, **part):
        grading = {"componentResults": [{"assertion": {"type": "llm-rubric"}, **part}]}
        common = {"prompt": {"label": "p"}, "vars": {"q": "Hi"}, "response": {"output": "x"}}
        return common | {"testIdx": index, "success": part["pass"], "gradingResult": grading}

    rows = [result(0, **{"pass": True}), result(1, **{"pass": False}, metadata={"graderError": True})]
    Path("r.json").write_text(json.dumps({"results": {"results": rows}, "config": {"apiKey": "canary-123"}}))
    made = imported(cli, "r.json")
    assert (len(made["cases"]), totals(made)) == (1, (1, 0, 1))
    assert "canary" not in json.dumps(made)


SAMPLE = {
    "id": "sum",
    "epoch": 1,
    "input": "attachment://abc",
    "attachments": {"abc": "Add 1 and 2"},
    "messages": [{"role": "assistant", "content": "", "tool_calls": [{"function": "add", "arguments": {"x": 1}}]}],
    "output": {"model": "mockllm/model", "completion": "3"},
    "scores": {"includes": {"value": "C"}, "parts": {"value": {"short": 1, "polite": "P"}}},
}


def zstandard_archive(members, declared=None):
    """Each member is two frames, as Inspect writes a large one."""
    body, directory = b"", b""
    for name, value in members.items():
        data, name = json.dumps(value).encode(), name.encode()
        packed = zstandard.compress(data[:9]) + zstandard.compress(data[9:])
        facts = struct.pack(
            "<5H3L2H", 63, 0, 93, 0, 33, zlib.crc32(data), len(packed), declared or len(data), len(name), 0
        )
        directory += b"PK\1\2\x3f\0" + facts + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name
        body += b"PK\3\4" + facts + name + packed
    end = struct.pack("<4H2LH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    Path("log.eval").write_bytes(body + directory + b"PK\5\6" + end)
    return Path("log.eval")


def test_an_archive_in_zstandard(cli):
    broken = {"id": "broken", "epoch": 1, "input": "x", "error": {"message": "the sandbox died"}}
    path = zstandard_archive({"header.json": {"status": "success"}, "samples/a.json": SAMPLE, "samples/b.json": broken})
    assert "--pass-at parts-polite=N" in cli("import", "run", path, "--suite", "s", exit=2).stderr
    made = imported(cli, path, "--pass-at", "parts-polite=0.5")
    assert (made["status"], totals(made), made["cases"][1]["input"]) == ("complete", (1, 0, 1), "Add 1 and 2")
    assert made["cases"][1]["samples"][0]["tool_calls"] == [{"name": "add", "arguments": {"x": 1}}]


def test_an_unfinished_log_is_an_interrupted_run(cli):
    with ZipFile("log.eval", "w", ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", "{}")
        archive.writestr("samples/a.json", json.dumps(SAMPLE | {"scores": {"match": {"value": "C"}}}))
    assert imported(cli, "log.eval")["status"] == "interrupted"


@pytest.mark.parametrize(("declared", "said"), [(1 << 31, "past the limit of 1 GiB"), (5, "does not match its size")])
def test_an_archive_cannot_unpack_past_the_limit_or_its_own_word(declared, said):
    with pytest.raises(EvaldeskError, match=said):
        read_results(zstandard_archive({"header.json": {"status": "success"}, "samples/a.json": SAMPLE}, declared))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("log.eval", "not a zip", "is damaged, or is not an Inspect archive"),
        ("log.json", '{"eval": {}, "status": "success", "samples": [{}]}', "looks like an Inspect log.*lacks 'id'"),
        ("r.json", '{"evalId": "e", "results": {"results": []}}', "no results in it"),
    ],
)
def test_broken_files(name, text, said):
    Path(name).write_text(text)
    with pytest.raises(EvaldeskError, match=said):
        read_results(Path(name))


def test_an_archive_that_current_inspect_wrote(cli):
    """Two samples in two epochs, answered by Inspect's mock model."""
    made = imported(cli, Path(__file__).with_name("inspect-0.3.299.eval"))
    chat, sum = made["cases"]
    assert (totals(made), chat["expected"], len(chat["input"]["messages"])) == ((2, 2, 0), ["4", "four"], 3)
    assert sum["samples"][0]["tool_calls"] == [{"name": "add", "arguments": {"x": 1, "y": 2}}]


def test_an_inspect_scorer_of_text_is_kept_as_a_field(cli, project):
    sample = SAMPLE | {"scores": {"match": {"value": "C"}, "topic": {"value": "billing"}}}
    Path("log.json").write_text(json.dumps({"eval": {}, "status": "success", "samples": [sample]}))
    made = imported(cli, "log.json")
    assert totals(made) == (1, 0, 0)
    assert get_samples(project.ledger, made["id"], ["sum"])["sum"][0].answer.fields["topic"] == "billing"


def test_each_of_promptfoo_s_assertions_is_a_scorer_of_its_own_test(cli):
    def result(name, success, *parts, **test):
        graded = [{"assertion": {"type": kind}, "pass": passed, "reason": "why"} for kind, passed in parts]
        common = {"prompt": {"label": "p"}, "vars": {"q": name}, "response": {"output": "x"}, "testCase": test}
        return common | {"success": success, "gradingResult": {"componentResults": graded}}

    rows = [
        result("a", False, ("contains", True), ("contains", False), ("llm-rubric", True)),
        result("b", True, ("is-json", True)),
        result("c", True, ("is-json", False), ("contains", True), threshold=0.5),
    ]
    Path("r.json").write_text(json.dumps({"results": {"results": rows}}))
    for _ in range(2):
        made = imported(cli, "r.json")
        scores = [
            {each["scorer"].split(":")[1].split("@")[0]: each["verdict"] for each in case["samples"][0]["scores"]}
            for case in made["cases"]
        ]
        assert scores == [
            {"promptfoo": "fail", "contains": "pass", "contains-2": "fail", "llm-rubric": "pass"},
            {"promptfoo": "pass", "is-json": "pass"},
            {"promptfoo": "pass"},
        ]


def test_no_part_of_a_secret_enters_an_id_made_from_variables(cli):
    Path(".env").write_text("SHOP_TOKEN=zq7wv9xk2m4p8r6t1y3u5i0o7a9s2d4f\n")
    texts = ["sk-ant-api03-Zq7Wv9Xk" + "2m4P8r6T" * 10, "use zq7wv9xk2m4p8r6t1y3u5i0o7a9s2d4f", "hello2"]
    results = [{"prompt": {}, "success": True, "vars": {"q": text}, "response": {"output": "ok"}} for text in texts]
    Path("r.json").write_text(json.dumps({"results": results}))
    ids = [case["id"] for case in imported(cli, "r.json")["cases"]]
    assert (len(ids), [id for id in ids if "zq7" in id], "hello2-183367a1" in ids) == (3, [], True)
