"""The text of PDFs and e-mails, which their bytes do not show."""

import io
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pypdf import PageObject

Texts = Iterator[str | None]
"""None stands for a part of the file whose text cannot be had."""

PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
MAX_PAGE_SECONDS = 5.0
_STAMP_WORDS = 20
"""A scanner adds so few to a page, such as its name, the date and a number."""
_SCAN_SHARE = 0.25
"""Of a page. A logo is smaller."""
_BLANK_STEPS = 100
"""A blank page is drawn in fewer. Letters that were turned into outlines take more."""
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=From |[\w-]+:)")
_ENCODED_PART = re.compile(rb"(?i)[\r\n]content-transfer-encoding:\s*(?:base64|quoted-printable)")
_ENCODED_WORD = re.compile(rb"=\?[\w-]+\?[bqBQ]\?")


def pdf_texts(data: bytes) -> Texts:
    """A damaged or locked one raises any kind of error."""
    import logging

    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    reader, blank = PdfReader(io.BytesIO(data)), []
    for number, page in enumerate(reader.pages):
        text, is_scan = _page(page)
        blank += [] if text.strip() else [number]
        yield from (text, None) if is_scan else (text,)
    yield from (str(field.get("/V", "")) for field in (reader.get_fields() or {}).values())
    if len(blank) == len(reader.pages) or len(reader.pages) < reader.root_object["/Pages"]["/Count"]:  # type: ignore[index]
        yield None
    elif blank:  # damage that the reader passed over leaves a page blank too
        strict = PdfReader(io.BytesIO(data), strict=True)
        yield from (_page(strict.pages[number])[0] for number in blank)


def _page(page: "PageObject") -> tuple[str, bool]:
    """Its text, and whether it may show more."""
    steps, pictured, has_letters, deadline = 0, 0.0, False, time.thread_time() + MAX_PAGE_SECONDS

    def draw(operator: bytes, operands: Any, matrix: list[float], text_matrix: Any) -> None:
        nonlocal steps, pictured, has_letters
        steps += 1
        has_letters |= operator in (b"Tj", b"TJ")
        if operator in (b"Do", b"INLINE IMAGE"):  # a picture is a square of side 1, which the matrix stretches
            pictured += abs(matrix[0] * matrix[3] - matrix[1] * matrix[2])
        if time.thread_time() > deadline:
            raise TimeoutError

    text = page.extract_text(visitor_operand_before=draw)
    if time.thread_time() > deadline:  # pypdf goes on after an error in an embedded form
        raise TimeoutError
    if not (words := text.split()):
        is_lost = (has_letters and not text) or (not steps and "/Contents" in page)
        return text, is_lost or pictured > 0 or steps > _BLANK_STEPS
    return text, len(words) < _STAMP_WORDS and pictured > _SCAN_SHARE * abs(page.cropbox.width * page.cropbox.height)


def is_encoded_mail(data: bytes) -> bool:
    return bool(_HEADER.match(data) and (_ENCODED_WORD.search(data) or _ENCODED_PART.search(b"\n" + data)))


def mail_texts(data: bytes, texts_of: Callable[[bytes], Iterable[str | None]]) -> Texts:
    """The headers, bodies and attachments of a message, or of each in a mailbox."""
    from email import message_from_bytes, policy

    # Servers and editors pad lines and change their ends, which the parser does not allow for.
    data = b"\n".join(line.rstrip() for line in _HEADER.sub(b"", data, 1).splitlines())
    undecoded = len(_ENCODED_PART.findall(b"\n" + data))
    for message in re.split(rb"(?m)^(?=From \S+ +\w{3} )", data):
        for part in message_from_bytes(message, policy=policy.default).walk():
            if isinstance(body := part.get_payload(decode=True), bytes):
                try:
                    yield body.decode(part.get_content_charset(""))
                except (LookupError, ValueError):  # it names no charset, or a wrong one
                    yield from texts_of(body)
            yield from (str(part[name]) for name in ("subject", "from", "to", "cc") if name in part)
            is_encoded = str(part.get("content-transfer-encoding")).lower() in ("base64", "quoted-printable")
            undecoded -= is_encoded and not part.defects
    if undecoded > 0:
        yield None
