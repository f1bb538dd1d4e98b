"""Bringing an earlier format's baseline.json up to date. Its hash is checked first, and stays its name."""

from evaldesk.records.scorers import read_ids
from evaldesk.records.values import Json


def upgraded_baseline(body: dict[str, Json]) -> dict[str, Json]:
    return _from_format_1(body) if body["format"] == 1 else body


def _from_format_1(body: dict[str, Json]) -> dict[str, Json]:
    """It kept no scores' numbers, and of labels only the majority's verdict."""
    joint = {"author": "", "score": None, "at": body["approved_at"]}
    # A label was given under the version that the baseline was approved with.
    versions = {id.name: id.version for id in read_ids(_all_scorers(body)) if id.is_rubric and not id.is_inline}
    inline = {
        kind["output"]: id.version
        for case in body["cases"].values()
        for id in read_ids([*body["scorers"], *case.get("scorers", ())])
        if id.is_inline
        for kind in case["counts"]
        if "output" in kind
    }
    labels = {
        output_hash: [
            {
                "rubric": rubric,
                "rubric_version": versions.get(rubric) or inline.get(output_hash, ""),
                "verdict": verdict,
                **joint,
            }
            for rubric, verdict in verdicts.items()
        ]
        for output_hash, verdicts in body["labels"].items()
    }
    return body | {"labels": labels, "bars": {}, "questions": {}, "rejects": {}, "unattended": False}


def _all_scorers(body: dict[str, Json]) -> set[str]:
    return set(body["scorers"]).union(*(case.get("scorers", ()) for case in body["cases"].values()))
