"""What is under review, kept up to date with the ledger and the suite's files.

Loaders are given an `OpenReview` and return another. Only the app's own thread changes this state.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Literal

from evaldesk.comparison.verdict import Reason, Verdict
from evaldesk.records.reviews import Choice
from evaldesk.reports.tables import MetricChange
from evaldesk.workflows.review.causes import causes_of
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.metrics import metric_changes
from evaldesk.workflows.watching.reviews import OpenReview, has_obstacles, look_again, open_review, verdict_of

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

StateChange = Literal["opened", "results", "causes", "status"]
REVIEW, CAUSES, VERDICT, CHECK = "compare-review", "compare-causes", "compare-verdict", "compare-check"
METRICS, OBSTACLES = "compare-metrics", "compare-obstacles"
_PASS_SECONDS = 10
"""A pass is checked again this often, in case a file that it rests on lies outside the watched folder."""
_REST = 4
"""While a run is writing, rest so many times as long as the last comparison took."""


class ReviewState:
    def __init__(self, app: "Workstation", announce: Callable[[StateChange], None]) -> None:
        self._app, self._announce = app, announce
        self.opened: OpenReview | None = None
        self.problem = "Loading…"
        """Why nothing is open."""
        self.causes: Mapping[str, str] = {}
        self.metrics: Sequence[MetricChange] = ()
        self.switching = False
        """Other runs were asked for, and those on screen are about to go."""
        self._verdict: Verdict | None = None
        self._has_obstacles = False
        self._version = self._version_judged = 0
        """Grows whenever anything changes that the verdict depends on."""
        self._causes_due = self._check_due = False
        self._rested_at = self._pass_ends = 0.0
        self._asked: object = None

    @property
    def review(self) -> Review | None:
        return self.opened.review if self.opened else None

    @property
    def choices(self) -> Mapping[str, Choice]:
        return self.opened.choices if self.opened else {}

    @property
    def undecided(self) -> frozenset[str]:
        return self.opened.undecided if self.opened else frozenset()

    @property
    def verdict(self) -> Verdict | None:
        """None until known. Once it may be out of date, a pass is withdrawn; any other stands until replaced."""
        unsaved = self.opened and self.opened.decisions_stamp is None
        if self._verdict and self._verdict.passed and (self.checking or unsaved):
            return None
        return self._verdict

    @property
    def has_obstacles(self) -> bool:
        """Whether it is known that no option would let the run be approved."""
        return self._has_obstacles or bool(self.review and self.review.run.status == "running")

    @property
    def checking(self) -> bool:
        return self._app.tasks.is_loading(REVIEW) or self._version_judged != self._version

    @property
    def _status(self) -> object:
        """What the screen shows of it. A newer run's progress is no part of that."""
        newer = self.opened and self.opened.newer
        return self.choices, self.checking, self.verdict, newer and (newer.id, newer.name, newer.status)

    def follow_selection(self) -> None:
        selection, opened = self._app.selection, self.opened
        if opened and not self.switching and (selection.run, selection.against) == (opened.pair[0], opened.picked):
            self.check_for_changes()
        elif not (self.switching and self._asked == selection):
            self.switching = True
            self.reread()

    def reread(self) -> None:
        selection, before, began = self._app.selection, self.opened, monotonic()
        self._asked = selection

        def arrived(opened: OpenReview) -> None:
            if replace(self._app.selection, case=None) != replace(selection, case=None):
                self._asked = None
                return
            self._rested_at = monotonic() + _REST * (monotonic() - began)
            if self.opened and self.opened is not before and self.opened.pair[0] == opened.pair[0]:
                # The reviewer may have decided more since this was read.
                opened, self._check_due = opened.with_unsaved(self.choices), True
            self._open(opened)

        read = partial(open_review, self._app.project, selection.suite, selection.run, selection.against)
        self._app.tasks.load(REVIEW, read, arrived, self._close)

    def check_for_changes(self) -> None:
        """Read again only what has changed."""
        tasks, before = self._app.tasks, self.opened
        self._check_due = tasks.is_loading(REVIEW) or tasks.is_loading(CHECK)
        if self._check_due:
            return
        if before is None:
            self.reread()
            return

        def arrived(opened: OpenReview) -> None:
            if self.opened is before:
                shown = self._status
                self._replace(opened)
                resting = opened.review.run.status == "running" and monotonic() < self._rested_at
                if opened.outdated and not resting and not tasks.is_loading(REVIEW):
                    self.reread()
                self.fill_in()
                if shown != self._status:
                    self._announce("status")
            if self._check_due:
                self.check_for_changes()

        tasks.load(CHECK, partial(look_again, self._app.project, before), arrived)

    def fill_in(self) -> None:
        """Find the causes, metrics and verdict, if due. The first case is painted before this competes with it."""
        if self.review and self._causes_due:
            self._causes_due = False
            self._app.tasks.load(
                CAUSES, partial(causes_of, self._app.project, self.review), self._note_causes, can_wait=True
            )
            if self.review.run.provenance.metrics:
                work = partial(metric_changes, self._app.project, self.review)
                self._app.tasks.load(METRICS, work, partial(self._note_metrics, self.review))
        self._find_verdict()

    def choose(self, decided: Mapping[str, Choice | None]) -> None:
        """Show decisions before they are saved. None takes one back."""
        if self.opened:
            choices = {id: choice for id, choice in {**self.choices, **decided}.items() if choice}
            self._replace(self.opened.with_unsaved(choices))
        self._announce("status")

    def _replace(self, opened: OpenReview) -> None:
        before, self.opened = self.opened, opened
        if not (before and before.has_verdict_of(opened)):
            self._version += 1

    def _open(self, opened: OpenReview) -> None:
        run, same = opened.review.run, bool(self.opened and self.opened.pair == opened.pair)
        self._replace(opened)
        self.switching, self._causes_due = False, True
        if not same:
            self._verdict, self.causes, self.metrics, self._has_obstacles = None, {}, (), False
            self._app.tasks.forget(OBSTACLES)
        # Pinned, so that a run that starts later does not replace this one under the reviewer.
        self._app.select(suite=run.suite, run=run.id, against=opened.picked, case=self._app.selection.case)
        self._announce("results" if same else "opened")
        if self._check_due:
            self.check_for_changes()

    def _close(self, problem: str) -> None:
        self.opened, self._verdict, self.problem, self.switching = None, None, problem, False
        self._announce("opened")

    def _note_causes(self, causes: dict[str, str]) -> None:
        self.causes = causes
        self._announce("causes")

    def _note_metrics(self, review: Review, metrics: list[MetricChange]) -> None:
        if review is self.review:
            self.metrics = metrics
            self._announce("status")

    def _find_verdict(self) -> None:
        tasks, opened, version, began = self._app.tasks, self.opened, self._version, monotonic()
        expired = self._verdict and self._verdict.passed and began > self._pass_ends
        if not opened or not (self.checking or expired) or tasks.is_loading(VERDICT) or tasks.is_loading(REVIEW):
            return
        if opened.review.run.status == "running" or opened.review.run.kind != "candidate":
            self._verdict, self._version_judged = None, version
            return

        def arrived(verdict: Verdict) -> None:
            if version == self._version:
                self._verdict, self._version_judged = verdict, version
                self._pass_ends = monotonic() + _PASS_SECONDS + _REST * (monotonic() - began)
                self._find_obstacles(opened, verdict)
                self._announce("status")
            self._find_verdict()

        def failed(problem: str) -> None:
            arrived(Verdict([Reason("undecided", "suite", problem)]))

        tasks.load(VERDICT, partial(verdict_of, self._app.project, opened), arrived, failed)

    def _find_obstacles(self, opened: OpenReview, verdict: Verdict) -> None:
        def arrived(found: bool) -> None:
            if found != self._has_obstacles:
                self._has_obstacles = found
                self._announce("status")

        work = partial(has_obstacles, self._app.project, opened, verdict)
        self._app.tasks.load(OBSTACLES, work, arrived, lambda _: arrived(True), can_wait=True)
