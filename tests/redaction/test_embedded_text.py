"""A file's text is found whole, or the file is known to hold more."""

import bz2
import gzip
import io
import lzma
import random
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path

import pytest

from evaldesk.files import documents
from evaldesk.files.embedded_text import text_in

ROW = "Ottoline,oq@example.org"
BODY = "x" * 72 + " Percival Müller has gout"
TYPED = f"BT /F 9 Tf ({ROW}) Tj ET"
SCAN, LOGO = "q 200 0 0 200 0 0 cm /I Do Q", "q 30 0 0 30 0 0 cm /I Do Q"


def pdf(*pages):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**entries):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})

    writer, written = PdfWriter(), io.BytesIO()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for drawn in pages:
        page, stream = writer.add_blank_page(200, 200), StreamObject()
        page[NameObject("/Resources")] = named(Font=named(F=font), XObject=named(I=named(Subtype=NameObject("/Image"))))
        stream.set_data(drawn.encode())
        if drawn:
            page.replace_contents(stream.flate_encode())
    writer.write(written)
    return written.getvalue()


def mail(attached, encoding="base64"):
    message = EmailMessage()
    message["Subject"] = "Für Zoë"
    message.set_content(BODY, cte=encoding)
    message.add_attachment(attached, "application", "pdf")
    message.set_boundary("between")
    return bytes(message)


def zipped(data):
    with zipfile.ZipFile(written := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.pdf"), data)
    return written.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(written := io.BytesIO()), mode="w") as archive:
        for name, content in (("a.txt", b"first"), ("a.pdf", data)):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return written.getvalue()


ARCHIVES = [zipped, gzip.compress, bz2.compress, lzma.compress, lambda data: lzma.compress(tarred(data))]


def read(data):
    Path("a").write_bytes(data)
    return text_in(Path("a"))


@pytest.mark.parametrize(
    ("page", "is_whole"),
    [
        (TYPED, True),
        ("", True),
        ("BT /F 9 Tf ( ) Tj ET", True),
        ("1 g 0 0 200 200 re f", True),
        (f"{LOGO} {TYPED}", True),
        (f"{SCAN} BT /F 9 Tf ({'recognised ' * 30}) Tj ET", True),
        (SCAN, False),
        (LOGO, False),
        (f"{SCAN} BT /F 9 Tf (Scanned on Monday, page 2) Tj ET", False),
        ("q 200 0 0 200 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q", False),
        ("0 0 m 1 1 l f " * 50, False),
    ],
)
def test_each_page_of_a_pdf_must_give_its_text(page, is_whole):
    found = read(pdf(TYPED, page))
    assert (ROW in found.text, found.is_whole) == (True, is_whole)


@pytest.mark.parametrize("pack", [mail, tarred, *ARCHIVES, lambda data: b"\xef\xbb\xbf\r\n" + data])
def test_so_must_one_inside_another_file(pack):
    found = read(pack(pdf(TYPED)))
    assert ROW in found.text and found.is_whole
    assert not read(pack(pdf(TYPED, SCAN))).is_whole


def test_a_databases_vectors_hide_nothing_but_its_scans_do():
    with closing(sqlite3.connect("a.db", isolation_level=None)) as database:
        database.execute("create table t as select ?, ?", [b"\x1f\x8b\0\x3f" * 9, pdf(TYPED)])
        found = text_in(Path("a.db"))
        database.execute("insert into t values (1, ?)", [pdf(SCAN)])
    assert ROW in found.text and found.is_whole and not text_in(Path("a.db")).is_whole


def test_a_page_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(documents, "MAX_PAGE_SECONDS", -1)
    assert not read(pdf(TYPED)).is_whole


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"  \r\n"),
        lambda data: b"\xef\xbb\xbf\n" + data,
        lambda data: data.decode().encode("utf-16"),
    ],
)
def test_a_mail_is_searched_as_its_reader_sees_it(encoding, saved):
    found = read(saved(mail(pdf(TYPED), encoding)))
    assert [each for each in (BODY, "Für Zoë", ROW) if each not in found.text] == [] and found.is_whole


@pytest.mark.parametrize(("old", "new"), [(b'"between"', b'"lost"'), (b"\neHh4", b"\neHh"), (b"\nMIME", b"\n\nMIME")])
def test_a_damaged_mail_is_not_taken_for_searched(old, new):
    assert not read(mail(b"a").replace(old, new, 1)).is_whole


@pytest.mark.parametrize(
    ("old", "new"), [(b"/Contents 7", b"/Contents ("), (b"6 0 obj", b"6 0"), (b"x\x9cs\nQ", b"x\x9c..Q")]
)
def test_nor_is_a_pdf_that_lost_a_page(old, new):
    data = pdf(TYPED, TYPED)
    assert old in data and not read(new.join(data.rsplit(old, 1))).is_whole


def test_nor_is_a_tar_file_with_a_damaged_header():
    assert not read(tarred(b"second").replace(b"a.pdf", b"b.pdf")).is_whole


@pytest.mark.parametrize("pack", [bytes, *ARCHIVES])
def test_nor_is_a_file_that_was_cut_short(pack):
    data = pack(pdf(TYPED))
    assert [size for size in random.Random(0).sample(range(8, len(data) - 30), 20) if read(data[:size]).is_whole] == []
