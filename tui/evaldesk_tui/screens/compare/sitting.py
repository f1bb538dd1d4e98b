"""What is under review, kept up to date with the ledger and the suite's files, and never by the app's own thread."""

import gc
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Literal

from evaldesk.comparison.verdict import Reason, Verdict
from evaldesk.ledger.runs import list_runs
from evaldesk.records.runs import Run
from evaldesk.workflows.background import Job
from evaldesk.workflows.review.case_search import causes_of
from evaldesk.workflows.review.comparing import Review
from evaldesk.workflows.review.decisions import choices
from evaldesk.workflows.watching.reviews import Opened, Stamps, newer_run, open_review, stamps_now, verdict_of
from evaldesk_tui.screens.compare.choices import Changes, Choices

if TYPE_CHECKING:
    from evaldesk_tui.app import Workstation

News = Literal["opened", "results", "causes", "status"]
REVIEW, CAUSES, VERDICT, POLL = "compare-review", "compare-causes", "compare-verdict", "compare-poll"
LARGE = 5000
"""Past so many cases, reading the suite would slow the keys and double the memory, so another process does it."""
_UNKNOWN = -1
_PASS_SECONDS = 10
"""A pass is checked again this often, in case a file that it rests on lies outside the watched folder."""
_REST = 4
"""While a run is writing, rest so many times as long as the last comparison took."""


class Sitting:
    def __init__(self, app: "Workstation", announce: Callable[[News], None]) -> None:
        self._app, self._announce = app, announce
        self.opened: Opened | None = None
        self.problem = "Loading…"
        """Why nothing is open."""
        self.choices = Choices()
        self.causes: dict[str, str] = {}
        self.newer: Run | None = None
        self.switching = False
        """Other runs were asked for, and those on screen are about to go."""
        self._verdict: Verdict | None = None
        self._judged: object = None
        self._reads = self._explained = self._edits = 0
        self._rested_at = self._pass_ends = 0.0
        self._poll_again = False
        self._asked: object = None

    @property
    def review(self) -> Review | None:
        return self.opened.review if self.opened else None

    @property
    def verdict(self) -> Verdict | None:
        """None until known. Once it may be out of date, a pass is withdrawn; any other stands until replaced."""
        unsaved = self.opened and self.opened.stamps.decisions == _UNKNOWN
        if self._verdict and self._verdict.passed and (self.checking or unsaved):
            return None
        return self._verdict

    @property
    def checking(self) -> bool:
        return self._app.tasks.is_loading(REVIEW) or self._judged != self._grounds()

    def follow_selection(self) -> None:
        selection, opened = self._app.selection, self.opened
        if opened and not self.switching and (selection.run, selection.against) == (opened.pair[0], opened.picked):
            self.poll()
        elif not (self.switching and self._asked == selection):
            self.switching = True
            self.reread()

    def reread(self) -> None:
        project, selection, edits, began = self._app.project, self._app.selection, self._edits, monotonic()

        self._asked = selection

        def read() -> tuple[Opened, set[str], Run | None] | None:
            newest = [] if selection.run else list_runs(project.ledger, selection.suite, "candidate", limit=1)
            run = project.run(selection.run) if selection.run else next(iter(newest), None)
            if run is None:
                return None
            opened = _without_collections(lambda: open_review(project, run, selection.against))
            return opened, set(opened.review.to_decide), newer_run(project, run)

        def arrived(found: tuple[Opened, set[str], Run | None] | None) -> None:
            if replace(self._app.selection, case=None) != replace(selection, case=None):
                self._asked = None
                return
            if found is None:
                self._close("There is no run to compare yet. Press 1 and start one, or: evaldesk run SUITE")
                return
            self._rested_at = monotonic() + _REST * (monotonic() - began)
            self._take(*found, edited=edits != self._edits)

        self._app.tasks.load(REVIEW, read, arrived, self._close)

    def poll(self) -> None:
        """Look for changes, and read again only what has changed."""
        tasks, project, opened, edits = self._app.tasks, self._app.project, self.opened, self._edits
        self._poll_again = tasks.is_loading(REVIEW) or tasks.is_loading(POLL)
        if self._poll_again:
            return
        if opened is None:
            self.reread()
            return

        def look() -> tuple[Stamps, Changes | None, Run | None]:
            stamps, run = stamps_now(project, opened), opened.review.run
            is_stale = stamps.decisions != opened.stamps.decisions
            decided = self.choices.changes_to(choices(project, run)) if is_stale else None
            return stamps, decided, newer_run(project, run)

        def arrived(found: tuple[Stamps, Changes | None, Run | None]) -> None:
            stamps, decided, newer = found
            if self.opened is opened:
                before = self.checking, self.verdict, self.newer
                self.newer, opened.stamps = newer, opened.stamps._replace(files=stamps.files)
                if decided is not None and edits == self._edits:
                    self.choices.apply(decided)
                    opened.stamps = opened.stamps._replace(decisions=stamps.decisions)
                resting = opened.review.run.status == "running" and monotonic() < self._rested_at
                if stamps.results != opened.stamps.results and not resting:
                    self.reread()
                self.fill_in()
                if decided or before != (self.checking, self.verdict, self.newer):
                    self._announce("status")
            if self._poll_again:
                self.poll()

        tasks.load(POLL, look, arrived)

    def fill_in(self) -> None:
        """Find the causes and the verdict, if they are due. The first case is painted before this competes with it."""
        review = self.review
        if review and self._explained != self._reads:
            self._explained = self._reads
            self._app.tasks.load(CAUSES, lambda: causes_of(self._app.project, review), self._note_causes)
        self._gate()

    def choose(self, decided: Changes) -> None:
        """Show decisions before they are saved."""
        self._edits += 1
        self.choices.apply(decided)
        if self.opened:
            self.opened.stamps = self.opened.stamps._replace(decisions=_UNKNOWN)
        self._announce("status")

    def _take(self, opened: Opened, wanting: set[str], newer: Run | None, edited: bool) -> None:
        review, earlier = opened.review, self.opened
        same = bool(earlier and earlier.pair == opened.pair)
        self.opened, self.newer, self.switching = opened, newer, False
        self._reads += 1
        if earlier and earlier.pair[0] == review.run.id and edited:
            opened.stamps = opened.stamps._replace(decisions=_UNKNOWN)
        else:
            self.choices.apply(self.choices.changes_to(review.choices))
        self.choices.want(wanting)
        if not same:
            self._verdict, self.causes = None, {}
        # Pinned, so that a run that starts later does not replace this one under the reviewer.
        self._app.select(
            suite=review.run.suite, run=review.run.id, against=opened.picked, case=self._app.selection.case
        )
        self._announce("results" if same else "opened")
        if self._poll_again or edited:
            self.poll()

    def _note_causes(self, causes: dict[str, str]) -> None:
        self.causes = causes
        self._announce("causes")

    def _close(self, problem: str) -> None:
        self.opened, self._verdict, self.problem, self.switching = None, None, problem, False
        self._announce("opened")

    def _grounds(self) -> object:
        """All that the verdict depends on."""
        return self._reads, self.choices.rejections, self.opened and self.opened.stamps.files

    def _gate(self) -> None:
        tasks, project, grounds = self._app.tasks, self._app.project, self._grounds()
        began = monotonic()
        current = grounds == self._judged and not (self._verdict and self._verdict.passed and began > self._pass_ends)
        if not self.review or current or tasks.is_loading(VERDICT) or tasks.is_loading(REVIEW):
            return
        review = replace(self.review, choices=dict(self.choices.made))
        if review.run.status == "running" or review.run.kind != "candidate":
            self._verdict, self._judged = None, grounds
            return

        def work() -> Verdict:
            if len(review.candidate.scored) > LARGE:
                return Job(verdict_of, project, review.run).result()
            return verdict_of(project, review.run, review)

        def arrived(verdict: Verdict) -> None:
            if grounds == self._grounds():
                self._verdict, self._judged = verdict, grounds
                self._pass_ends = monotonic() + _PASS_SECONDS + _REST * (monotonic() - began)
                self._announce("status")
            self._gate()

        tasks.load(VERDICT, work, arrived, lambda problem: arrived(Verdict([Reason("undecided", "suite", problem)])))


def _without_collections(read: Callable[[], Opened]) -> Opened:
    """A large comparison is several hundred thousand tuples, and each pass of the collector over them stalls a key."""
    gc.disable()
    try:
        opened = read()
        if len(opened.review.comparison.by_id) > LARGE:
            gc.freeze()
        return opened
    finally:
        gc.enable()
