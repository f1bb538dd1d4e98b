"""The outlet that knows a suite's secrets and private files. Whatever writes for others to read asks for it."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from evaldesk.files.git import private_among
from evaldesk.files.private_names import hashed_name, is_hashed
from evaldesk.records.baselines import Baseline
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.redaction.outlet import Outlet
from evaldesk.redaction.secrets import Secrets
from evaldesk.suite.identity import secrets_of
from evaldesk.suite.loading import read_spec
from evaldesk.suite.secret_files import env_files, learn_secrets
from evaldesk.workflows.project import Project


def outlet_for(project: Project, run: Run) -> Outlet:
    """Without the suite's folder, nothing shows that a file is not private."""
    try:
        folder = project.folder_of(run.suite)
    except EvaldeskError:
        secrets = Secrets()
        learn_secrets(secrets, env_files(project.root))
        return Outlet(secrets, lambda names: {name: hashed_name(name) for name in names})
    return outlet_at(folder, [run])


def outlet_at(folder: Path, runs: Iterable[Run | Baseline] = ()) -> Outlet:
    """It also knows the credentials in the files that these runs loaded."""
    secrets = Secrets()
    with suppress(EvaldeskError):  # a suite's own credentials were masked when it last ran
        spec, _ = read_spec(folder, ())
        secrets = secrets_of(spec.target, spec.judge, spec.simulator)
    learn_secrets(secrets, [*env_files(folder), *(folder / name for run in runs for name in run.provenance.file_names)])
    return Outlet(secrets, partial(_private_names, folder))


def _private_names(folder: Path, names: Collection[str]) -> dict[str, str]:
    return {name: hashed_name(name) for name in [*private_among(folder, names), *filter(is_hashed, names)]}
