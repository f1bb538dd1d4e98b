"""Which unlabelled outputs the judge most likely got wrong. A model ranks a shortlist, so its cost has a bound."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from evaldesk.calibration.pool import Pool
from evaldesk.records.outputs import Output, OutputTexts

if TYPE_CHECKING:
    from evaldesk.calibration.mistake_model import MistakeModel

SHORTLIST = 1500
MOST_LABELS = 400
"""The model learns from so many of the latest."""
_DRY_SPELL = 15


class _Shortlist(NamedTuple):
    places: dict[str, int]
    """By output hash."""
    outputs: list[Output]
    model: "MistakeModel"


class Ranking:
    def __init__(self, pool: Pool, read_texts: Callable[[Sequence[Output]], list[OutputTexts]]) -> None:
        self._pool, self._read_texts = pool, read_texts
        self._shortlist: _Shortlist | None = None

    def ranked(self, tried: Sequence[tuple[Output, bool]], labelled: Container[str]) -> Iterator[Output]:
        """`tried` are labelled outputs, oldest first, each with whether the judge was wrong."""
        tried = tried[-MOST_LABELS:]
        unlabelled = [output for output in self._pool.varied if output.output_hash not in labelled]
        waiting = [output for output in unlabelled if output.verdict]
        # Only a person can settle what the judge could not.
        yield from (output for output in unlabelled if not output.verdict)
        if not waiting:
            return
        places, outputs, model = self._shortlist_for(waiting, [output for output, _ in tried])
        wrong = {places[output.output_hash]: was_wrong for output, was_wrong in tried}
        listed = [places[output.output_hash] for output in waiting if output.output_hash in places]
        if _is_dry(tried):
            # The model likes extremes, and can stay blind to mistakes among ordinary outputs until it meets one.
            yield outputs[listed.pop(0)]
        yield from (outputs[place] for place in model.ranked(wrong, listed))
        yield from (output for output in waiting if output.output_hash not in places)

    def _shortlist_for(self, waiting: list[Output], tried: list[Output]) -> _Shortlist:
        """The last one, until half of it is used up or a label falls outside it."""
        from evaldesk.calibration.mistake_model import MistakeModel

        known, needed = self._shortlist, waiting[: SHORTLIST // 2] + tried
        if known and all(output.output_hash in known.places for output in needed):
            return known
        outputs = waiting[:SHORTLIST] + tried
        places = {output.output_hash: place for place, output in enumerate(outputs)}
        self._shortlist = made = _Shortlist(
            places, outputs, MistakeModel(self._pool, outputs, self._read_texts(outputs))
        )
        return made


def _is_dry(tried: Sequence[tuple[Output, bool]]) -> bool:
    """True at every other label, once so many in a row have found no mistake."""
    return len(tried) >= _DRY_SPELL and len(tried) % 2 == 0 and not any(wrong for _, wrong in tried[-_DRY_SPELL:])
