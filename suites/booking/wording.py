"""How the stand-in reads a guest's words, where a model would simply understand them."""

import re
from datetime import date

PLAIN = {"today": "2027-03-01", "tonight": "2027-03-01", "tomorrow": "2027-03-02", "yesterday": "2027-02-28"}
EVERYDAY = {"two": "2", "four": "4", "six": "6", "noon": "12:00", "friday": "2027-03-05", "saturday": "2027-03-06"}


def wishes_in(words, everyday):
    known = PLAIN | EVERYDAY if everyday else PLAIN
    text = re.sub(r"[a-z]+", lambda word: known.get(word[0], word[0]), words.lower())
    found = {
        "action": last(r"\b(cancel|move|book|table)\b", text),
        "reference": last(r"\bR-\d{4}\b", text.upper()),
        "date": day_in(text),
        "time": last(r"\b(?:[01]\d|2[0-3]):[0-5]\d\b", text),
        "party": int(last(r"\b(?:for|of|make it) (\d{1,3})\b(?![:-])", text) or 0),
    }
    return {name: value for name, value in found.items() if value}


def day_in(text):
    try:
        return date.fromisoformat(last(r"\d{4}-\d\d-\d\d", text)).isoformat()
    except ValueError:
        return ""


def last(pattern, text):
    return ["", *re.findall(pattern, text)][-1]
