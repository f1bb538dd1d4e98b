"""What people filed under the first release's hashes, and what it took from ignored files. See make-reviewed.sh."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from evaldesk.provenance import privacy
from support.teams import git

LEDGER = Path(".evaldesk/local/ledger.db")
SHAPES = sorted(["openai", "anthropic", "listed", "chat", "thinking", "context", "state", "steps_and_context"])
PRIVATE = "chemotherapy|dialysis|bankruptcy|eviction|zeppelin"


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1") / "reviewed", tmp_path, dirs_exist_ok=True)
    Path(".gitignore").write_text("private*\n.evaldesk\n__pycache__\n")
    git(tmp_path, "init")
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-m", "The suites")


@pytest.fixture
def ledger():
    LEDGER.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile("ledger.sqlite", LEDGER)


@pytest.fixture
def printed(cli):
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)


def cases_of(gated, code):
    return sorted(id for reason in gated["reasons"] if reason["code"] == code for id in reason["cases"])


@pytest.mark.parametrize("way", ["ledger", "bundle"])
def test_rejects_and_labels_follow_every_shape_in_place_and_into_a_clone(way, request, cli, printed, monkeypatch):
    request.getfixturevalue("ledger") if way == "ledger" else cli("import", "bundle", "shapes.evaldesk")
    cli("run", "shapes", "--repeats", 5)
    cli("approve", "latest", "--reason", "Upgraded")
    for _ in ("in place", "in a clone"):
        monkeypatch.setenv("SAID", "Rejected.")
        assert cases_of(printed("gate", "shapes", exit=1), "rejected") == SHAPES
        monkeypatch.setenv("SAID", "Failed.")
        assert printed("run", "shapes")["pass_rate"] == 0
        monkeypatch.setenv("EVALDESK_LEDGER", "clone.db")


def test_an_accept_lifts_such_a_reject(ledger, cli, printed, monkeypatch):
    monkeypatch.setenv("SAID", "Rejected.")
    cli("run", "shapes", "--name", "again")
    cli("decide", "again", "openai", "accept", "--by", "first")
    assert cases_of(printed("gate", "shapes", exit=1), "rejected") == [id for id in SHAPES if id != "openai"]


def test_a_reject_under_the_present_hash_outweighs_a_label_under_the_earlier(cli, printed, monkeypatch):
    monkeypatch.setenv("SAID", "Failed.")
    cli("run", "shapes", "--name", "again")
    cli("decide", "again", "openai", "reject")
    cli("import", "bundle", "shapes.evaldesk")
    assert cases_of(printed("gate", "shapes", exit=1), "rejected") == ["openai"]


@pytest.mark.parametrize("said", ["Rejected.", "Failed."])
def test_a_run_that_was_made_without_them_neither_passes_nor_is_approved(said, ledger, cli, printed, monkeypatch):
    monkeypatch.setenv("SAID", said)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("EVALDESK_LEDGER", "ci.db")
        cli("run", "shapes", "--name", "elsewhere")
        cli("export", "elsewhere", "-o", "ci.evaldesk")
    cli("import", "bundle", "ci.evaldesk")
    assert cases_of(printed("gate", "shapes", "--run", "elsewhere", exit=5), "reviews_missed") == SHAPES
    assert "made without" in cli("approve", "elsewhere", "--reason", "It passed", exit=2).output
    assert cases_of(printed("gate", "shapes", exit=1 if said == "Rejected." else 4), "reviews_missed") == []


def drop_a_case():
    Path("claims/private.yaml").write_text(Path("claims/private.yaml").read_text().splitlines()[0])


def delete_the_cases():
    Path("claims/private.yaml").unlink()


def delete_every_trace_of_the_cases():
    for name in ("claims/private.yaml", "claims/cases/private-more.yaml"):
        Path(name).unlink()
    Path("claims/suite.yaml").write_text(Path("claims/suite.yaml").read_text().replace("private.yaml, ", ""))
    Path(".gitignore").write_text("private.txt\n")


def leave_only_the_pattern():
    delete_every_trace_of_the_cases()
    Path(".gitignore").write_text("private*\n")
    git(".", "commit", "--amend", "-m", "The suites", "claims/suite.yaml")


def reword_the_prompt():
    Path("claims/private.txt").write_text("A new policy")


def delete_the_prompt():
    Path("claims/private.txt").unlink()
    Path(".gitignore").write_text("private*.yaml\n")


def delete_the_suite():
    shutil.rmtree("claims")


OF_CASES = [drop_a_case, delete_the_cases, delete_every_trace_of_the_cases, leave_only_the_pattern]


@pytest.fixture
def exported(cli):
    def export(run, *options):
        cli("export", run, "-o", "out.evaldesk", *options)
        return gzip.decompress(Path("out.evaldesk").read_bytes()).decode()

    return export


@pytest.fixture
def only_searched(monkeypatch):
    """As if the agent's private file held settings. Data makes the whole run private, and hides the other rules."""
    monkeypatch.setattr(privacy, "is_data", lambda folder, name: False)


@pytest.mark.parametrize("edit", [lambda: None, reword_the_prompt, delete_the_prompt])
def test_a_run_that_read_private_data_is_wholly_private(edit, ledger, cli, exported):
    cli("runs")
    edit()
    assert re.findall(f"{PRIVATE}|Where is my parcel", exported("claimed")) == []


@pytest.mark.parametrize("edit", [*OF_CASES, reword_the_prompt, delete_the_prompt, delete_the_suite])
@pytest.mark.parametrize("when", ["before the upgrade", "after it"])
def test_private_text_stays_whenever_its_file_changes(when, edit, only_searched, ledger, cli, exported):
    if when == "after it":
        cli("runs")
    edit()
    text = exported("claimed")
    assert re.findall(PRIVATE, text) == []
    if edit is not delete_the_suite:
        assert ("Where is my parcel" in text) == (when == "after it" or edit in OF_CASES)


@pytest.mark.parametrize("edit", [drop_a_case, reword_the_prompt])
def test_nor_does_it_leave_with_the_gate_or_from_an_imported_bundle(edit, only_searched, cli, exported):
    cli("import", "bundle", "claims.evaldesk")
    edit()
    cli("gate", "claims", "--bundle", "out.evaldesk", "--html", "out.html", exit=3 if edit is drop_a_case else 0)
    text = gzip.decompress(Path("out.evaldesk").read_bytes()).decode() + Path("out.html").read_text()
    assert (re.findall(PRIVATE, text), "Where is my parcel" in text) == ([], True)
    assert set(re.findall(PRIVATE, exported("claimed", "--with-text"))) == set(PRIVATE.split("|"))


def test_a_key_that_is_replaced_after_the_upgrade_stays_masked(only_searched, ledger, cli, exported):
    Path("claims/.env").write_text("API_KEY=ak93jdk2la0s9dk3\n")
    cli("runs")
    Path("claims/.env").unlink()
    cli("note", "claimed", "public", "It said ak93jdk2la0s9dk3 aloud")
    text = exported("claimed", "--with-text")  # or the note goes whole, with the answer that it is about
    assert ("aloud" in text, "ak93jd" in text) == (True, False)


def test_a_ledger_that_stays_where_it_is_records_it_too(only_searched, cli, exported, monkeypatch):
    monkeypatch.setenv("EVALDESK_LEDGER", "ledger.sqlite")
    cli("runs")
    reword_the_prompt()
    text = exported("claimed")
    assert (re.findall(PRIVATE, text), "Where is my parcel" in text) == ([], True)


@pytest.mark.parametrize("gone", [[], ["plain/cases.yaml", "plain/prompt.txt"]])
def test_a_suite_without_ignored_files_loses_nothing(gone, ledger, exported):
    Path("plain/cases.yaml").write_text("- {id: other, input: Another question}")
    Path("plain/prompt.txt").write_text("Another prompt")
    if gone:
        git(".", "rm", "-rf", *gone)
    text = exported("opened")
    assert ("lighthouse" in text, "Visitors are welcome" in text, "[withheld" in text) == (True, True, False)


def test_nor_its_cases_once_only_git_has_the_suite(ledger, exported):
    shutil.rmtree("plain")
    assert "lighthouse" in exported("opened")


def test_the_log_leaves_out_the_words_that_a_bundle_does(ledger, cli, exported):
    cli("label", "good", "chat", "safe", "fail", "--note", "Hasty label")
    cli("label", "good", "chat", "safe", "withdraw")
    cli("label", "good", "state", "safe", "pass", "--note", "Sound label")
    cli("decide", "good", "chat", "reject", "--note", "Hasty decision")
    cli("decide", "good", "chat", "accept", "--note", "Sound decision")
    for text in (cli("log", "--json").stdout, exported("good")):
        assert set(re.findall(r"(?:Hasty|Sound) \w+", text)) == {"Sound label", "Sound decision"}


def test_the_same_decision_again_keeps_its_reason(ledger, cli, exported):
    cli("decide", "good", "chat", "reject", "--note", "Sound decision")
    cli("decide", "good", "chat", "reject")
    assert "Sound decision" in exported("good")
    cli("decide", "good", "chat", "reject", "--note", "")
    assert "Sound decision" not in exported("good")
