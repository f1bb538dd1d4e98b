import json
import os

import pytest

from evaldesk.records.errors import EvaldeskError
from evaldesk.suite.baseline_file import read_baseline
from support.suites import run_and_approve, scripted_suite


@pytest.mark.parametrize("at_terminal", [True, False])
def test_the_record_says_whether_anyone_was_there(project, cli, monkeypatch, at_terminal):
    monkeypatch.setattr(os, "isatty", lambda descriptor: at_terminal)
    run_and_approve(project, folder := scripted_suite(cases=1))
    (entry,) = (each for each in json.loads(cli("log", "--json").stdout) if each["kind"] == "approval")
    assert read_baseline(folder).unattended == entry["unattended"] == (not at_terminal)
    assert ("No one was at a terminal" in cli("baseline", "show", folder).stdout) == (not at_terminal)


def test_a_suite_can_forbid_scripts_which_cannot_lift_that(project, monkeypatch):
    def approve(at_terminal, **gate):
        monkeypatch.setattr(os, "isatty", lambda descriptor: at_terminal)
        run_and_approve(project, scripted_suite(cases=1, gate=gate))

    with pytest.raises(EvaldeskError, match="no one is at a terminal"):
        approve(False, attended=True)
    approve(True, attended=True)
    with pytest.raises(EvaldeskError, match="no one is at a terminal"):
        approve(False)
    approve(True)
    approve(False)
