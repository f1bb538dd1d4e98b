"""A text's words, the same whatever their case, and the spacing, punctuation or escapes around them."""

import html
import re

_ESCAPE = re.compile(
    r"\\\\{0,7}+(?:[nrt]|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|x[\da-fA-F]{2}(?:\\{1,8}x[89abAB][\da-fA-F]){0,3})"
    r"|%[\da-fA-F]{2}(?:%[89abAB][\da-fA-F]){0,3}|&#?\w{2,8};"
)
_CONTROLS = {"n": "\n", "r": "\n", "t": " "}
_SIGN = re.compile(r"[^\x00-\x7f\w]")
_JOINERS = b"-_"
"""They are dropped, so that a date or a name in code is one word."""
_AS_JOINER = dict.fromkeys("\u2010\u2011\u00ad", "-")
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Thai, Lao, Japanese and Chinese put no space between words, nor Korean before a particle. Each character is one."""
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]-*|[^\W_{_UNSPACED}](?:[^\W{_UNSPACED}]|-)*+")
"""In plain text, it matches once for each of `words_of`."""
_SPACED = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256)).lower()


def plain(text: str) -> str:
    """Without escapes, or signs from outside ASCII. Every word stays in its place."""
    if "\\" in text or "%" in text or "&" in text:
        text = _ESCAPE.sub(lambda escape: _unescaped(escape[0]).ljust(len(escape[0]), "-"), text)
    return text if text.isascii() else _SIGN.sub(lambda sign: _AS_JOINER.get(sign[0], " "), text)


def words_of(plain_text: str) -> list[bytes]:
    if not plain_text.isascii():
        plain_text = UNSPACED.sub(r" \g<0> ", plain_text).lower()
    return plain_text.encode().translate(_SPACED, _JOINERS).split()


def _unescaped(escape: str) -> str:
    kind, code = (bare := escape.lstrip("\\"))[0], bare[1:]
    if kind == "&":
        return html.unescape(escape)
    if kind in _CONTROLS:
        return _CONTROLS[kind]
    if kind in "uU":
        return chr(int(code, 16))
    data = bytes.fromhex(re.sub(r"[\\x%]", "", code))
    return data.decode(errors="ignore") or data.decode("latin-1")
