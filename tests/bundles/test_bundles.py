import gzip
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaldesk.bundles import reading
from evaldesk.ledger.cases import add_cases
from evaldesk.ledger.locks import working_on
from evaldesk.ledger.results import get_results, recount
from evaldesk.ledger.runs import get_source, list_runs, save_run
from evaldesk.ledger.samples import get_samples, save_samples
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.samples import Answer, Sample, Score, hash_output
from evaldesk.records.scorers import read_id
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.decisions import choices, decide
from evaldesk.workflows.review.incidents import incidents, resolve_incident
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.runs.rescore import rescore
from evaldesk.workflows.runs.sampling import RunOptions, deepen_run, resume_run, run_suite
from support.suites import reply, run, run_and_approve, scripted_suite, write
from support.teams import checkout, codes, contents, edit_bundle, gate, safety_suite

BUNDLE = Path("run.evaldesk")
MOODY_AGENT = "import os\ndef answer(input):\n    return eval(os.environ.copy().get('mood'.upper(), '\"ok\"'))\n"


def send(sender, made, receiver):
    export_bundle(sender, [made], BUNDLE)
    return import_bundle(receiver, BUNDLE)


def outputs(project, made, case="c0"):
    return sorted(str(sample.answer.output) for sample in get_samples(project.ledger, made.id, [case])[case])


@pytest.fixture
def pair(project):
    """A passing run of an approved suite, exported, and another checkout."""
    folder = scripted_suite(cases=3)
    made = run_and_approve(project, folder, repeats=2)
    export_bundle(project, [made], BUNDLE)
    return made, checkout("other")


def test_a_bundle_carries_everything_and_merges_twice_without_harm(project):
    folder = safety_suite()
    reply(folder, c0="ok, rude", c1={"output": {"ok": 1}, "tool_calls": [{"name": "look", "arguments": {}}]})
    made, other = run(project, folder), checkout("other")
    label(project, made, "c1", "polite", "fail", note="curt")
    decide(project, made, ["c1"], "reject")
    resolve_incident(project, incidents(project, "suite")[0].incident, "Fixed")

    merged = send(project, made, other)
    assert merged.sentence == f"Imported {made.name}: 1 run, 6 samples, 1 label, 1 decision, 1 incident, 1 resolution."
    assert contents(other, made) == contents(project, made)
    assert "def answer" in get_source(other.ledger, made.provenance.files["agent.py"])
    assert gate(other, made).verdict == gate(project, made).verdict

    decide(other, made, ["c1"], "accept")
    mine = contents(other, made)
    assert "already" in import_bundle(other, BUNDLE).sentence
    assert (contents(other, made), choices(other, made)) == (mine, {"c1": "accept"})


def test_only_the_needed_cases_of_a_baselines_run_travel_and_cannot_be_approved(project, cli):
    folder = scripted_suite()
    first = run_and_approve(project, folder, repeats=3)
    reply(folder, c4="no")
    second = run_and_approve(project, folder)
    other, candidate = checkout("other"), run(project, folder)
    assert [each.id for each in send(project, candidate, other).runs] == [candidate.id]
    assert list(get_results(other.ledger, second.id)) == ["c4"]
    assert "filtered" in codes(other, first)

    send(project, first, other)
    assert contents(other, first) == contents(project, first)


def test_both_sides_deepened_so_every_draw_is_kept_once(project, monkeypatch):
    folder = write(scripted_suite(cases=2), {"agent.py": MOODY_AGENT})
    made, other = run(project, folder), checkout("other")
    send(project, made, other)
    deepen_run(project, made, 3)
    monkeypatch.setenv("MOOD", "'no'")
    deepen_run(other, other.run(made.id), 2)
    for _ in range(2):
        send(project, made, other)
        send(other, made, project)
        assert outputs(project, made) == outputs(other, made) == ["no", "ok", "ok", "ok"]
    assert project.run(made.id).pass_rate == other.run(made.id).pass_rate == 0.75


def test_a_resumed_run_replaces_its_outages_and_the_old_bundle_does_not_bring_them_back(project, monkeypatch):
    folder = write(scripted_suite(cases=2), {"agent.py": MOODY_AGENT})
    monkeypatch.setenv("MOOD", "{'unavailable': 'down'}")
    made, other = run(project, folder), checkout("other")
    send(project, made, other)
    shutil.copy(BUNDLE, "old")
    monkeypatch.delenv("MOOD")
    resume_run(other, other.run(made.id))
    send(other, made, project)
    import_bundle(other, Path("old"))
    assert outputs(project, made) == outputs(other, made) == ["ok"]
    assert codes(project, made) == codes(other, made) == ["no_baseline"]


def test_the_scoring_that_matches_the_suite_stands_whichever_side_made_it(project):
    folder = scripted_suite()
    reply(folder, c0="ok, curt")
    made, other = run(project, folder), checkout("other")
    send(project, made, other)
    shutil.copy(BUNDLE, "old")
    for each in (folder, "other/suite"):
        write(each, {"rubrics/polite.yaml": "question: Does it avoid being curt?"})
    rescore(other, made)
    assert "stands" in import_bundle(other, Path("old")).notes[0]
    assert "rescored" in send(other, made, project).notes[0]
    assert contents(project, made) == contents(other, made)
    assert project.run(made.id).pass_rate == pytest.approx(5 / 6)


def test_judging_elsewhere_completes_a_run_of_checks_alone(project):
    judge = "import words\ndef judge(rubric, sample):\n    return words.BANNED not in sample['output']"
    folder = write(scripted_suite(), {"judge.py": judge, "words.py": "BANNED = 'rude'"})
    made, other = run(project, folder, judged=False), checkout("other")
    send(project, made, other)
    assert codes(other, made) == ["unjudged", "no_baseline"]
    rescore(other, made)
    send(other, made, project)
    assert codes(project, made) == ["no_baseline"]
    write(folder, {"words.py": "BANNED = 'ok'"})
    assert codes(project, made) == ["stale", "no_baseline"]


def test_a_run_in_use_is_not_merged_into(project, pair):
    with working_on(project.ledger, pair[0].id), pytest.raises(EvaldeskError, match="Another process"):
        import_bundle(project, BUNDLE)


def test_overrides_neither_leave_nor_arrive(project):
    folder = write(scripted_suite(), {"other.py": "def answer(input):\n    return 'ok'\n"})
    made = run_suite(project, project.load_suite(folder, ["target.python=other.py:answer"]), RunOptions())
    other = checkout("other")
    export_bundle(project, [made], BUNDLE)
    assert b"overrides" not in gzip.decompress(BUNDLE.read_bytes())
    edit_bundle(BUNDLE, lambda lines: lines[1]["options"].update(overrides=["target.python=other.py:answer"]))
    import_bundle(other, BUNDLE)
    with pytest.raises(EvaldeskError, match="Changed since"):
        deepen_run(other, other.run(made.id), 2)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda lines: lines[2]["samples"][0]["scores"].pop(), "errors"),
        (lambda lines: lines[2]["samples"][0].update(outage="down"), "errors"),
        (lambda lines: lines[2]["samples"].clear(), "errors"),
        (lambda lines: lines[2]["samples"].pop(), "incomplete"),
        (lambda lines: lines[2]["samples"][0].update(scored=False), "incomplete"),
        (lambda lines: lines[1].update(status="running"), "incomplete"),
        (lambda lines: [each["scores"][0].update(verdict="fail") for each in lines[2]["samples"]], "regressed"),
    ],
)
def test_the_samples_decide_whatever_the_summary_says(pair, change, code):
    made, other = pair
    edit_bundle(BUNDLE, change)
    import_bundle(other, BUNDLE)
    assert code in codes(other, made)


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


DECISION = {"suite": "suite", "run": "another", "case_id": "c0", "choice": "accept", "reviewer": "second"}
FAULTS = {
    "newer evaldesk": lambda lines: lines[0].update(format=99),
    "ends too soon": lambda lines: lines.pop(),
    "goes on after": lambda lines: lines.append({}),
    "UNIQUE": lambda lines: lines[3].update(id="c0"),
    "'guards' is missing": lambda lines: lines[1].pop("guards"),
    "not an id": lambda lines: lines[1].update(id="../../outside"),
    "not a relative path": lambda lines: lines[1]["provenance"]["files"].update({"/outside": "0"}),
    "isoformat": lambda lines: lines[1].update(started_at="soon"),
    "verdict": lambda lines: lines[4]["samples"][0]["scores"][0].update(verdict="fine"),
    "nothing scores": lambda lines: lines[4].update(scorers=[]),
    "tool call": lambda lines: lines[4]["samples"][0].update(tool_calls=[{}]),
    "nested past": lambda lines: lines[4].update(input=nested(300)),
    "another run": lambda lines: lines[5]["decisions"].append(DECISION),
}


def test_a_faulty_bundle_is_refused_whole(pair):
    other, good = pair[1], BUNDLE.read_bytes()
    for message, change in FAULTS.items():
        BUNDLE.write_bytes(good)
        edit_bundle(BUNDLE, change)
        with pytest.raises(EvaldeskError, match=message):
            import_bundle(other, BUNDLE)
        assert list_runs(other.ledger) == []


def test_a_damaged_file_or_another_kind_of_file_is_refused(pair):
    other, good = pair[1], BUNDLE.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 0xFF]) + good[at + 1 :] for at in range(20, len(good), 97)]
    for content in [b"", b"{}", good[:-1], good[: len(good) // 2], *flipped]:
        BUNDLE.write_bytes(content)
        with pytest.raises(EvaldeskError, match=r"damaged|not a bundle"):
            import_bundle(other, BUNDLE)
    with zipfile.ZipFile(BUNDLE, "w") as artifact:
        artifact.writestr("run.evaldesk", good)
    with pytest.raises(EvaldeskError, match="Unzip it"):
        import_bundle(other, BUNDLE)
    assert list_runs(other.ledger) == []


@pytest.mark.parametrize(("limit", "filler"), [("FREE_BYTES", b"\n"), ("MAX_LINE_BYTES", b" ")])
def test_a_bomb_is_refused_before_it_is_parsed(project, monkeypatch, limit, filler):
    monkeypatch.setattr(reading, limit, 1 << 20)
    BUNDLE.write_bytes(gzip.compress(b'{"evaldesk":"bundle"' + filler * (8 << 20)))
    with pytest.raises(EvaldeskError, match="unpacks to more"):
        import_bundle(project, BUNDLE)


def test_another_run_under_the_same_id_is_refused(project, pair):
    before = contents(project, pair[0])
    edit_bundle(BUNDLE, lambda lines: lines[2].update(input="another question"))
    with pytest.raises(EvaldeskError, match="different run"):
        import_bundle(project, BUNDLE)
    assert contents(project, pair[0]) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_run_file_stands_for_its_run_anywhere(project, cli, monkeypatch, encoding):
    folder = scripted_suite()
    run_and_approve(project, folder)
    Path("before.json").write_text(cli("run", folder, "--json").stdout, encoding)
    reply(folder, c0="nö")
    after = json.loads(cli("run", folder, "--json").stdout)
    Path("after.json").write_text(json.dumps(after, indent=2, sort_keys=True, ensure_ascii=False), encoding)
    assert (after["cases"][0]["failed"], after["cases"][0]["samples"][0]["output"]) == (1, "nö")

    monkeypatch.setenv("EVALDESK_LEDGER", "empty.db")
    assert json.loads(cli("diff", "before.json", "after.json", "--json").stdout)["counts"]["regressed"] == 1
    Path("gate.json").write_text(cli("gate", folder, "--run", "after.json", "--json", exit=3).stdout)
    assert "not a whole run" in cli("approve", "gate.json", "--reason", "x", exit=2).stderr
    Path("cut.json").write_text(json.dumps(after | {"cases": after["cases"][1:]}))
    assert "should have 6 cases" in cli("gate", folder, "--run", "cut.json", exit=2).stderr
    assert "of the suite suite" in cli("gate", scripted_suite("second"), "--run", "after.json", exit=2).stderr
    cli("approve", "after.json", "--reason", "Intended", "--accept-regressions")
    cli("gate", folder, "--run", "after.json")


texts = st.text(max_size=12)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts
    | st.just("\ud83d"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
answers = st.builds(
    lambda **parts: Answer.read(parts),
    output=values,
    context=values,
    state=values,
    tool_calls=st.none() | st.lists(st.fixed_dictionaries({"name": texts, "arguments": values}), max_size=2),
    latency=st.none() | st.floats(0, 100),
    log=texts | st.just("\ud83d"),
)
draws = st.lists(st.tuples(answers, st.sampled_from(["pass", "fail", "error"]), texts), min_size=1, max_size=3)
names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=8)


@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(names, st.tuples(values, names, draws), min_size=1, max_size=4))
def test_any_run_survives_the_round_trip(rows):
    with tempfile.TemporaryDirectory() as folder:
        first, second = Project(Path(folder, "first")), Project(Path(folder, "second"))
        made, scorer = Run("suite", status="complete"), read_id("check:ok@1")
        save_run(first.ledger, made)
        cases = [Case(id, row[0], row[1], repeats=len(row[2]), scorers=frozenset([scorer])) for id, row in rows.items()]
        add_cases(first.ledger, made.id, cases)
        samples = [
            Sample(case.id, n, "planned", answer, hash_output(made.id, case, n, answer), [Score(scorer, verdict, why)])
            for case in cases
            for n, (answer, verdict, why) in enumerate(rows[case.id][2])
        ]
        save_samples(first.ledger, made, samples)
        made.progress.planned = len(samples)
        recount(first.ledger, made)
        save_run(first.ledger, made)
        original = contents(first, made)

        for sender, receiver in [(first, second), (first, second), (second, first)]:
            send(sender, made, receiver)
            assert contents(receiver, made) == original
        first.ledger.close()
        second.ledger.close()
