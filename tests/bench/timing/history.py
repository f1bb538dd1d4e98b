"""The same two runs in a ledger that holds 100 runs, and in one that holds 1,000."""

import os
from contextlib import closing

from evaldesk.importers.verdicts import VerdictField
from evaldesk.workflows.imports.runs import ImportOptions, import_run
from evaldesk.workflows.project import Project
from timing.features import calls, commands, compare, keys
from timing.inputs import reviewable
from timing.measure import print_header

CASES = 200
SIZES = (100, 1000)


def main(folder, options):
    print_header("wall s / CPU s / MB", *(f"{size:,} runs of {CASES} cases" for size in SIZES), "growth in CPU")
    compare([story(filled(folder / str(size), size)) for size in SIZES])


def filled(folder, runs):
    place = reviewable(folder, CASES, approved=True, labelled=20)
    os.environ["EVALDESK_REVIEWER"] = "reviewer"
    project, judged = Project(folder), [VerdictField("judge", "helpful", "judge")]
    with closing(project.ledger):
        for number in range(project.ledger.value("select count(*) from runs"), runs):
            import_run(project, folder / "new.jsonl", folder / "shop", ImportOptions(f"run-{number}", columns=judged))
    return place


def story(place):
    yield from commands(place, "diff old new", "gate shop --run new", "show new", "report new --html out.html")
    yield from commands(place, "queue shop helpful", "calibrate shop helpful", "runs", "log", "verify")
    yield from calls(place, "compare('old', 'new')")
    yield from keys(place, ("open", "", r"reply\d+"), ("Runs", "1", r"run-\d+.*run-\d+"), ("Ledger", "4", "benchmark"))
