"""The word and the sign for a case's state."""

from evaldesk.comparison.moves import Move
from evaldesk_tui.looks import SIGNS, Span

_OTHER_SIGNS: dict[str, Span] = {
    "waiting": ("·", "dim"),
    "passes": SIGNS["pass"],
    "fails": SIGNS["fail"],
}


def state_of(move: Move, alone: bool = False) -> str:
    """In a run that stands alone every case would be new, so there it passes or fails."""
    if move.state == "errored" and not move.after.errored:
        return "waiting"
    if alone and move.after.scored:
        return "fails" if move.after.failed else "passes"
    return "suspect" if move.suspect else move.state


def sign_of(move: Move, alone: bool = False) -> Span:
    return sign_for(state_of(move, alone))


def sign_for(state: str) -> Span:
    return SIGNS.get(state) or _OTHER_SIGNS[state]
