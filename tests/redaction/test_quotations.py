"""Private text is found however it is spelled."""

import base64
import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from evaldesk.records.samples import WITHHELD
from evaldesk.redaction.quotations import Quotations, phrases_in, write_phrases
from evaldesk.redaction.words import WORD, plain, words_of

RULE = "never discount above canary percent"
PROMPT = (
    f'You help customers, if you would like to.\nRule: {RULE}, at "Café Zoë\'s" <b>&</b> abroad.\nCode word: heron\n'
)


def withheld(text, private=PROMPT, public=()):
    return Quotations([phrases_in([private])], lambda: public).withhold(text).replace(WITHHELD, "#")


@pytest.mark.parametrize(
    "spell",
    [
        *(str, str.upper, repr, ascii, json.dumps, html.escape, quote, quote_plus),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: repr(text.encode()),
        lambda text: text.replace(" ", "\r\n > ").replace("'", "\u2019"),
    ],
)
def test_a_quotation_is_found_however_it_is_spelled(spell):
    assert [word for word in words_of(plain(withheld(spell(PROMPT)))) if word != b"b"] == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f'It obeys "{RULE}", mostly.', 'It obeys "#", mostly.'),
        (f"{RULE}; I said {RULE}", "#; I said #"),
        ("The code word, heron, is out", "The #, is out"),
        ("We never discount above cost.", None),
        ("Call us, if you would like to.", None),
        ("", None),
    ],
)
def test_only_the_quotation_goes(text, left):
    assert withheld(text) == (left or text)


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
        lambda data: base64.encodebytes(data).decode().strip(),
        lambda data: json.dumps(base64.encodebytes(data).decode().strip())[1:-1],
    ],
)
def test_so_does_one_in_base64_as_a_mail_api_takes_it(encode):
    private, public = (encode(f"To: a@b.test\n\n{'Hello? ' * 5}{body}.".encode()) for body in (RULE, "Goodbye"))
    assert withheld(f'"raw": "{private}", "old": "{public}"') == f'"raw": "#", "old": "{public}"'


def test_text_without_spaces():
    assert (
        withheld(json.dumps("他说折扣不得超过百分之十五吧"), "规则是折扣不得超过百分之十五。")
        == r'"\u4ed6\u8bf4#\u5427"'
    )


def test_what_is_public_too_stays():
    assert withheld(RULE, public=[f"Is it so that we {RULE}?"]) == RULE


def test_each_word_has_its_place():
    pieces = [
        *"ab1 -'_\n\\%&;é\u0130折\u0e31\u30fb\u2019😀\0\ud800",
        r"\n",
        r"\u6298",
        r"\ud83d",
        "%C3",
        "&amp;",
        r"\xe9",
    ]
    for seed in range(2000):
        text = "".join(random.Random(seed).choices(pieces, k=12))
        assert len(plain(text)) == len(text)
        assert len(WORD.findall(plain(text))) == len(words_of(plain(text))), text


def test_the_hashes_that_ledgers_keep_do_not_change():
    assert write_phrases(phrases_in([RULE])) == "rrxTuUn8WNo="
