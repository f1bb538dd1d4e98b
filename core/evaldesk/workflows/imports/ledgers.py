"""Taking in the ledger that a suite's records were left in, as when its project's folder was renamed."""

from pathlib import Path

from evaldesk.bundles.gathering import gather
from evaldesk.ledger.places import Stray, other_ledgers
from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.project import Project


def import_ledger(project: Project, path: Path) -> None:
    """The files beside it move too, so it must be in a folder of evaldesk's own."""
    own, path = project.ledger.path, path.resolve()
    folders = (project.root, *project.suites().values())
    others = (other for folder in folders for other in other_ledgers(project.root, project.worktree, own, folder))
    if path not in {found.resolve() for root, found in others if not project.root.is_relative_to(root)}:
        raise EvaldeskError(f"{path} is no earlier ledger of this project. Share another's runs with: evaldesk export")
    project.ledger.close()
    worktree = project.worktree.name if project.worktree else ""
    if gather([Stray(path, worktree)], own, worktree) != own:
        raise EvaldeskError(f"{path} cannot be moved. Close any program that has it open, and try again.")
