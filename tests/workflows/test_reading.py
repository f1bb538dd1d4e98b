from pathlib import Path

from evaldesk.workflows.project import Project
from evaldesk.workflows.review.case_search import search_cases
from evaldesk.workflows.review.causes import causes_of
from evaldesk.workflows.review.diffs import diff_runs
from support.suites import reply, run, run_and_approve, scripted_suite
from support.teams import commit, gate, git


def test_a_fresh_clone_diffs_the_baselines_files_from_git():
    origin, clone = Project(Path("origin")), Project(Path("clone"))
    folder = scripted_suite("origin/suite", cases=1)
    git("origin", "init")
    reply(folder, c0="ok before")
    run_and_approve(origin, folder)
    commit("origin")
    reply(folder, c0="ok after")
    commit("origin")
    git(".", "clone", "origin", "clone")
    sections = {each.title: each.rows for each in diff_runs(clone, gate(clone, run(clone, "clone/suite")).review)}
    assert list(sections) == ["file: replies.json", "commit"]
    changed = [
        piece.text for row in sections["file: replies.json"] for piece in row.before + row.after if piece.changed
    ]
    assert changed == ["before", "after"]


def test_a_case_that_was_renamed_and_broke_has_a_cause_and_is_undecided(project):
    run_and_approve(project, scripted_suite(cases=[{"id": "old", "input": "q"}]))
    folder = scripted_suite(cases=[{"id": "new", "input": "q"}])
    reply(folder, q="no")
    review = gate(project, run(project, folder)).review
    assert causes_of(project, review) == {"new": "failed: contains · no common cause"}
    assert search_cases(project, review, "decided:no", {}, {}) == ["new"]
