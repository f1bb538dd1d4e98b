"""Bringing the documents of earlier formats' bundles and run files up to date."""

from collections.abc import Iterator
from itertools import islice

from evaldesk.bundles.parts import validated
from evaldesk.records.cases import Case
from evaldesk.records.migrations import Rehashing
from evaldesk.records.values import Json, as_text

Document = dict[str, Json]


def upgraded_bundle(documents: Iterator[Document], format: int) -> Iterator[Document]:
    """Of all that follows the manifest."""
    if format != 1:
        yield from documents
    for head in documents:
        cases = list(islice(documents, head["case_count"]))
        run = _from_format_1(head | {"cases": cases} | next(documents, {}))
        yield from (run | {"cases": []}, *run["cases"], run)


def upgraded_run(document: Document) -> Document:
    return _from_format_1(document) if document["format"] == 1 else document


def _from_format_1(run: Document) -> Document:
    hashes = Rehashing()
    for written in run["cases"]:
        case = validated(Case, written)
        for sample in written["samples"]:
            answer, sample["output_hash"] = hashes.sample(run["id"], case, sample["number"], sample, sample["evidence"])
            sample["tool_calls"] = answer.tool_calls
    for each in run.get("incidents", ()):
        each["output_hash"] = hashes.of_incident(each["run"], each["case_id"], each["sample"], each["evidence"])
    excerpt = run["only"] == "the cases that a baseline rests on"
    return run | {
        "excerpt": excerpt,
        "only": None if excerpt else run["only"],
        "over_budget": "--budget" in as_text(run.get("stop_reason")),
        "annotations": [each for label in run.get("labels", ()) for each in hashes.annotations(label)],
    }
