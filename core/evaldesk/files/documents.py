"""The text of PDFs and e-mails, which their bytes do not show."""

import io
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

PDF = b"%PDF-"
_HEADER = re.compile(rb"From |[\w-]+:")
_ENCODED = re.compile(rb"(?im)^content-transfer-encoding: *(?:base64|quoted-printable)|=\?[\w-]+\?[bq]\?")


@lru_cache(maxsize=1)
def pdf_text(data: bytes) -> str:
    """Empty for a scan, and for one that is damaged or locked."""
    import logging

    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file
    try:
        reader = PdfReader(io.BytesIO(data))
        filled = (str(field.get("/V", "")) for field in (reader.get_fields() or {}).values())
        return "\n".join([*(page.extract_text() for page in reader.pages), *filled]).strip()
    except Exception:  # damage shows as any kind of error
        return ""


def is_encoded_mail(data: bytes) -> bool:
    return bool(_HEADER.match(data) and _ENCODED.search(data))


def mail_texts(data: bytes, text_of: Callable[[bytes], str]) -> Iterator[str]:
    """The headers, bodies and attachments of a message, or of each in a mailbox."""
    from email import message_from_bytes, policy

    for message in re.split(rb"(?m)^(?=From \S+ +\w{3} )", data):
        for part in message_from_bytes(message, policy=policy.default).walk():
            if isinstance(body := part.get_payload(decode=True), bytes):
                try:
                    yield body.decode(part.get_content_charset(""))
                except (LookupError, ValueError):  # it names no charset, or a wrong one
                    yield text_of(body)
            yield from (str(part[name]) for name in ("subject", "from", "to", "cc") if name in part)
