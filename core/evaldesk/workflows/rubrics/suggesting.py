"""A model rewords a rubric, in rounds. Only the winner meets the held-out cases, and only a person adopts it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evaldesk.calibration.measures import Labelled
from evaldesk.files.remarks import remark
from evaldesk.judge.drafter import ask_drafter, drafting_cost
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.scorers import ScorerId
from evaldesk.records.text import TextTable, counted
from evaldesk.records.values import Json
from evaldesk.suite.rubric_files import reworded
from evaldesk.suite.rubrics import Rubric, Wording
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE
from evaldesk.suite.targets import JudgeSpec
from evaldesk.workflows.outlets import outlet_for_all_runs
from evaldesk.workflows.project import Project
from evaldesk.workflows.rubrics.briefs import write_brief
from evaldesk.workflows.rubrics.calibration import read_judged_run
from evaldesk.workflows.rubrics.editing import RubricFile, text_diff
from evaldesk.workflows.rubrics.replay import (
    JudgingCost,
    Replay,
    contender_for,
    judge_waiting,
    plan_replay,
    replay,
    usable_labels,
)

ROUNDS = 3
_NOT_SENT = "Outside the rubric's own wording, private text is not sent to the drafter."


@dataclass
class SuggestionPlan:
    drafter: str
    rounds: int
    seen: int
    held_out: int
    cost: JudgingCost
    """The dollars include the drafter's."""

    @property
    def calls(self) -> int:
        return self.rounds + self.cost.calls

    def __str__(self) -> str:
        return (
            f"The drafter, {self.drafter}, reads from {counted(self.seen, 'labelled output')} and any notes, "
            f"and never a held-out case ({self.held_out:,} labelled). "
            f"It takes up to {counted(self.rounds, 'round')} and {counted(self.calls, 'call')}, {self.cost.price}."
        )


class Round(NamedTuple):
    remark: str
    """The rule that the draft states, or why there is no draft to count."""
    mistakes: int | None = None
    """On the outputs that are not held out."""


@dataclass
class Suggestion:
    drafter: str
    before: str
    mistakes_before: int
    rounds: list[Round]
    text: str
    """The best wording, which is the first if no round improved on it."""
    rule: str = ""
    replayed: Replay | None = None

    @property
    def diff(self) -> list[str]:
        return text_diff(self.before, self.text, ("yours", "suggested"))

    @property
    def sentence(self) -> str:
        if self.replayed:
            return f"Drafted by {self.drafter}. {self.rule}".strip()
        return "No draft made fewer mistakes. Notes that say why the judge is wrong help the drafter most."

    @property
    def table(self) -> TextTable:
        rows = [
            [str(number), "–" if mistakes is None else f"{self.mistakes_before:,} -> {mistakes:,}", remark]
            for number, (remark, mistakes) in enumerate(self.rounds, 1)
        ]
        return TextTable(["round", "mistakes seen", ""], rows)


def plan_suggestion(
    project: Project, run: Run, name: str, text: str, rounds: int = ROUNDS, most_calls: int | None = None
) -> SuggestionPlan:
    """Rounds are dropped until the calls fit."""
    first, search = plan_replay(project, run, name, text), _Search(project, run, name, text)
    start, seen = first.contenders[0], search.seen()
    held_out = first.labelled - len(seen)
    if not start.waiting:
        search.require_mistakes(start.scorer)
    # The version in force may be asked twice about an output on which it gives no verdict.
    fixed, each_round = first.cost.calls + len(start.waiting) + held_out, 1 + len(seen)
    if most_calls is not None and (rounds := min(rounds, (most_calls - fixed) // each_round)) < 1:
        raise EvaldeskError(f"One round takes up to {fixed + each_round:,} calls. Allow that many with --max-calls.")
    verdicts = fixed + rounds * len(seen)
    drafting = drafting_cost(search.drafter, search.rubric, search.brief(search.rubric, start.scorer, []))
    price = None if start.price is None or drafting is None else verdicts * start.price + rounds * drafting
    return SuggestionPlan(search.drafter.title, rounds, len(seen), held_out, JudgingCost(verdicts, price))


def suggest(project: Project, run: Run, name: str, text: str, rounds: int = ROUNDS) -> Suggestion:
    """Starts from `text`. Every draft goes into the history as the model's; the file and a person's draft stay."""
    search = _Search(project, run, name, text)
    search.file.record_file()
    search.file.record(text, "replayed", draft=True)
    best, scorer = search.rubric, search.judge(search.rubric)
    fewest = search.require_mistakes(scorer)
    found = Suggestion(search.drafter.title, text, fewest, [], text)
    tried: list[Wording] = []
    while fewest and len(found.rounds) < rounds:
        try:
            wording, rule = search.ask(best, scorer, tried)
            draft = reworded(found.text, wording, search.file.path)
            rubric = search.file.parse(draft)
            if draft != found.text:
                search.file.record_suggested(draft, found.drafter)
            its_scorer = search.judge(rubric)
        except EvaldeskError as error:
            problem = search.outlet.clean(str(error))
            if not found.rounds:
                raise EvaldeskError(problem) from None
            found.rounds.append(Round(problem))
            break
        mistakes = search.mistakes(its_scorer)
        found.rounds.append(Round(rule, mistakes))
        if mistakes < fewest:
            best, scorer, fewest = rubric, its_scorer, mistakes
            found.text, found.rule = draft, rule
        elif wording in tried or rubric == best:
            break
        else:
            tried.append(wording)
    if found.text != text:
        found.replayed = replay(project, run, name, found.text)
    return found


class _Search:
    """All that the rounds know of the labels comes through `seen`."""

    def __init__(self, project: Project, run: Run, name: str, text: str) -> None:
        self._project, self._name, self._suite = project, name, project.suite_of(run)
        self._judged = read_judged_run(project, run, name, ranking=False)
        self.file, self.outlet = RubricFile.of(project, run, name), outlet_for_all_runs(project, run.suite)
        self.outlet.withholding.on_withheld = lambda _: remark(_NOT_SENT)
        self.outlet.withholding.with_imports = True  # as the judge reads them
        self.rubric, self.drafter = self.file.parse(text), _drafter_of(self._suite)

    def seen(self) -> list[Labelled]:
        labelled = usable_labels(self._project, self._judged, self.rubric)
        return [each for each in labelled if not each.is_held_out]

    def judge(self, rubric: Rubric) -> ScorerId:
        contender = contender_for(self._project, self._suite, self._name, rubric, [each.output for each in self.seen()])
        judge_waiting(self._project, contender)
        return contender.scorer

    def mistakes(self, scorer: ScorerId) -> int:
        """No verdict counts as one, so that a draft gains nothing by making the judge fail."""
        return sum(scorer not in each.output.opinions or each.is_misjudged_by(scorer) for each in self.seen())

    def require_mistakes(self, scorer: ScorerId) -> int:
        if not any(each.is_misjudged_by(scorer) for each in self.seen()):
            raise EvaldeskError(
                f"Outside the held-out cases, no label differs from the judge under {self._name}, so there is nothing "
                "to draft from. Label some likely mistakes, with a note on why."
            )
        return self.mistakes(scorer)

    def brief(self, rubric: Rubric, scorer: ScorerId, tried: Sequence[Wording]) -> dict[str, Json]:
        seen = self.seen()
        brief = write_brief(self._project, self._suite.name, self.outlet, rubric, scorer, seen, tried)
        if not brief["mistakes"] and any(each.is_misjudged_by(scorer) for each in seen):
            raise EvaldeskError(
                f"The judge's mistakes under {self._name} are all on private text, which a draft could carry into "
                "git. Label some mistakes on cases that are not private, or edit the rubric by hand."
            )
        return brief

    def ask(self, rubric: Rubric, scorer: ScorerId, tried: Sequence[Wording]) -> tuple[Wording, str]:
        place, brief = self._project.workplace(self._suite), self.brief(rubric, scorer, tried)
        wording, rule = asyncio.run(ask_drafter(self.drafter, place, self.outlet.secrets, rubric, brief))
        # Cleaning must not blank words that the author wrote, as all of a private rubric's would be.
        if self.outlet.clean(self.rubric.wording) == self.rubric.wording:
            wording = self.outlet.clean(wording)
        return wording, self.outlet.clean(rule)


def _drafter_of(suite: Suite) -> JudgeSpec:
    if suite.drafter:
        return suite.drafter
    if suite.judge and suite.judge.model:
        return suite.judge
    raise EvaldeskError(
        f"The judge is a function, so it cannot draft. Name a model in {suite.folder / SUITE_FILE}, as in "
        '"drafter: {anthropic: {model: claude-sonnet-5-6}}".'
    )
