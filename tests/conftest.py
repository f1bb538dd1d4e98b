import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaldesk.workflows.project import Project
from evaldesk_cli.main import evaldesk
from support.model_server import model_server  # noqa: F401

gc.set_threshold(100_000, 20, 100)  # as the commands do
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads spin, on cores that other tests need

INHERITED = (
    "ANTHROPIC_",
    "OPENAI_",
    "AZURE_",
    "AWS_",
    "CLOUD_ML_",
    "GOOGLE_",
    "GITHUB_",
    "EVALDESK_LEDGER",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "SSL_CERT_",
)


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # the modules and tests stay to the end, so no later collection need look at them


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has an empty working folder and home, and no way to reach a real account."""
    for name in [name for name in os.environ if name.startswith(INHERITED)]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("CI", raising=False)
    home = tmp_path.with_name(f"home-{tmp_path.name}")  # to number one, pytest would list all earlier tests' folders
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("SSL_CERT_DIR", str(home))  # or each client would read the system's certificates
    monkeypatch.setenv("EVALDESK_REVIEWER", "reviewer")
    (tmp_path / ".evaldesk").mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.ledger.close()


@pytest.fixture
def cli():
    """Runs a command in this process and checks its exit code."""

    def invoke(*arguments, exit=0):
        result = CliRunner().invoke(evaldesk, [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == exit, result.output
        return result

    return invoke


@pytest.fixture
def reference():
    """The folder of other people's data and sample files."""
    if not os.environ.get("EVALDESK_REFERENCE_DATA"):
        pytest.skip("EVALDESK_REFERENCE_DATA is not set")
    return Path(os.environ["EVALDESK_REFERENCE_DATA"])
