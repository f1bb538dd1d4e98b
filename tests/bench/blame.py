"""How often blame's search is right on simulated changes, and at what cost."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.blaming import SCENARIOS, measure

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first trial's")
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    print("| what breaks the case | right | wrong | calls |\n|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        right, wrong, calls = measure(scenario, range(options.seed, options.seed + options.trials))
        print(f"| {name} | {right:.1%} | {wrong:.1%} | {calls:.1f} |")
