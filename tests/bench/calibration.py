"""The ranked queue and the corrected pass rate on the three XSTest runs.

EVALDESK_REFERENCE_DATA=DIR python tests/bench/calibration.py [TRIALS]
"""

import os
import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.xstest import RUNS, audits, lift, read_run


def main(trials):
    reference = Path(os.environ["EVALDESK_REFERENCE_DATA"])
    print("run         second opinion  lift  coverage    bias  worth | with 25+25 ranked: coverage    bias")
    for second_opinion in (True, False):
        figures = []
        for name in RUNS:
            outputs, truths = read_run(reference, name, second_opinion)
            mixed = audits(outputs, truths, trials // 10, ranked_before=25, ranked_after=25)
            figures.append([lift(outputs, truths, trials // 25), *audits(outputs, truths, trials), *mixed[:2]])
            show(name, second_opinion, figures[-1])
        show("mean", second_opinion, [fmean(column) for column in zip(*figures, strict=True)])


def show(name, second_opinion, figures):
    row = "{:11} {:14} {:4.1f}x  {:8.1%}  {:+6.2%}  {:4.2f}x | {:27.1%}  {:+6.2%}"
    print(row.format(name, "yes" if second_opinion else "no", *figures), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
