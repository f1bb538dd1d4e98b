"""The text that a file of any kind holds, as far as it can be had without knowing the program that wrote it."""

import gzip
import io
import re
import sqlite3
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from evaldesk.files.documents import PDF, is_encoded_mail, mail_texts, pdf_text

MAX_READ_BYTES = 16 << 20
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_DATABASE = b"SQLite format 3\0"
_GZIP, _ZIP = b"\x1f\x8b", b"PK\3\4"
_PACKED = re.compile(rb"(?s)PAR1\x15|ARROW1|Obj\x01|.{8}DUCK.\0|\xd0\xcf\x11\xe0|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd")
"""Parquet, Arrow, Avro, DuckDB, the old Word and Excel, bzip2, xz and zstd."""
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_WITHOUT_TEXT = (".pt", ".pth", ".bin", ".npz", ".keras", ".ckpt", ".joblib", ".jar", ".whl")
_STRING = re.compile(r"[^\0-\x08\x0e-\x1f\x7f\ufffd]{6,}")
_TAG = re.compile(r"<[^<>]*>")


def text_in(path: Path) -> str:
    """From its first 16 MiB."""
    if not (data := _start(path, MAX_READ_BYTES)).startswith(_DATABASE):
        return _text(data)
    return _joined(_rows(path)) or _text(data + _start(write_ahead_log(path), MAX_READ_BYTES))


def text_for_later(path: Path) -> Callable[[], str | None]:
    """It gives the text that the file has now, or None if it hides some. Only a database is searched at once."""
    if is_database(path):
        text = text_in(path)
        return lambda: text
    data = _start(path, MAX_READ_BYTES + 1)
    return lambda: None if len(data) > MAX_READ_BYTES or _is_packed(data) else _text(data)


def version_of(path: Path) -> object:
    """It differs once the file has changed or gone."""
    versions = []
    with suppress(OSError, ValueError):
        for status in map(Path.stat, (path, write_ahead_log(path))):
            versions.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return tuple(versions)


def write_ahead_log(database: Path) -> Path:
    """It has the newest rows for as long as any program has the database open."""
    return Path(f"{database.resolve()}-wal")


def hides_text(path: Path) -> bool:
    """Whether it holds text that `text_in` does not give: it is too large, a scan, or a packed document or table."""
    if not (start := _start(path, 32)) or (is_binary(path) and not is_container(path)):
        return False
    if path.stat().st_size > MAX_READ_BYTES or _is_packed(_start(path, MAX_READ_BYTES)):
        return True
    return start.startswith((_GZIP, _ZIP, _DATABASE, PDF)) and len(text_in(path)) > MAX_READ_BYTES


def is_container(path: Path) -> bool:
    """Of a binary file: whether it is a kind that holds documents or tables, unlike a picture or a model's weights."""
    start = _start(path, 32)
    is_known = start.startswith((_GZIP, _ZIP, _DATABASE, PDF)) or _PACKED.match(start) or _PICKLE.match(start)
    return bool(is_known) and path.suffix.lower() not in _WITHOUT_TEXT


def is_binary(path: Path) -> bool:
    return _is_binary(_start(path, 8192))


def is_database(path: Path) -> bool:
    return _start(path, len(_DATABASE)) == _DATABASE


def _start(path: Path, size: int) -> bytes:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    return b""


def _is_packed(data: bytes) -> bool:
    return not pdf_text(data) if data.startswith(PDF) else bool(_PACKED.match(data))


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192] and not data.startswith(_UTF_16)


def _text(data: bytes) -> str:
    return _joined(_unpacked(data)) or _decoded(data)


def _decoded(data: bytes) -> str:
    if data.startswith(_UTF_16):
        return data.decode("utf-16", "replace")
    text = data.decode(errors="replace")
    if _is_binary(data):  # as the `strings` command finds them
        return "\n".join(_STRING.findall(text))
    # Nothing says which encoding the agent reads it in, and Excel's is the likeliest other.
    return f"{text}\n{data.decode('cp1252', 'replace')}" if "\ufffd" in text[:-1] else text


def _unpacked(data: bytes) -> Iterator[str]:
    """Word's and Excel's files are archives of XML."""
    if data.startswith(_GZIP):
        with gzip.open(io.BytesIO(data)) as file:
            yield from map(_decoded, iter(lambda: file.read(MAX_READ_BYTES), b""))
    elif data.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    text = _decoded(member.read(MAX_READ_BYTES))
                yield _TAG.sub("\n", text) if name.endswith(".xml") else text
    elif data.startswith(PDF):
        yield pdf_text(data) or _decoded(data)
    elif is_encoded_mail(data):
        yield _decoded(data)
        yield from mail_texts(data, _text)


def _rows(path: Path) -> Iterator[str]:
    """In its bytes, one column runs into the next. As immutable, it gets no lock and no file beside it."""
    mode = "mode=ro" if write_ahead_log(path).exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.text_factory = bytes
        # A virtual table needs its module, and keeps its rows in ordinary ones.
        for (table,) in database.execute("select name from sqlite_master where type = 'table' and rootpage").fetchall():
            for row in database.execute('select * from "{}"'.format(table.decode().replace('"', '""'))):
                yield "\n".join(_text(cell) if type(cell) is bytes else str(cell) for cell in row if cell is not None)


def _joined(texts: Iterable[str]) -> str:
    found, size = [], 0
    with suppress(Exception):  # each format has errors of its own, and what came before the damage still counts
        for text in texts:
            found.append(f"\n{text}")
            if (size := size + len(text) + 1) > MAX_READ_BYTES:
                break
    return "".join(found)
