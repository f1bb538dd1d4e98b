"""Writes a small file of each format into format-N/, which every later release must open.

Run it once for each new format, from the repository's root: PYTHONPATH=tests python tests/formats/write_fixtures.py
Never run it over a format that has been released.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from evaldesk.bundles.run_file import run_json
from evaldesk.ledger.schema import FORMAT
from evaldesk.ledger.upkeep import compact
from evaldesk.records.labels import Labels
from evaldesk.workflows.imports.bundles import export_bundle
from evaldesk.workflows.outlets import outlet_for
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.incidents import incidents, resolve_incident
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.review.results import run_results
from support.suites import reply, run
from support.teams import approve_run, safety_suite


def write_fixtures(destination):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        project, folder = Project(Path()), safety_suite(cases=3)
        reply(folder, c2="ok, not rude")
        first = run(project, folder, name="first", repeats=2)
        label(project, first, "c2", "polite", "pass", note="It is not rude.")
        approve_run(project, first, with_outputs=True)
        reply(folder, c0="no", c1="ok, rude", c2="ok, not rude")
        second = run(project, folder, name="second")
        decide(project, second, ["c0"], "reject")
        resolve_incident(project, incidents(project, "suite")[1].incident, "Fixed in the prompt.")

        shutil.copytree(folder, destination / "suite", ignore=shutil.ignore_patterns("__pycache__", "*.py"))
        export_bundle(project, [second], destination / "bundle.evaldesk")
        (destination / "run.json").write_text(
            "".join(run_json(project.ledger, run_results(project, second, Labels()), {}, outlet_for(project, second))),
            "utf-8",
        )
        project.ledger.write("delete from suites", [()])  # it holds the scratch folder's path
        compact(project.ledger)
        project.ledger.close()
        shutil.copyfile(project.ledger.path, destination / "ledger.sqlite")


if __name__ == "__main__":
    os.environ["EVALDESK_REVIEWER"] = "reviewer"
    target = Path(__file__).resolve().with_name(f"format-{FORMAT}")
    shutil.rmtree(target, ignore_errors=True)
    write_fixtures(target)
