import subprocess
import sys

from evaldesk.ledger.reviews import get_decisions, get_labels
from evaldesk.ledger.runs import list_runs
from support.suites import scripted_suite

RUNNER = """
import sys
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import RunOptions, run_suite
print(flush=True), input()
project = Project.find()
run_suite(project, project.load_suite("suite"), RunOptions(name=sys.argv[1]))
"""

REVIEWER = """
import sys, time
from evaldesk.ledger.runs import list_runs
from evaldesk.workflows.review.decisions import decide
from evaldesk.workflows.review.labelling import label
from evaldesk.workflows.project import Project
print(flush=True), input()
project = Project.find()
while not (begun := [run for run in list_runs(project.ledger) if run.name == "run-0" and run.progress.done > 5]):
    time.sleep(0.01)
for n in range(40):
    label(project, begun[0], "c0", "polite", "pass", note=str(n), by=sys.argv[1])
    decide(project, begun[0], [f"c{n}"], "accept", by=sys.argv[1])
"""


def test_four_runs_and_two_reviewers_share_a_ledger_from_its_creation(project):
    scripted_suite(cases=300, concurrency=2)
    people = [(RUNNER, f"run-{n}") for n in range(4)] + [(REVIEWER, "first"), (REVIEWER, "second")]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    processes = [subprocess.Popen([sys.executable, "-c", *each], text=True, **pipes) for each in people]
    try:
        for process in processes:
            process.stdout.readline()
        assert not project.ledger.path.exists()
        for process in processes:
            print(file=process.stdin, flush=True)
        for process in processes:
            assert (process.communicate(timeout=200)[1], process.returncode) == ("", 0)
    finally:
        for process in processes:
            process.kill()

    assert [(run.status, run.progress.done) for run in list_runs(project.ledger)] == [("complete", 300)] * 4
    assert len(get_labels(project.ledger, "suite")) == len(get_decisions(project.ledger, project.run("run-0").id)) == 80
