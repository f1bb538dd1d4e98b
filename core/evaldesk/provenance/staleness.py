"""What has changed on disk since a run or a baseline was made."""

from pathlib import Path

from evaldesk.files.git import is_as_committed
from evaldesk.files.hashes import text_hash
from evaldesk.provenance.local import setting_hash
from evaldesk.provenance.sources import settings_of, source_hash
from evaldesk.provenance.tree import tree_changes
from evaldesk.records.baselines import Baseline
from evaldesk.records.runs import OF_SCORERS, Run, local_title
from evaldesk.suite.identity import declared_files
from evaldesk.suite.suite import Suite


def target_changes(run: Run | Baseline, suite: Suite) -> list[str]:
    """The target's settings and files that differ now. An imported run has none to compare."""
    if not (was := run.provenance).target:
        return []
    now = {name: text_hash(text) for name, text in settings_of(suite).items()}
    changed = [f"the target's {name}" for name in was.target | now if was.target.get(name) != now.get(name)]
    files = dict.fromkeys([*was.files, *(declared_files(suite.target, suite.folder) if suite.target else ())])
    changed += [name for name in files if was.files.get(name) != source_hash(suite.folder, name)]
    changed += _local_changes(was.local_of_target, suite)
    return changed or (tree_changes(was.tree, suite) if isinstance(run, Run) else [])


def scoring_changes(run: Run | Baseline, suite: Suite) -> list[str]:
    """The files and variables behind a Python judge or check that differ now, whether or not the target reads them."""
    was = run.provenance.scoring_files
    local = {name: key for name, key in run.provenance.local.items() if name.startswith(OF_SCORERS)}
    return [name for name in sorted(was) if was[name] != source_hash(suite.folder, name)] + _local_changes(local, suite)


def _local_changes(was: dict[str, str], suite: Suite) -> list[str]:
    names = (name for name in was if not Path(name).is_absolute())  # those beyond the project only for privacy
    return [local_title(name) for name in names if was[name] != setting_hash(suite, name)]


def unapproved_scoring_files(baseline: Baseline, run: Run, suite: Suite) -> list[str]:
    """Files that only this run's scorers read, as on a failure, unless git shows them as they were when approved."""
    was, read = baseline.provenance, run.provenance.scoring_files
    unseen = (name for name in sorted(read.keys() - was.scoring_files.keys()) if was.files.get(name) != read[name])
    return [name for name in unseen if not (was.git_commit and is_as_committed(suite.folder, name, was.git_commit))]


def suite_changes_since(run: Run | Baseline, suite: Suite) -> list[str]:
    edited = ["the suite's cases, checks or rubrics"] if run.provenance.corpus != suite.corpus else []
    return scoring_changes(run, suite) + edited


def changes_since(run: Run | Baseline, suite: Suite) -> list[str]:
    return list(dict.fromkeys(target_changes(run, suite) + suite_changes_since(run, suite)))
