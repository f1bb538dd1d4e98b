"""Changing a suite's cases in place. Each change is to its files, so git shows it and the gate asks for a review."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from evaldesk.files.disk import make_folder, read_bytes, read_text, write_file
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.records.cases import Case
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.runs import Run
from evaldesk.records.samples import WITHHELD, Sample
from evaldesk.records.text import suggestion
from evaldesk.records.values import Json, as_text
from evaldesk.suite.appending import case_file
from evaldesk.suite.case_edits import rewrite_case
from evaldesk.suite.cases import CaseSpec
from evaldesk.suite.editing import set_in_file
from evaldesk.suite.loading import case_tables, load_suite
from evaldesk.suite.policy import Quarantine, today
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE
from evaldesk.workflows.entering_git import outlet_into, private_cause, reason_to_read, typed_into
from evaldesk.workflows.imports.cases import Draft
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.labelling import saved_output
from evaldesk.workflows.runs.rerun import case_location

USUAL_DAYS = 14


def new_case(project: Project, folder: Path, fields: dict[str, Json]) -> Draft:
    path = case_file(folder)
    return Draft(folder, path, as_yaml([typed_into(project, folder, path, fields)]))


def tags_of(folder: Path, case_id: str) -> tuple[str, ...]:
    return _case(load_suite(folder), case_id).tags


def set_tags(project: Project, folder: Path, case_id: str, tags: Sequence[str]) -> None:
    suite, kept = load_suite(folder), tuple(dict.fromkeys(filter(None, map(str.strip, tags))))
    if added := [tag for tag in kept if tag not in _case(suite, case_id).tags]:
        typed_into(project, folder, case_location(suite.folder, case_id).path, added)
    _rewrite(suite, case_id, {"tags": [*kept] or None}, replace(_case(suite, case_id), tags=kept))


def reason_to_read_output(project: Project, run: Run, sample: Sample) -> str:
    """Why someone should read it before it becomes its case's `expected`, if they should."""
    return reason_to_read(run, sample.answer.output, case_location(project.suite_of(run).folder, sample.case_id).path)


def expect_output(
    project: Project, run: Run, case_id: str, number: int, have_read: Callable[[str, str], object]
) -> Json:
    """Make a sample's output its case's `expected`, and give the earlier one, since git may not have it.

    `have_read` gets the output's text and why to read it, and raises if nobody has.
    """
    suite, (asked, sample) = project.suite_of(run), saved_output(project, run, case_id, number)
    case, output = _case(suite, case_id), sample.answer.output
    if replace(case, expected=asked.expected).fingerprint != asked.fingerprint:
        raise EvaldeskError(f"{case_id} now asks something else than in run {run.name}. Run it again first.")
    if not as_text(output).strip() or output == WITHHELD or sample.answer.failure or sample.answer.outage:
        raise EvaldeskError(f"That sample of {case_id} gave no output to expect.")
    path = case_location(suite.folder, case_id).path
    cleaned = as_text(outlet_into(project, run, path).clean(sample).answer.output)
    if "[secret:" in cleaned:
        raise EvaldeskError(f"That output of {case_id} holds a secret, which must not go into the suite.")
    if WITHHELD in cleaned:
        raise EvaldeskError(
            f"That output of {case_id} has private text, so it cannot go into {path}. {private_cause(project, run)}"
        )
    if reason := reason_to_read(run, output, path):
        have_read(as_text(output), reason)
        suite = project.suite_of(run)  # its files may have been edited meanwhile
    if case.expected not in (None, output):
        _keep_copy(project, suite, case_id)
    _rewrite(suite, case_id, {"expected": output}, replace(case, expected=output))
    earlier = _case(suite, case_id).expected
    return None if earlier == output else earlier


def remove_case(project: Project, folder: Path, case_id: str) -> str:
    """Its quarantine goes too. Gives the case as YAML, since git may not have it."""
    suite = load_suite(folder)
    _case(suite, case_id)
    written, path = _keep_copy(project, suite, case_id), case_location(suite.folder, case_id).path
    original = read_bytes(path)
    _rewrite(suite, case_id, None, None)
    if case_id in suite.policy.quarantine:
        try:
            release_case(folder, case_id)
        except EvaldeskError:
            write_file(path, original)
            raise
    return written


def earlier_cases_file(project: Project) -> Path:
    """Each case as it was before it was removed or lost its `expected`. Like the ledger, it is private."""
    return project.ledger.path.with_name(f"{project.ledger.path.name}-drafts") / "earlier-cases.yaml"


def _keep_copy(project: Project, suite: Suite, case_id: str) -> str:
    rows = (row for table in case_tables(suite.folder) for row in table.rows)
    written = as_yaml([next(row for row in rows if CaseSpec.read(row, str).id == case_id)])
    project.ledger.version()  # makes the private folder
    make_folder((path := earlier_cases_file(project)).parent)
    write_file(path, f"{read_text(path) if path.exists() else ''}# {suite.name}, {today()}\n{written}")
    return written


def quarantine_case(project: Project, folder: Path, case_id: str, reason: str, until: str = "") -> Quarantine:
    """`until` is a date, or a number of days."""
    suite = load_suite(folder)
    if _case(suite, case_id).critical:
        raise EvaldeskError(f"{case_id} is critical, and no quarantine excuses that.")
    reason = typed_into(project, folder, suite.folder / SUITE_FILE, reason.strip())
    written = {"reason": reason, "until": str(_last_day(until.strip()))}
    entry = Quarantine.read(written, lambda _: "The quarantine")
    set_in_file(suite.folder / SUITE_FILE, (["gate", "quarantine", case_id], written))
    return entry


def release_case(folder: Path, case_id: str) -> None:
    suite = load_suite(folder)
    if case_id not in (held := suite.policy.quarantine):
        raise EvaldeskError(f"{case_id} is not in quarantine.")
    keys = ["gate", "quarantine", case_id]
    set_in_file(suite.folder / SUITE_FILE, (keys if len(held) > 1 else keys[:-1], None))
    if case_id in load_suite(folder).policy.quarantine:
        raise EvaldeskError(f"{case_id} is still in quarantine. Take it out of {SUITE_FILE} by hand.")


def _last_day(typed: str) -> date:
    if re.fullmatch(r"[0-9]{0,4}", typed):
        return today() + timedelta(int(typed or USUAL_DAYS))
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        raise EvaldeskError(f'"{typed}" is neither a number of days nor a date such as {today()}.') from None
    if day < today():
        raise EvaldeskError(f"{day} has passed.")
    return day


def _case(suite: Suite, case_id: str) -> Case:
    cases = {case.id: case for case in suite.cases}
    if case_id not in cases:
        raise EvaldeskError(f'The suite {suite.name} has no case "{case_id}". {suggestion(case_id, cases)}')
    return cases[case_id]


def _rewrite(suite: Suite, case_id: str, fields: dict[str, Json] | None, wanted: Case | None) -> None:
    """A file's own column names, anchors or row numbers could make the change mean something else."""

    def essence(case: Case) -> tuple[object, ...]:
        return case.id, case.fingerprint, case.group, case.tags, case.critical, case.repeats, len(case.scorers)

    at, cases = case_location(suite.folder, case_id), [wanted if case.id == case_id else case for case in suite.cases]
    original = read_bytes(at.path)
    rewrite_case(at, case_id, fields)
    try:
        if [*map(essence, load_suite(suite.folder).cases)] != [*map(essence, filter(None, cases))]:
            raise EvaldeskError(f"{at.path} would not read back as meant. Edit it by hand.")
    except EvaldeskError as error:
        write_file(at.path, original)
        raise EvaldeskError(f"Nothing was changed. {error}") from None
