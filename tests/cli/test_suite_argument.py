from pathlib import Path

from support.suites import scripted_suite


def test_every_command_takes_a_suite_by_its_file(cli, monkeypatch):
    suite = scripted_suite("s", cases=2) / "suite.yaml"
    monkeypatch.setenv("VISUAL", "true")
    Path("rows.jsonl").write_text('{"id": "c0", "input": "c0", "output": "ok"}\n')
    Path("more.jsonl").write_text('{"id": "added", "input": "added"}\n')
    for command, expected in [
        (["lint", suite], "s: "),
        (["run", suite, "--name", "first"], "first"),
        (["approve", "first", "--reason", "fine"], "Approved"),
        (["gate", suite], "PASS"),
        (["runs", suite], "first"),
        (["log", suite], "approved first"),
        (["queue", suite, "polite"], "c0"),
        (["label", "first", "c0", "polite", "pass"], "c0"),
        (["calibrate", suite, "polite"], "1 labelled"),
        (["incident", "list", suite], "no incidents"),
        (["baseline", "show", suite], "Approved by"),
        (["baseline", "deepen", suite, "--samples", 2], "Approved"),
        (["baseline", "restore", suite, "previous", "--reason", "back"], "Restored"),
        (["rubric", "add", suite, "tone"], str(Path("s/rubrics/tone.yaml"))),
        (["rubric", "edit", suite, "polite"], "unchanged"),
        (["rubric", "history", suite, "polite"], "the file"),
        (["rubric", "diff", suite, "polite"], "no difference"),
        (["rubric", "restore", suite, "polite", 1], "Saved"),
        (["rubric", "replay", suite, "polite"], "No verdict changed"),
        (["import", "run", "rows.jsonl", "--suite", suite, "--name", "rows"], "rows  s"),
        (["import", "traces", "rows.jsonl", "--suite", suite, "--name", "live"], "live  s"),
        (["import", "cases", "more.jsonl", "--suite", suite, "--dry-run"], "added"),
    ]:
        assert expected in cli(*command).output, command


def test_a_mistyped_file_is_not_taken_for_a_command(cli):
    assert "There is no file or folder chat.jsonl." in cli("chat.jsonl", exit=2).output
    assert "No such command 'gaet'. Did you mean 'gate'?" in cli("gaet", exit=2).output
