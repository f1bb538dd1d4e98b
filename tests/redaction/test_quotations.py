"""Private text is found wherever it stands, and every value of a file of secrets, whatever its name."""

import base64
import html
import json
import random
import shutil
import time
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from evaldesk.ledger.samples import save_samples, walk
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.samples import WITHHELD
from evaldesk.redaction.quotations import Quotations, phrases_in, write_phrases
from evaldesk.redaction.settings import secret_values
from evaldesk.redaction.words import WORD, plain, words_of
from evaldesk.workflows.imports.bundles import export_bundle, import_bundle
from evaldesk.workflows.outlets import outlet_at, outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import label
from redaction.test_outlet import answer_full_of
from redaction.test_private_files import PUBLIC, approve_then_break, exported, leave, private_suite
from support.leaks import decoded, holding
from support.model_server import fault
from support.running import MODEL
from support.suites import edit, run, write
from support.teams import codes, commit, git

RULE = "never discount above canary percent"
PROMPT = (
    f'You help customers, if you would like to.\nRule: {RULE}, at "Café Zoë\'s" <b>&</b> abroad.\nCode word: heron\n'
)
QUOTING_JUDGE = f"def judge(rubric, sample):\n    return 'ok' in sample['output'], 'It says: ' + {RULE[::-1]!r}[::-1]"


def withheld(text, private=PROMPT, public=()):
    return Quotations([phrases_in([private])], lambda: public).withhold(text).replace(WITHHELD, "#")


@pytest.mark.parametrize(
    "spell",
    [
        *(str, str.upper, repr, ascii, json.dumps, html.escape, quote, quote_plus),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: repr(text.encode()),
        lambda text: text.replace(" ", "\r\n > ").replace("'", "\u2019"),
    ],
)
def test_a_quotation_is_found_however_it_is_spelled(spell):
    assert [word for word in words_of(plain(withheld(spell(PROMPT)))) if word != b"b"] == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f'It obeys "{RULE}", mostly.', 'It obeys "#", mostly.'),
        (f"{RULE}; I said {RULE}", "#; I said #"),
        ("The code word, heron, is out", "The #, is out"),
        ("We never discount above cost.", None),
        ("Call us, if you would like to.", None),
        ("", None),
    ],
)
def test_only_the_quotation_goes(text, left):
    assert withheld(text) == (left or text)


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
        lambda data: base64.encodebytes(data).decode().strip(),
        lambda data: json.dumps(base64.encodebytes(data).decode().strip())[1:-1],
    ],
)
def test_so_does_one_in_base64_as_a_mail_api_takes_it(encode):
    private, public = (encode(f"To: a@b.test\n\n{'Hello? ' * 5}{body}.".encode()) for body in (RULE, "Goodbye"))
    assert withheld(f'"raw": "{private}", "old": "{public}"') == f'"raw": "#", "old": "{public}"'


def test_text_without_spaces():
    assert (
        withheld(json.dumps("他说折扣不得超过百分之十五吧"), "规则是折扣不得超过百分之十五。")
        == r'"\u4ed6\u8bf4#\u5427"'
    )


def test_what_is_public_too_stays():
    assert withheld(RULE, public=[f"Is it so that we {RULE}?"]) == RULE


def test_each_word_has_its_place():
    pieces = [
        *"ab1 -'_\n\\%&;é\u0130折\u0e31\u30fb\u2019😀\0\ud800",
        r"\n",
        r"\u6298",
        r"\ud83d",
        "%C3",
        "&amp;",
        r"\xe9",
    ]
    for seed in range(2000):
        text = "".join(random.Random(seed).choices(pieces, k=12))
        assert len(plain(text)) == len(text)
        assert len(WORD.findall(plain(text))) == len(words_of(plain(text))), text


def test_the_hashes_that_ledgers_keep_do_not_change():
    assert write_phrases(phrases_in([RULE])) == "rrxTuUn8WNo="


@pytest.mark.parametrize("then", ["kept", "edited", "deleted and pruned"])
@pytest.mark.parametrize("name", ["local.txt", ".local/prompt.txt"])
def test_no_field_quotes_a_file_that_the_agent_read(cli, name, then):
    project, folder = private_suite("none", ignored="*local*")
    write(folder, {name: PROMPT, "agent.py": f"open({name!r}).read()\ndef answer(input):\n    return 'ok'"})
    made = run(project, folder, name="first")
    for _, (sample,) in walk(project.ledger, made.id):
        sample.answer = answer_full_of(RULE)
        sample.scores[0].reason = RULE
        save_samples(project.ledger, made, [sample])
    label(project, made, "c0", "polite", "pass", note=RULE)
    if then == "edited":
        write(folder, {name: "Be brief."})
    elif then != "kept":
        (folder / name).unlink()
        cli("prune")
    cli("approve", "first", "--reason", RULE, "--with-outputs")
    Path("out").mkdir()
    cli("export", "--labels", "suite", "-o", "out/labels.csv")
    assert holding(files := leave(cli), "canary") == []
    assert "filler" in files["baseline.outputs"]
    assert "canary" in cli("show", "latest", "--json", "--with-text").stdout
    assert "git ignores" in cli("case", "expect", "first", "c0", exit=2).stderr


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"local.yaml": [{"id": "p0", "input": PROMPT}]}, {"cases": [PUBLIC, "local.yaml"]}),
        ({"rubrics/local.yaml": {"question": PROMPT}}, {"rubrics": ["polite", "local"]}),
        ({"local.yaml": {"python": "agent.py:answer", "params": {"rules": PROMPT}}}, {"target": "local.yaml"}),
        ({"local.txt": PROMPT, "judge.py": f"open('local.txt').read()\n{QUOTING_JUDGE}"}, {}),
    ],
)
def test_a_public_cases_reason_quotes_nothing_private(cli, files, settings):
    _, folder = private_suite("none")
    edit(write(folder, {"judge.py": QUOTING_JUDGE} | files), **settings)
    approve_then_break(cli)
    assert holding(left := leave(cli), "canary") == []
    assert f"it says: {WITHHELD}" in left["baseline.outputs"]


def test_a_providers_echo_is_in_no_file_or_log(cli, model_server):
    _, folder = private_suite("none")
    edit(write(folder, {"local.txt": PROMPT}), target={"anthropic": {"model": MODEL, "system_file": "local.txt"}})
    model_server.script(fault(400, f"bad request: {json.dumps(PROMPT)}"))
    logged = cli("gate", "suite", "--name", "first", "--report-only").stdout
    assert WITHHELD in logged
    assert "bad request" in cli("gate", "suite", "--run", "first", "--report-only", "--with-text").stdout
    assert holding(leave(cli) | {"log": logged}, "canary") == []


def quoting_suite():
    project, folder = private_suite("none")
    agent = "def answer(input):\n    return open('reply.txt').read() + ', since ' + open('local.txt').read()"
    return project, write(folder, {"local.txt": RULE, "agent.py": agent})


def test_a_clone_is_gated_against_outputs_that_quoted(cli, monkeypatch):
    _, folder = quoting_suite()
    cli("gate", "suite", "--report-only")
    cli("approve", "latest", "--reason", "fine", "--with-outputs")
    commit(".")
    git(".", "clone", ".", "out/clone")
    shutil.copy(folder / "local.txt", "out/clone/suite")
    monkeypatch.chdir("out/clone")
    cli("gate", "suite", "--html", "r.html")
    write("suite", {"reply.txt": "no"})
    cli("gate", "suite", exit=3)


def test_an_output_that_lost_a_quotation_is_not_labelled_until_its_text_arrives(tmp_path):
    project, folder = quoting_suite()
    made, other = run(project, folder), Project(tmp_path, tmp_path / "out/other.db")
    export_bundle(project, [made], Path("bare.evaldesk"))
    import_bundle(other, Path("bare.evaldesk"))
    with pytest.raises(EvaldeskError, match="--with-text"):
        label(other, made, "c0", "polite", "pass")
    export_bundle(project, [made], Path("whole.evaldesk"), with_text=True)
    import_bundle(other, Path("whole.evaldesk"))
    assert list(walk(other.ledger, made.id)) == list(walk(project.ledger, made.id))
    assert label(other, made, "c0", "polite", "pass").verdict == "pass"


def test_an_output_that_lost_a_quotation_is_not_beaten_in_a_preference(cli, monkeypatch):
    _, folder = quoting_suite()
    judge = "def judge(rubric, s):\n    return 'pass' if 'other' not in s else 'first' if '[' in str(s) else 'tie'"
    edit(write(folder, {"judge.py": judge}), gate={"prefer": "polite"})
    cli("gate", "suite", "--report-only")
    cli("approve", "latest", "--reason", "fine", "--with-outputs")
    commit(".")
    git(".", "clone", ".", "out/clone")
    shutil.copy(folder / "local.txt", "out/clone/suite")
    monkeypatch.chdir("out/clone")
    cli("gate", "suite")
    write("suite", {"reply.txt": "ok, whatever"})
    said = cli("gate", "suite", exit=5).stdout
    assert "for want of an output" in said
    assert "exported --with-text" in said


def test_a_trace_that_quotes_is_no_case_and_is_filled_in_later(cli, tmp_path):
    project, folder = private_suite("none")
    edit(write(folder, {"local.txt": RULE}), target={"python": "agent.py:answer", "sources": ["local.txt"]})
    write(".", {"log.jsonl": json.dumps({"id": "t0", "input": f"Is it so: {RULE}?", "output": "no"})})
    cli("import", "traces", "log.jsonl", "--suite", "suite", "--name", "log")
    assert "git ignores" in cli("import", "cases", "log", "--suite", "suite", "--only", "t0", "--yes", exit=2).stderr
    made, other = project.run("log"), Project(tmp_path, tmp_path / "out/other.db")
    for with_text, asked in ((False, WITHHELD), (True, RULE), (False, RULE)):
        export_bundle(project, [made], Path("b.evaldesk"), with_text=with_text)
        import_bundle(other, Path("b.evaldesk"))
        assert [case.input for case, _ in walk(other.ledger, made.id)] == [f"Is it so: {asked}?"]


def test_an_import_that_only_fills_in_text_says_so(tmp_path):
    project, other, made = exported(tmp_path)
    import_bundle(other, Path("bare.evaldesk"))
    export_bundle(project, [made], Path("whole.evaldesk"), with_text=True)
    assert "updated sample" in import_bundle(other, Path("whole.evaldesk")).sentence
    assert "had all of" in import_bundle(other, Path("whole.evaldesk")).sentence


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_a_withheld_case_is_not_labelled(tmp_path, verdict):
    _, other, made = exported(tmp_path)
    import_bundle(other, Path("bare.evaldesk"))
    with pytest.raises(EvaldeskError, match="--with-text"):
        label(other, made, "p0", "polite", verdict)
    label(other, made, "p0", "polite", None)
    label(other, made, "c0", "polite", verdict)


def test_nothing_is_searched_where_nothing_is_private():
    project, folder = private_suite("none")
    write(".", {".env": "SHOP_TOKEN=canary-value\n"})
    withholding = outlet_for(project, run(project, folder)).withholding
    assert withholding.privacy.quotations is None


def test_an_ignored_file_enters_a_tracked_one_only_when_asked(cli):
    _, folder = private_suite("cases")
    write(folder, {"local.csv": "input,expected\ncanary too,x\n", "local.tsv": "input\texpected\nanother\tx\n"})
    adding = "import", "cases", "--suite", "suite", "--into"
    assert "--yes" in cli(*adding, "suite/suite.yaml", "suite/local.csv", exit=2).stderr
    assert "canary" not in decoded(folder / "suite.yaml")
    cli(*adding, "suite/suite.yaml", "suite/local.csv", "--yes")
    cli(*adding, "suite/local.yaml", "suite/local.tsv")
    assert "canary" in decoded(folder / "suite.yaml")


@pytest.mark.parametrize(
    ("name", "text", "setting"),
    [
        ("local.csv", "q\ncanary\n", {"tests": "file://local.csv"}),
        ("local.yaml", "- vars: {q: canary}", {"tests": "file://local.yaml"}),
        ("local.txt", "canary {{q}}", {"prompts": ["file://local.txt"]}),
        ("local.md", "canary", {"tests": [{"vars": {"q": "file://local.md"}}]}),
    ],
)
def test_nor_does_it_enter_a_translated_suite(cli, name, text, setting):
    private_suite("none")
    config = {"prompts": ["{{q}}"], "providers": ["echo"], "tests": [{"vars": {"q": "hello"}}]} | setting
    write(".", {name: text, "config.yaml": config})
    assert "--yes" in cli("import", "suite", "config.yaml", "--suite", "new", exit=2).stderr
    assert not Path("new").exists()
    cli("import", "suite", "config.yaml", "--suite", "out/new")
    cli("import", "suite", "config.yaml", "--suite", "new", "--yes")
    assert any("canary" in decoded(path) for path in Path("new").glob("*.*"))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (".env", "JWT_SALT=canary1234567", "canary1234567"),
        (".env", "export SEED = canary horse battery # old\r\n", "canary horse battery"),
        (".env.local", "A=1\nHOOK='https://example.com/in/canaryT0k'", "https://example.com/in/canaryT0k"),
        (".env", "X=canary7", "canary7"),
        (".env", 'VIP_NAME="Canary Brackwater"', "Canary Brackwater"),
        (".env", "VIP=Canaryton", "Canaryton"),
        ("local.config.json", '{"vip": "Ann Canary Lee"}', "Ann Canary Lee"),
        (".env", "JWT_SALT=canaryseed", "canaryseed"),
        (".env", "X=canaryqkzvt", "canaryqkzvt"),
        ("local.config.json", '{"n": 5, "salts": ["a", "canary-salt"]}', "canary-salt"),
        ("local.yaml", "api_key: some-key-1\nsalts:\n  - canary-salt\n", "canary-salt"),
        ("local.secrets.toml", '[jwt]\nsalt = "canary-salt"', "canary-salt"),
        ("local.salt", "canary-salt\n", "canary-salt"),
    ],
)
def test_a_secret_by_any_name(cli, name, text, value):
    project, folder = private_suite("none", ignored="local.*\n.env*")
    agent = f"def answer(input):\n    open({name!r}).read()\n    raise ValueError('No ' + {value[::-1]!r}[::-1])"
    made = run(project, write(folder, {name: text, "agent.py": agent}))
    export_bundle(project, [made], Path("b.evaldesk"))
    assert ("canary" in (left := decoded(Path("b.evaldesk"))), "valueerror: no [secret:" in left) == (False, True)


def test_the_roots_secrets_are_known_from_any_folder(monkeypatch):
    private_suite("none", ignored=".env")
    write(".", {".env": "A=canary-value"})
    monkeypatch.chdir("suite")
    assert outlet_at(Path()).clean("canary-value") == "[secret:A]"


@pytest.mark.parametrize("piece", ["a.", "-v1", "/v1a_"])
def test_a_long_address_is_read_at_once(piece):
    started = time.process_time()
    assert secret_values(f"A=http://a{piece * 10_000}!", ".env", False)
    assert time.process_time() - started < 1


def test_plain_settings_are_no_secrets():
    text = """DEBUG=true\nPORT=8080\nTEMPERATURE=0.7\nSTAGE=production\nSORT=created_at\nCACHE=False\nEMPTY=
    LLM=claude-haiku-4-5-20251001\nJUDGE_MODEL=ours-tuned-v2\nAWS_REGION=us-east-1\nWAIT=30s # in all\n# OLD=a-b-c-d-e
    API=https://api.example.com:8443/v1/chat\nPROMPT_FILE=prompts/system.txt\nSAME=${OTHER}"""
    assert secret_values(text, ".env", False) == {}


def test_a_value_that_may_be_a_secret_does_not_break_the_gate(cli):
    project, folder = private_suite("none", ignored=".env")
    write(".", {".env": "REPLY=reply.txt\nWHO=ann@example.com\nASK=open question\n"})
    cli("run", "suite", "--repeats", "10")
    cli("approve", "latest", "--reason", "fine", "--by", "ann@example.com", "--with-outputs")
    assert "[secret:" not in decoded(folder / "baseline.json")
    assert codes(project, run(project, folder)) == []


def test_a_value_that_git_tracks_is_no_secret():
    _, folder = private_suite("none", ignored=".env")
    write(".", {".env.example": "QUEUE=second-line\n", "suite/baseline.outputs": "canary-leaked"})
    commit(".")
    write(".", {".env": "ASK=open question\nQUEUE=second-line\nA=canary-leaked\n"})
    cleaned = outlet_at(folder).clean(["open question", "second-line", "canary-leaked"])
    assert cleaned == ["open question", "second-line", "[secret:A]"]


def suite_with_private_cases(private):
    project, folder = private_suite("none", ignored="*local*")
    write(folder, {"agent.py": "def answer(input):\n    return 'ok'", "local.yaml": f"- {{id: p, input: {private}}}"})
    settings = {"target": {"python": "agent.py:answer"}, "checks": [{"contains": "ok"}]}
    write(folder, {"suite.yaml": settings | {"cases": [{"id": "c0", "input": "hello"}, "local.yaml"]}})
    return project, folder


@pytest.mark.parametrize("held_by", ["a case", "a file that the agent reads"])
def test_a_note_that_follows_its_output_quotes_nothing_of_the_run_it_came_from(cli, held_by):
    project, folder = suite_with_private_cases("hi")
    run(project, folder, name="before")
    cli("approve", "before", "--reason", "First")
    kept = {name: (folder / name).read_text() for name in ("agent.py", "local.yaml")}
    if held_by == "a case":
        write(folder, {"local.yaml": f"- {{id: q, input: {RULE}}}"})
    else:
        write(folder, {"local.txt": RULE, "agent.py": "open('local.txt').read()\n" + kept["agent.py"]})
    run(project, folder, name="during")
    cli("note", "during", "c0", f"Filler, like {RULE}")
    cli("export", "during", "-o", "during.evaldesk")
    write(folder, kept)
    run(project, folder, name="after")
    cli("export", "after", "-o", "after.evaldesk")
    cli("report", "after", "--html", "after.html")
    for name in ("during.evaldesk", "after.evaldesk", "after.html"):
        text = decoded(Path(name))
        assert "filler, like" in text and "canary" not in text, name


def test_a_case_that_has_become_public_leaves_whole(cli):
    project, folder = suite_with_private_cases(RULE)
    run(project, folder)
    edit(folder, cases=[{"id": "p", "input": RULE}])
    run(project, folder)
    assert RULE in cli("show", "latest", "--json").stdout


def test_no_typed_quotation_enters_a_file_that_git_would_take(cli):
    project, folder = suite_with_private_cases(RULE)
    run(project, folder)
    cli("note", "latest", "c0", "#cheap")
    cli("case", "add", "suite", "kept-private", f"{RULE}, again")
    write(folder, {"public.yaml": "- {id: c1, input: hey}"})
    edit(folder, cases=["local.yaml", "public.yaml"])
    for command in (
        ("case", "add", "suite", "new", RULE),
        ("case", "quarantine", "suite", "p", "--reason", f"Flaky on {RULE}"),
        ("modes", "suite", "--rubric", "cheap", "--question", f"Does it {RULE}?"),
    ):
        assert "quotes a file that git ignores" in cli(*command, exit=2).stderr
    assert [path.name for path in folder.rglob("*.yaml") if "canary" in path.read_text()] == ["local.yaml"]
