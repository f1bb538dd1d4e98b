"""Writing over an earlier report, export or bundle, which a person may since have typed in or put there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evaldesk.files.disk import as_typed, make_folder, read_bytes, write_file
from evaldesk.files.hashes import file_hash
from evaldesk.files.remarks import remark
from evaldesk.records.values import digest
from evaldesk.workflows.project import Project


@contextmanager
def replacing(project: Project, path: Path) -> Iterator[None]:
    """Unless the file is just as this ledger last wrote it, a copy is kept first."""
    project.ledger.create_privately()
    ledger = project.ledger.path
    record = ledger.with_name(f"{ledger.name}-written") / digest(str(path.resolve()), 16)
    if path.is_file() and path.stat().st_size and (found := file_hash(path)) != _recorded(record):
        make_folder(aside := ledger.with_name(f"replaced-{found}"))
        write_file(aside / path.name, read_bytes(path))
        remark(f"{path} was edited, or written elsewhere. What it held is kept as {as_typed(aside / path.name)}.")
    yield
    with suppress(OSError):  # without a record, the next writer only keeps a copy too many
        record.parent.mkdir(exist_ok=True)
        record.write_text(file_hash(path))


def _recorded(record: Path) -> str | None:
    with suppress(OSError):
        return record.read_text()
    return None
