"""Which parts of a suite come from files that git ignores. A run records them, since the files may move or go."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from evaldesk.files.embedded_text import text_in
from evaldesk.files.git import is_tracked, private_among
from evaldesk.files.hashes import text_hash
from evaldesk.ledger.cases import get_cases
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.privacy import get_own_files, get_private
from evaldesk.ledger.runs import get_scorers
from evaldesk.provenance.data_files import is_data, is_log
from evaldesk.provenance.record_texts import case_texts
from evaldesk.provenance.snapshots import size_of
from evaldesk.provenance.sources import settings_of
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.privacy import Private, scorer_key
from evaldesk.records.runs import Run
from evaldesk.suite.identity import declared_files
from evaldesk.suite.loading import load_suite
from evaldesk.suite.suite import Suite
from evaldesk.suite.suite_file import SUITE_FILE, case_files, read_spec
from evaldesk.suite.targets import Prompted, TargetSpec


def private_parts(suite: Suite) -> Private:
    origins, target = suite.origins, suite.target
    prompts, recorded = prompt_files(target), target.recorded if target else None
    rubrics = list(origins.folder.glob("rubrics/*.yaml"))  # `prefer` takes one that the suite does not list
    named = [SUITE_FILE, origins.target, recorded, *prompts, *origins.cases, *origins.scorers, *rubrics]
    hidden = _private(origins.folder, filter(None, named))
    if not hidden:
        return Private()
    cases = {id for name in hidden for id in origins.cases.get(name, ())}
    scorers = {id for name in hidden for id in origins.scorers.get(name, ())}
    public = suite.common.union(*{case.scorers for case in suite.cases if case.id not in cases})
    scorers |= {id for id in suite.scorers if id not in public and (id.is_inline or not id.is_rubric)}
    if SUITE_FILE in hidden:  # it has the common checks, and the judge, which is part of each rubric
        scorers |= suite.common | suite.rubrics.keys()
    settings = settings_of(suite) if origins.target in hidden or SUITE_FILE in hidden else {}
    return Private(
        frozenset(case.id for case in suite.cases) if recorded in hidden else frozenset(cases),
        frozenset(map(scorer_key, scorers)) | {path.stem for path in rubrics if str(path) in hidden},
        frozenset(map(text_hash, settings.values())),
        prompts=bool(target and target.model and (settings or hidden.intersection(prompts))),
    )


def private_now(folder: Path, overrides: Sequence[str]) -> Private:
    """For files that were ignored only after a run."""
    suite = _if_any_is_private(folder, overrides)
    return private_parts(suite) if suite else Private()


def private_files_now(folder: Path, overrides: Sequence[str] = ()) -> set[str]:
    """Those of the suite's own."""
    files: list[str | Path] = []
    with suppress(EvaldeskError):  # where they cannot be listed, only the run's own record can tell
        spec, where = read_spec(folder, overrides)
        files += [SUITE_FILE, spec.target_file, *prompt_files(spec.target), *folder.glob("rubrics/*.yaml")]
        files += case_files(spec, folder, where, missing=[])
    return _private(folder, files)


def private_texts_now(folder: Path) -> list[str]:
    """Those of the private cases, and of the suite's private files as they are written."""
    if (suite := _if_any_is_private(folder, ())) is None:
        return []
    private = private_parts(suite).cases
    return [text for case in suite.cases if case.id in private for text in case_texts(case)] + as_written(folder)


def as_written(folder: Path) -> list[str]:
    """The suite's private files, with the notes and comments that no record holds and any person may read."""
    return [text_in(folder / name).text for name in private_files_now(folder)]


def _if_any_is_private(folder: Path, overrides: Sequence[str]) -> Suite | None:
    """Most suites have no private file, and are spared the loading."""
    if not private_files_now(folder, overrides):
        return None
    try:
        return load_suite(folder, overrides, may_lack_cases=True)
    except EvaldeskError as error:
        raise EvaldeskError(f"Cannot tell what comes from files that git ignores. {error}") from None


def data_among(suite: Suite, names: Collection[str]) -> frozenset[str]:
    """Of files that the target read, the private ones that hold data."""
    return unruled_data(suite, private_among(suite.folder, names))


def unruled_data(suite: Suite, names: Collection[str]) -> frozenset[str]:
    """Those that hold data. Cases and a model's prompts have their rules."""
    folder = suite.folder
    if not names:
        return frozenset()
    own = [*suite.origins.cases, *prompt_files(suite.target), suite.target and suite.target.recorded]
    if suite.target and suite.target.command:  # a script names a log in order to write it
        own += {*filter(is_log, names)}.difference(declared_files(suite.target, folder))
    ruled = {os.path.realpath(folder / name) for name in own if name}
    unruled = (folder / name for name in names if os.path.realpath(folder / name) not in ruled)
    return frozenset(
        name for path in unruled if is_data(folder, name := Path(os.path.relpath(path, folder)).as_posix())
    )


def data_now(folder: Path, names: Collection[str], overrides: Sequence[str]) -> frozenset[str]:
    """The same, by the files as they are after the run. Most suites have none, and are spared the loading."""
    if data := [name for name in private_among(folder, names) if size_of(folder / name) and is_data(folder, name)]:
        with suppress(EvaldeskError):
            return data_among(load_suite(folder, overrides, may_lack_cases=True), data)
    return frozenset(data)


def data_read(ledger: Ledger, folder: Path | None, runs: Iterable[Run]) -> dict[str, list[str]]:
    """By run, the data that it read and that is still private. No search could show that an answer has none of it."""
    is_private = cache(partial(_is_still_private, folder))

    @cache
    def ignored_since(names: frozenset[str], overrides: tuple[str, ...]) -> Collection[str]:
        return data_now(folder, names, overrides) if folder else ()

    found = {}
    for run in runs:
        names = {*filter(is_private, get_private(ledger, [run.provenance]).data)}
        overrides = tuple(run.options.get("overrides", ()))
        if not names and folder and (since := ignored_since(frozenset(run.provenance.files), overrides)):
            own = get_own_files(ledger, run.id)
            names = {name for name in since if os.path.realpath(folder / name) not in own}
        if names:
            found[run.id] = sorted(names)
    return found


def scorers_of_data(ledger: Ledger, folder: Path | None, run: Run) -> frozenset[str]:
    """All of its Python ones, if any read data that is still private. Their reasons retell it."""
    if not any(_is_still_private(folder, name) for name in get_private(ledger, [run.provenance]).scoring_data):
        return frozenset()
    scorers = get_scorers(ledger, run.suite, {id for case in get_cases(ledger, run.id) for id in case.scorers})
    kinds = {id: each.definition.get("judge") or each.definition for id, each in scorers.items()}
    return frozenset(scorer_key(id) for id in scorers if "python" in kinds[id])


def _is_still_private(folder: Path | None, name: str) -> bool:
    return not (folder and is_tracked(folder / name) and not private_among(folder, [name]))


def prompt_files(target: TargetSpec | None) -> list[str]:
    model = target.model if target else None
    return [name for name in (model.system_file, model.prompt_file) if name] if isinstance(model, Prompted) else []


def _private(folder: Path, names: Iterable[str | Path]) -> set[str]:
    return private_among(folder, {str(name) for name in names})
