"""What a drafter is told of a rubric and the labelled outputs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from evaldesk.calibration.measures import Labelled
from evaldesk.ledger.lookups import notes_on
from evaldesk.records.modes import modes_in
from evaldesk.records.privacy import is_unreadable
from evaldesk.records.scorers import ScorerId
from evaldesk.records.values import Json, as_text
from evaldesk.redaction.outlet import Outlet
from evaldesk.suite.rubrics import Rubric, Wording
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import JudgedOutput, with_texts

MOST_MISTAKES = 20
MOST_AGREED = 10
_ENDS = 1000
"""Of a longer text, so many characters are sent from each end."""
_PARTS = ("input", "context", "expected", "retrieved", "messages", "tool_calls", "output")


def write_brief(
    project: Project,
    suite: str,
    outlet: Outlet,
    rubric: Rubric,
    scorer: ScorerId,
    seen: Sequence[Labelled],
    tried: Sequence[Wording],
) -> dict[str, Json]:
    """The mistakes are those of `scorer`, which is this rubric with the suite's judge."""

    tagged = defaultdict(list)
    for note in notes_on(project.ledger, suite, [each.output.output_hash for each in seen]):
        if note.kind == "note" and not note.by_model and scorer.name in modes_in(note.note):
            tagged[note.output_hash].append(note.note)

    def notes(labelled: Labelled) -> list[str]:
        """A rubric that was made from a failure mode has its reasons in that mode's notes."""
        own = [label.note for label in labelled.labels if label.note and label.verdict == labelled.verdict]
        return own + (tagged[labelled.output.output_hash] if labelled.verdict == "fail" else [])

    def shown(chosen: list[Labelled]) -> list[Json]:
        by_hash = {each.output.output_hash: each for each in chosen}
        texts = filter(None, (_as_sent(outlet, text) for text in with_texts(project, [each.output for each in chosen])))
        pairs = ((text, by_hash[text.output.output_hash]) for text in texts)
        entries = (_entry(rubric, scorer, text, labelled, notes(labelled)) for text, labelled in pairs)
        # Secrets go before anything is cut, since half of one is no longer recognised.
        return [{key: _abridged(value) for key, value in outlet.clean(entry).items()} for entry in entries]

    if private := outlet.withholding.private.cases:
        has_output = outlet.withholding.privacy.has_output
        if len(public := [each for each in seen if not has_output(each.output.output_hash, private)]) < len(seen):
            outlet.withholding.tell()
        seen = public
    wrong = [each for each in seen if each.is_misjudged_by(scorer)]
    right = [each for each in seen if scorer in each.output.opinions and not each.is_misjudged_by(scorer)]
    return {
        **_written(rubric.wording),
        "pass_at": rubric.pass_at,
        "mistakes": shown(_most_telling(wrong, notes)[:MOST_MISTAKES]),
        "agreed": shown(_most_telling(right, notes)[:MOST_AGREED]),
        "tried": [_written(wording) for wording in tried],
    }


def _as_sent(outlet: Outlet, text: JudgedOutput) -> JudgedOutput | None:
    """A draft may retell what it was shown, which no search finds. So the drafter gets only what may leave."""
    answer = outlet.withholding.of(text.sample).answer
    return None if is_unreadable(text.case, answer) else text._replace(sample=replace(text.sample, answer=answer))


def _most_telling(labelled: list[Labelled], notes: Callable[[Labelled], list[str]]) -> list[Labelled]:
    """People's passes and failures in turn, and of each, those with a note first."""
    noted_first = sorted(labelled, key=lambda each: not notes(each))
    sides = ([each for each in noted_first if each.verdict == verdict] for verdict in ("fail", "pass"))
    return [each for each in chain.from_iterable(zip_longest(*sides)) if each]


def _entry(
    rubric: Rubric, scorer: ScorerId, text: JudgedOutput, labelled: Labelled, notes: list[str]
) -> dict[str, Json]:
    material, opinion = rubric.material(text.case, text.sample.answer), labelled.output.opinions[scorer]
    agreeing = [label for label in labelled.labels if label.verdict == labelled.verdict]
    entry = {
        **{part: getattr(material, part) for part in _PARTS},
        "judge_verdict": opinion.verdict,
        "judge_score": opinion.score,
        "judge_explanation": text.explanation(scorer),
        "reviewers_verdict": labelled.verdict_under(scorer),
        "reviewers_scores": [label.score for label in agreeing if label.score is not None],
        "reviewers_notes": notes,
    }
    return {key: value for key, value in entry.items() if value not in (None, [])}


def _abridged(value: Json) -> Json:
    text = as_text(value)
    return value if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} […] {text[-_ENDS:]}"


def _written(wording: Wording) -> dict[str, Json]:
    return {"question": wording.question, "scale": {str(step): text for step, text in wording.scale.items()} or None}
