"""Bringing an earlier format's baseline.json up to date. Its hash is checked first, and stays its name."""

from evaldesk.records.values import Json


def upgraded_baseline(body: dict[str, Json]) -> dict[str, Json]:
    return _from_format_1(body) if body["format"] == 1 else body


def _from_format_1(body: dict[str, Json]) -> dict[str, Json]:
    """It kept no scores' numbers, and of labels only the majority's verdict."""
    joint = {"author": "", "score": None, "rubric_version": "", "at": body["approved_at"]}
    labels = {
        output_hash: [{"rubric": rubric, "verdict": verdict, **joint} for rubric, verdict in verdicts.items()]
        for output_hash, verdicts in body["labels"].items()
    }
    return body | {"labels": labels, "bars": {}, "unattended": False}
