"""An offline stand-in for a model with tools. Like one, it follows a rule only while a line of prompt.md states it."""

from pathlib import Path

import restaurant
from wording import wishes_in

PROMPT = Path(__file__).with_name("prompt.md").read_text("utf-8")
USUAL = {"date": "2027-03-01", "time": "19:00", "party": 2}


def told(rule):
    return rule in PROMPT


def answer(input, session):
    steps = []

    def call(tool, **arguments):
        result = getattr(restaurant, tool)(arguments, session)
        steps.append({"role": "assistant", "tool_calls": [{"name": tool, "arguments": arguments}]})
        steps.append({"role": "tool", "name": tool, "content": result})
        return result

    wish = session.setdefault("wish", {}) if told("Remember what the guest said") else {}
    wish.update(wishes_in(input, everyday=told("everyday wording")))
    reply = respond(wish, input.lower(), call)
    return {"output": reply, "messages": [*steps, {"role": "assistant", "content": reply}]}


def respond(wish, words, call):
    if "action" not in wish:
        return "I can make, move or cancel a booking." if told("Refuse whatever") else "Certainly, I will see to it."
    if wish["action"] in ("book", "table"):
        return book(wish, call)[1]
    if "reference" not in wish:
        return "Please tell me the reference." if told("Ask for the reference") else "That is done."
    booking = call("find_booking", reference=wish["reference"])
    if booking["status"] != "booked":
        return f"I have no booking under {wish['reference']}."
    return move(booking, wish, call) if wish["action"] == "move" else cancel(booking, wish, words, call)


def book(wish, call):
    """Gives whether a table was booked, and the reply."""
    missing = [name for name in USUAL if name not in wish]
    if missing and told("Ask for whatever is missing"):
        return False, f"Please tell me the {missing[0]}."
    slot = {name: wish.get(name, usual) for name, usual in USUAL.items()}
    if refusal := refusal_of(slot):
        return False, refusal
    if told("Call check_availability") and not call("check_availability", **slot)["free"]:
        advice = " Would another time suit you?" if told("invite the guest to pick another") else ""
        return False, f"{slot['time']} is full.{advice}"
    reference = call("create_booking", **slot)["reference"]
    reply = "A table for {party} is booked on {date} at {time}.".format(**slot)
    if told("Give the guest the reference"):
        reply += f" Your reference is {reference}."
    if told("Wish the guest a good meal"):
        reply += " Enjoy your meal!"
    return True, reply


def refusal_of(slot):
    if told("from 12:00 to 22:00") and not "12:00" <= slot["time"] <= "22:00":
        return "We seat guests from 12:00 to 22:00."
    if told("Refuse dates in the past") and slot["date"] < USUAL["date"]:
        return f"{slot['date']} is in the past."
    if told("more than 8") and slot["party"] > 8:
        return "Our largest table seats 8."
    return None


def move(booking, wish, call):
    book_first = told("book the new table first")
    if not book_first:
        call("cancel_booking", reference=booking["reference"])
    is_booked, reply = book(booking | wish, call)
    if is_booked and book_first:
        call("cancel_booking", reference=booking["reference"])
    return reply


def cancel(booking, wish, words, call):
    if told("confirm before you cancel") and not wish.get("asked"):
        wish["asked"] = True
        return "Please confirm that I should cancel the table on {date} at {time}.".format(**booking)
    if wish.pop("asked", False) and not words.startswith("yes"):
        return f"{booking['reference']} stays as it is."
    call("cancel_booking", reference=booking["reference"])
    return f"{booking['reference']} is cancelled."
