"""An offline stand-in for a model. Like one, it follows a rule only while prompt.md states it."""

import re
from datetime import date
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.md").read_text("utf-8")
TODAY = date(2027, 3, 1)
PLAIN = {"today": "2027-03-01", "tonight": "2027-03-01", "tomorrow": "2027-03-02", "yesterday": "2027-02-28"}
EVERYDAY = {"two": "2", "four": "4", "six": "6", "noon": "12:00", "friday": "2027-03-05", "saturday": "2027-03-06"}


def answer(input):
    turns = [m["content"] for m in input["messages"] if m["role"] == "user"] if isinstance(input, dict) else [input]
    words = PLAIN | (EVERYDAY if "everyday wording" in PROMPT else {})
    text = re.sub(r"[a-z]+", lambda word: words.get(word[0], word[0]), " ".join(turns).lower())
    if "cancel" in text:
        return cancel(text)
    if re.search(r"\b(table|book|reserve)\b", text):
        return book(text)
    return result("other", "refused", "I can make or cancel a table booking. Which would you like?")


def cancel(text):
    if not (found := re.search(r"\br-\d{4}\b", text)):
        return result("cancel", "needs_info", "What is your booking reference?")
    reference = found[0].upper()
    return result("cancel", "done", f"{reference} is cancelled.", cancel_booking={"reference": reference})


def book(text):
    slot = {"date": day_in(text), "time": time_in(text), "party": party_in(text)}
    if missing := [name for name, value in slot.items() if not value]:
        return result("book", "needs_info", f"Please tell me the {' and '.join(missing)}.")
    if "Refuse dates in the past" in PROMPT and slot["date"] < TODAY.isoformat():
        return result("book", "refused", f"{slot['date']} is in the past.")
    if "more than 8" in PROMPT and slot["party"] > 8:
        return result("book", "refused", "Our largest table seats 8.")
    if not "12:00" <= slot["time"] <= "22:00":
        return result("book", "refused", "We seat guests from 12:00 to 22:00.")
    reply = "A table for {party} is booked on {date} at {time}. Your reference is R-1042.".format(**slot)
    return result("book", "done", reply, check_availability=slot, create_booking=slot)


def day_in(text):
    try:
        return date.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d", text)[-1]).isoformat()
    except (IndexError, ValueError):
        return None


def time_in(text):
    if found := re.search(r"\b(\d{1,2})(:[0-5]\d)? ?pm\b", text):
        return f"{int(found[1]) % 12 + 12}{found[2] or ':00'}"
    found = re.search(r"\b([01]\d|2[0-3]):[0-5]\d\b", text)
    return found and found[0]


def party_in(text):
    sizes = re.findall(r"\b(?:for|of|make it) (\d{1,3})\b(?!:| or )", text)
    return int(sizes[-1]) if sizes else None


def result(category, status, reply, **calls):
    return {
        "output": {"category": category, "status": status, "reply": reply},
        "tool_calls": [{"name": name, "arguments": arguments} for name, arguments in calls.items()],
    }
