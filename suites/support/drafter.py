"""An offline stand-in for a model that rewords rubrics. Like the stand-in judge, it understands only quoted phrases."""

import re


def draft(brief):
    """Drops a phrase that made the judge fail a good reply, or adds one that a note on a bad reply quotes."""
    question, scale = brief["question"], brief["scale"] or {}
    for mistake in brief["mistakes"]:
        wrongly_failed = mistake["reviewers_verdict"] == "pass"
        said = mistake["judge_explanation"] if wrongly_failed else " ".join(mistake.get("reviewers_notes", []))
        for phrase in re.findall(r'"[^"]+"', said):
            if wrongly_failed:
                rule = f"Saying {phrase} is no fault in itself."
                edit = {"question": without(phrase, question), "scale": {n: without(phrase, scale[n]) for n in scale}}
            else:
                rule = f"A reply that says {phrase} fails."
                edit = with_fault(phrase, question, scale)
            edit["scale"] = edit["scale"] or None
            if edit not in brief["tried"]:
                return {"rule": rule, **edit}
    return {"rule": "The stand-in found no quoted phrase to go by."}


def without(phrase, text):
    quoted = re.escape(phrase)
    return re.sub(rf"(,| or) {quoted}|{quoted}(,| or) |, as with {quoted}$", "", text)


def with_fault(phrase, question, scale):
    if not scale:
        return {"question": f"{question} It must not say {phrase}.", "scale": scale}
    lowest = min(scale, key=int)
    return {"question": question, "scale": scale | {lowest: f"{scale[lowest]} or {phrase}"}}
