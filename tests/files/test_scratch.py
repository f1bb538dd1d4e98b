from pathlib import Path

import pytest

from evaldesk.files import scratch
from evaldesk.files.scratch import ScratchCopy
from evaldesk.records.errors import EvaldeskError
from support.suites import write


@pytest.fixture
def folders(tmp_path):
    (tmp_path / "scratch").mkdir()
    write("elsewhere", {"shared.md": "shared"})
    return write(tmp_path / "project", {"prompt.md": "first", ".venv/pyvenv.cfg": ""}), tmp_path / "scratch"


def test_no_link_or_name_leads_a_write_out_of_the_copy(folders):
    project, within = folders
    (project / "current.md").symlink_to(project / "prompt.md")
    (project / "shared.md").symlink_to("../elsewhere/shared.md")
    (project / "linked").symlink_to("../elsewhere")
    copy = ScratchCopy(project, within)
    for name in ("current.md", "shared.md"):
        copy.write(copy.root / name, "second")
    assert [(copy.root / name).read_text() for name in ("prompt.md", "shared.md")] == ["second", "second"]
    assert [(project / "prompt.md").read_text(), Path("elsewhere/shared.md").read_text()] == ["first", "shared"]
    for name in ("linked/shared.md", "../../project/prompt.md", ".venv/pyvenv.cfg"):
        assert not copy.can_write(copy.root / name)


def test_too_large_a_project_is_refused_before_anything_is_copied(folders, monkeypatch):
    monkeypatch.setattr(scratch, "MOST_FILES", 1)
    with pytest.raises(EvaldeskError, match="too much to copy"):
        ScratchCopy(*folders)
    assert not list(folders[1].rglob("*.md"))
