"""What the user's code returns and raises, as JSON."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False  # importing `typing` would double the time that a worker takes to start
if TYPE_CHECKING:
    from typing import Any

_NOT_THE_USERS = (os.path.dirname(__file__), "<frozen")


def encode(value: Any) -> str:
    """Raises any exception for what JSON cannot hold."""
    return _ENCODER.encode(value)


def is_json(value: Any) -> bool:
    try:
        encode(value)
    except Exception:
        return False
    return True


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "keys"):
        return dict(value)
    if type(value).__name__ in ("Decimal", "UUID"):
        return str(value)
    raise TypeError(f"it is or holds a {type(value).__name__}.")


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False)


def _body_of(error: Any) -> str:
    """The server's reply, whose codes the errors of SDKs, requests, httpx and urllib leave out of their message."""
    try:
        if isinstance(getattr(error, "body", None), dict):
            return "\n" + encode(error.body)[:4000]
        if type(error).__name__ not in ("HTTPError", "HTTPStatusError"):
            return ""
        body = error.response.content if "response" in vars(error) else error.read(4000)
        return "\n" + str(body[:4000], "utf-8", "replace")
    except Exception:
        return ""


def describe(error: BaseException) -> dict[str, Any]:
    """Its traceback, and what shows whose fault it is: it, and each exception that led to it."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frames = frames.tb_next
    chain: list[Any] = []
    link: BaseException | None = error
    while link is not None and len(chain) < 10:
        classes = [f"{kind.__module__}.{kind.__name__}" for kind in type(link).__mro__]
        said = (getattr(link, name, None) for name in ("status_code", "status", "code"))
        statuses = (*said, getattr(getattr(link, "response", None), "status_code", None))
        status = next((each for each in statuses if isinstance(each, int)), None)
        message = "".join(traceback.format_exception_only(type(link), link)).strip()
        # OpenAI's SDK leaves the error's code out of its message.
        code = getattr(link, "code", None)
        message = f"{message[:4000]} {code}" if isinstance(code, str) else message[:4000]
        chain.append([classes, status, message + _body_of(link)])
        members = getattr(link, "exceptions", None)
        link = members[0] if members and isinstance(members, (tuple, list)) else link.__cause__ or link.__context__
    return {"failure": "".join(traceback.format_exception(type(error), error, frames)).strip(), "raised": chain}
