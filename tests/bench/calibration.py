"""The ranked queue and the corrected pass rate on the three XSTest runs.

EVALDESK_REFERENCE_DATA=DIR python tests/bench/calibration.py [TRIALS]
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.xstest import RUNS, audits, lift, read_run


def main(trials):
    reference = Path(os.environ["EVALDESK_REFERENCE_DATA"])
    for second_opinion in (True, False):
        print(f"{'With' if second_opinion else 'Without'} a second opinion")
        for name in RUNS:
            outputs, truths = read_run(reference, name, second_opinion)
            found = lift(outputs, truths, trials // 25)
            print(f"  {name:11} mistakes found {found:.2f}x,", described(*audits(outputs, truths, trials)), flush=True)
    print("With a second opinion, and 25 ranked labels before the audit and 25 after")
    for name in RUNS:
        mixed = audits(*read_run(reference, name, True), trials // 2, ranked_before=25, ranked_after=25)
        print(f"  {name:11}", described(*mixed), flush=True)


def described(coverage, bias, worth):
    return f"coverage {coverage:.1%}, mean error {bias:+.2%}, worth {worth:.2f}x"


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
