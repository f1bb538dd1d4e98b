"""The report for a CI system's test view. It has a failure or an error exactly when the gate does not pass."""

from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evaldesk.comparison.pairing import Change
from evaldesk.comparison.verdict import Reason
from evaldesk.records.text import visible
from evaldesk.reports.contents import CaseTexts, Report, failing

MOST_TEXTS = 200
MOST_CHARACTERS = 4000
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_report(report: Report, texts_of: Callable[[Change], CaseTexts] | None = None) -> str:
    """Without `texts_of` it holds no input or output text."""
    run, verdict = report.run, report.verdict
    gate = _suite(f"{run.suite}.gate")
    objections = [reason for reason in verdict.reasons if reason.outcome != "pass"]
    outcome = _case(gate, "outcome")
    if objections:
        _object(outcome, objections[0], f"{verdict.outcome.upper()}: {objections[0].message}")
    lines = (f"{r.message}\n{r.detail if texts_of else r.public_detail}".rstrip() for r in verdict.reasons)
    SubElement(outcome, "system-out").text = visible(
        "\n".join(filter(None, [verdict.sentence, *lines, verdict.caveat]))
    )
    for number, reason in enumerate(objections[1:], 2):
        _object(_case(gate, f"reason {number}: {reason.code}"), reason, reason.message)

    blamed = {id: reason for reason in reversed(objections) for id in reason.cases}
    groups: dict[str, Element] = {}
    shown = 0
    for change in report.comparison.changes:
        if change.group not in groups:
            groups[change.group] = _suite(f"{run.suite}.{change.group}")
        case, move = _case(groups[change.group], change.id), change.move
        if change.id in blamed:
            fault = _object(case, blamed[change.id], _summary(change))
            if texts_of and (shown := shown + 1) <= MOST_TEXTS:
                fault.text = f"{fault.text}\n\n{visible(_texts(texts_of(change)))}"
        elif move.after.failed or move.has_error or not move.after.passed:
            # It did not pass, yet it is not what stops the gate: it failed in the baseline too, say.
            SubElement(case, "skipped", message=visible(_summary(change)))
    return _document([gate, *groups.values()])


def junit_failure(problem: str) -> str:
    gate = _suite("gate")
    _object(_case(gate, "outcome"), Reason("undecided", "unfinished", problem), problem)
    return _document([gate])


def _suite(name: str) -> Element:
    return Element("testsuite", name=visible(name))


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=suite.attrib["name"], name=visible(name))


def _object(case: Element, reason: Reason, message: str) -> Element:
    tag = "error" if reason.outcome == "undecided" else "failure"
    fault = SubElement(case, tag, type=reason.code, message=visible(message))
    fault.text = visible(message)  # GitLab shows only the text, and others only the attribute
    return fault


def _summary(change: Change) -> str:
    before = f"{change.move.before} -> " if change.baseline else ""
    names = f"; failing: {', '.join(failing(change))}" if change.move.culprits else ""
    return f"{change.move.shown_state}: {before}{change.move.after}{names}"


def _texts(texts: CaseTexts) -> str:
    parts = texts.titled() + [(score.title, score.reason) for score in texts.objections()]
    return "\n\n".join(f"{title}: {text[:MOST_CHARACTERS]}" for title, text in parts)


def _document(suites: list[Element]) -> str:
    root = Element("testsuites", name="evaldesk")
    root.extend(suites)
    for element in (root, *suites):
        for attribute, tag in {"tests": "testcase", **_COUNTED}.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    del root.attrib["skipped"]  # xUnit's schema has it on a suite only
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
