"""The text that a file of any kind holds, as far as it can be had without knowing the program that wrote it."""

import io
import re
import sqlite3
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from evaldesk.files.disk import encoding_of
from evaldesk.files.documents import PDF, Texts, is_encoded_mail, mail_texts, pdf_texts

MAX_READ_BYTES = 16 << 20
MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff", ".heic", ".wav", ".mp3", ".m4a", ".ogg", ".mp4")
"""A model can read or hear the words in these, and we cannot."""
_MAX_DEPTH = 5
"""Of files within files."""
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_DATABASE = b"SQLite format 3\0"
_ZIP, _TAR = re.compile(b"PK\3\4"), re.compile(rb"(?s).{257}ustar[\0 ]")
_COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh\d1AY)|(?P<lzma>\xfd7zXZ)")
"""Each by the module that reads it."""
_PACKED = re.compile(rb"(?s)PAR1\x15|ARROW1|Obj\x01|.{8}DUCK.\0|\xd0\xcf\x11\xe0|\(\xb5/\xfd")
"""Parquet, Arrow, Avro, DuckDB, the old Word and Excel, and zstd."""
_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_WITHOUT_TEXT = (".pt", ".pth", ".bin", ".npz", ".keras", ".ckpt", ".joblib", ".jar", ".whl")
_STRING = re.compile(r"[^\0-\x08\x0e-\x1f\x7f\ufffd]{6,}")
_TAG = re.compile(r"<[^<>]*>")


class Text(NamedTuple):
    text: str
    is_whole: bool
    """False if the file may hold more: it is too large, damaged, locked, a picture, or a packed table."""


def text_in(path: Path) -> Text:
    """From its first 16 MiB."""
    if (data := _start(path, MAX_READ_BYTES + 1)).startswith(_DATABASE):
        if (rows := _joined(_rows(path))).text or rows.is_whole:
            return rows._replace(is_whole=rows.is_whole and len(data) <= MAX_READ_BYTES)
        data += _start(write_ahead_log(path), MAX_READ_BYTES)  # its bytes still show most of its rows
    if data and is_media(path):
        return Text("", is_whole=False)
    text, is_whole = _text(data)
    return Text(text, is_whole or _has_only_strings(path))


def text_for_later(path: Path) -> Callable[[], Text]:
    """It gives the text that the file has now. Only a database is searched at once."""
    if is_database(path):
        text = text_in(path)
        return lambda: text
    data = _start(path, MAX_READ_BYTES + 1)
    return lambda: _text(data)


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


def is_container(path: Path) -> bool:
    """Of a binary file: whether it is a kind that holds documents or tables, unlike a picture or a model's weights."""
    start, kinds = _start(path, 512), (_COMPRESSED, _ZIP, _TAR, PDF, _PACKED, _PICKLE)
    is_known = start.startswith(_DATABASE) or any(each.match(start) for each in kinds)
    return is_known and path.suffix.lower() not in _WITHOUT_TEXT


def is_bulk(path: Path) -> bool:
    """Such as a model's weights, which take long to hash and have no text to look for."""
    return _has_only_strings(path) and path.stat().st_size > MAX_READ_BYTES


def is_media(path: Path) -> bool:
    return path.suffix.lower() in MEDIA


def _has_only_strings(path: Path) -> bool:
    return is_binary(path) and not (is_container(path) or is_media(path))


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


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192] and not data.startswith(_UTF_16)


def _text(data: bytes) -> Text:
    text, is_whole = _joined(_unpacked(data[:MAX_READ_BYTES]))
    return Text(text if text.strip() else _decoded(data), is_whole and len(data) <= MAX_READ_BYTES)


def _decoded(data: bytes) -> str:
    if _is_binary(data):  # as the `strings` command finds them
        return "\n".join(_STRING.findall(data.decode(errors="replace")))
    return data.decode(encoding_of(data) or "utf-8", "replace")


def _unpacked(data: bytes, depth: int = 0) -> Texts:
    """Word's and Excel's files are archives of XML."""

    def within(inner: bytes) -> Texts:
        return _unpacked(inner, depth + 1)

    if depth > _MAX_DEPTH or len(data) > MAX_READ_BYTES or _PACKED.match(data):
        yield from (None, _decoded(data))
    elif compressed := _COMPRESSED.match(data):
        with import_module(str(compressed.lastgroup)).open(io.BytesIO(data)) as file:
            yield from within(file.read(MAX_READ_BYTES + 1))
    elif _ZIP.match(data) or _TAR.match(data):
        for name, inner in _members(data):
            if not name.endswith(_WITHOUT_TEXT):  # such as a workbook's macros
                yield from (_TAG.sub("\n", text) if text and name.endswith(".xml") else text for text in within(inner))
    elif PDF.match(data):
        yield from pdf_texts(data)
    else:
        yield (text := _decoded(data))
        if is_encoded_mail(mail := text.encode() if data.startswith(_UTF_16) else data):
            yield from mail_texts(mail, within)


def _members(data: bytes) -> Iterator[tuple[str, bytes]]:
    if _ZIP.match(data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    yield name, member.read(MAX_READ_BYTES + 1)
        return
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
        for entry in tar:
            yield "", entry.name.encode(errors="replace")
            if entry.isfile() and (file := tar.extractfile(entry)):
                yield entry.name, file.read(MAX_READ_BYTES + 1)
        if data[tar.offset :].strip(b"\0"):  # tarfile takes a damaged header for the end
            raise tarfile.ReadError


def _rows(path: Path) -> Texts:
    """In its bytes, one column runs into the next. As immutable, it gets no lock and no file beside it."""
    mode = "mode=ro" if write_ahead_log(path).exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.text_factory = bytes
        # A virtual table needs its module, and keeps its rows in ordinary ones.
        for (table,) in database.execute("select name from sqlite_master where type = 'table' and rootpage").fetchall():
            for row in database.execute('select * from "{}"'.format(table.decode().replace('"', '""'))):
                for cell in row:
                    yield from _unpacked(cell) if type(cell) is bytes else () if cell is None else (str(cell),)


def _joined(texts: Texts) -> Text:
    found, size, is_whole = [], 0, True
    try:
        for text in texts:
            is_whole &= text is not None
            found.append(text or "")
            if (size := size + len(found[-1])) > 2 * MAX_READ_BYTES:  # one file may be read in two encodings
                is_whole = False
                break
    except Exception:  # each format has errors of its own, and what came before the damage still counts
        is_whole = False
    return Text("\n".join(found), is_whole)
