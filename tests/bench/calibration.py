"""The ranked queue and the corrected pass rate on public sets.

EVALDESK_REFERENCE_DATA=DIR python tests/bench/calibration.py [TRIALS]
"""

import os
import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.labelling import audits, lift
from support.public_sets import KEPT_ASIDE, TUNED


def main(trials):
    reference = Path(os.environ["EVALDESK_REFERENCE_DATA"])
    print(
        "set | wrong | one judge | second opinion | lists of 10 | one list | coverage | worth | mixed: coverage, error"
    )
    for title, sets in (("Tuned on", TUNED), ("Kept aside", KEPT_ASIDE)):
        print(title)
        for name, read in sets.items():
            print(name, *figures(read(reference), trials), sep=" | ", flush=True)


def figures(rows, trials):
    second_opinion = any(row.second is not None for row in rows)
    yield f"{fmean(row.judge != row.human for row in rows if row.judge is not None):.0%}"
    yield f"{lift(rows, False):.2f}"
    yield f"{lift(rows, True):.2f}" if second_opinion else ""
    yield from (f"{lift(rows, False, at_once=size):.2f}" for size in (10, 50))
    coverage, _, worth = audits(rows, second_opinion, trials)
    yield from (f"{coverage:.1%}", f"{worth:.1f}")
    coverage, bias, _ = audits(rows, second_opinion, trials // 5, ranked=25)
    yield f"{coverage:.1%}, {bias:+.2%}"


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
