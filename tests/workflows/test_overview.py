from types import SimpleNamespace

import pytest

from evaldesk.ledger.locks import working_on
from evaldesk.ledger.runs import save_progress, save_run
from evaldesk.records.runs import Progress, Run
from evaldesk.workflows.watching import overview
from evaldesk.workflows.watching.overview import Overview, group_measures
from support.suites import reply, run, scripted_suite


def test_progress_gives_a_rate_and_leaves_the_stamp_alone_until_the_process_dies(project, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(overview, "time", clock)
    made = Run("suite", progress=Progress(planned=100, done=20))
    with working_on(project.ledger, made.id):
        save_run(project.ledger, made)
        seen = overview.overview(project, Overview())
        (before,), (live,), _ = seen
        assert live.rate is None
        clock.monotonic, made.progress.done = lambda: 10, 40
        save_progress(project.ledger, made)
        seen = overview.overview(project, seen)
        (during,), (live,), _ = seen
        assert (live.rate, live.seconds_left, during.stamps) == (2, 30, before.stamps)
    (after,), lives, _ = overview.overview(project, seen)
    assert (lives, after.newest.status) == ([], "interrupted")
    assert after.stamps != before.stamps


def test_a_group_is_measured_on_its_own_samples(project):
    folder = scripted_suite(cases=[{"id": id, "input": id, "group": id[0]} for id in ("a1", "a2", "b1")])
    reply(folder, a2="no")
    made = run(project, folder)
    project.ledger.write("update samples set latency = ?, cost = ? where case_id = ?", [(1, 0.1, "a1"), (3, 0.3, "a2")])
    assert group_measures(project, [made])[made.id, 3]["a"] == pytest.approx((2, 0.2))
