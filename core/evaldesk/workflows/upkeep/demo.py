"""The example suites, really run in a scratch project, up to a comparison worth reviewing."""

import shutil
from pathlib import Path

from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.baselines.approve import approve, plan_approval
from evaldesk.workflows.project import Project
from evaldesk.workflows.runs.sampling import RunOptions, run_suite

CANDIDATES = {"booking": "everyday-wording", "support": "friendlier-prompt"}
"""Each example, and the name of the run of its second version."""


def examples_folder() -> Path:
    """Inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parents[2]
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "suites"


def prepare_demo(root: Path) -> Project:
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise EvaldeskError(
            f"{root} is not an empty folder. Name one that is, or open it again by running evaldesk there."
        )
    shutil.copytree(examples_folder(), root / "suites", ignore=shutil.ignore_patterns("__pycache__", "baseline.json"))
    project = Project(root)
    for name, candidate in CANDIDATES.items():
        folder = root / "suites" / name
        suite = project.load_suite(folder)
        first = run_suite(project, suite, RunOptions(name="first-prompt", repeats=5))
        approve(project, plan_approval(project, first), "The first baseline", by="demo")
        shutil.copyfile(folder / "prompt.v2.md", folder / "prompt.md")
        run_suite(project, suite, RunOptions(name=candidate, settle=True))
    return project
