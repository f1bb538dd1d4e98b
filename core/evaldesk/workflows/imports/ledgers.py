"""Taking in the ledger that a suite's records were left in, as when its project's folder was renamed."""

from pathlib import Path

from evaldesk.bundles.gathering import copy_in, gather
from evaldesk.ledger.places import Stray, other_ledgers
from evaldesk.records.errors import EvaldeskError
from evaldesk.workflows.project import Project


def import_ledger(project: Project, path: Path) -> Path:
    """Gives the project's own. The files beside it move too, so it must be in a folder of evaldesk's own."""
    own, path = project.ledger.path, path.resolve()
    folders = (project.root, *project.suites().values())
    others = (other for folder in folders for other in other_ledgers(project.root, project.worktree, own, folder))
    roots = {found.resolve(): root for root, found in others}
    if path not in roots:
        raise EvaldeskError(f"{path} is no earlier ledger of this project. Share another's runs with: evaldesk export")
    project.ledger.close()
    worktree = project.worktree.name if project.worktree else ""
    if roots[path] != project.root and roots[path].is_dir() and not roots[path].is_relative_to(project.root):
        copy_in(Stray(path, worktree), own)  # that project goes on using it
    elif gather([Stray(path, worktree)], own, worktree) != own:
        raise EvaldeskError(f"{path} cannot be moved. Close any program that has it open, and try again.")
    return own
