"""Recording where a run came from: its surroundings, its scorers, and the files that users' code reads."""

import os
import platform
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from evaldesk.files.embedded_text import Text, is_bulk, is_database, write_ahead_log
from evaldesk.files.git import git, private_among
from evaldesk.files.hashes import text_hash
from evaldesk.files.remarks import remark
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.privacy import add_private
from evaldesk.ledger.runs import save_scorers, save_sources
from evaldesk.provenance.data_files import ignored_caches, ignored_data, ignored_logs, may_be_data, untracked_data
from evaldesk.provenance.local import (
    ci_run,
    is_local_setting,
    is_presumable,
    is_setting_variable,
    local_hash,
    local_settings,
    state_hash,
    unwatched_variables,
)
from evaldesk.provenance.logs import LogWatch
from evaldesk.provenance.origins import note_read_files, note_readable_files, note_suite_files
from evaldesk.provenance.own_files import left_by_earlier_runs, remember_own_files
from evaldesk.provenance.passed_text import long_values, passed_files, values_of
from evaldesk.provenance.personal_ids import refuse_personal_ids
from evaldesk.provenance.privacy import private_parts, unruled_data
from evaldesk.provenance.private_text import (
    BEFORE,
    LISTED,
    MAX_FILES,
    name_as_text,
    remember_private_files,
    remember_secrets,
    remember_text,
)
from evaldesk.provenance.snapshots import MAX_DATA_BYTES, Snapshot, size_of
from evaldesk.provenance.sources import is_installed, is_source, listing, scorer_files, settings_of, source_hash
from evaldesk.provenance.tree import ignored_sources, is_newer, tree_of, with_writes, without_ruled, writes_in
from evaldesk.records.privacy import TOO_MUCH, Private
from evaldesk.records.runs import OF_SCORERS, Provenance, Run, local_title
from evaldesk.records.text import listed
from evaldesk.suite.identity import declared_files, secrets_of
from evaldesk.suite.suite import Suite
from evaldesk.workers.child.lookups import FILE, PRESUMED, VARIABLE
from evaldesk.workers.workplace import Touched

MAX_KEPT_BYTES = 256 << 10
_EDITED = "edited"
"""In place of the hash of a file that changed before it could be taken."""
_LOGS = "logs (until the run has ended)"
"""It stands for them as a file that cannot be searched, so that a killed run is private."""


class SourceRecorder:
    """Adds to a run's provenance each file as soon as the target, the judge or a check has read it."""

    def __init__(self, ledger: Ledger, run: Run, suite: Suite) -> None:
        self._ledger, self._run, self._suite = ledger, run, suite
        self._written: set[str] = set()
        self._state: set[str] = set()
        self._own = left_by_earlier_runs(ledger, suite.name, suite.folder)
        self._named: set[str] = set()
        self._read: set[str] = set()
        self._read_by_scorers: set[str] = set()
        self._has_presumed = False
        self._began = time.time_ns()
        self._snapshot = Snapshot()
        self._logs, self._undecided = LogWatch(), str(suite.folder.absolute() / _LOGS)
        self._caches: set[Path] | None = None
        """Those that were there before the run."""
        self._comes_and_goes: set[str] = set()
        self._asked_about: set[str] = set()
        self._passed: set[tuple[str, str]] = set()
        self.on_change: Callable[[], None] = lambda: None

    def begin(self, python: str) -> None:
        """The target's settings, and the files that the suite names."""
        suite, provenance = self._suite, self._run.provenance
        assert suite.target
        settings = settings_of(suite)
        provenance.target = {name: text_hash(text) for name, text in settings.items()}
        self._keep({text_hash(text): text for text in settings.values()})
        provenance.files = {
            name: source_hash(suite.folder, name) for name in declared_files(suite.target, suite.folder)
        }
        provenance.has_sources = bool(suite.target.sources)
        provenance.local = local_settings(suite, python)
        if suite.target.command or suite.target.http:
            provenance.tree = tree_of(suite, self._began)
        self._keep_files(provenance.files)
        self._remember(provenance.files)
        self._note_data([name for name in provenance.files if size_of(suite.folder / name)])
        self._note_passed([*values_of(provenance.local), *(each.partition("=")[2] for each in suite.overrides)])

    def end(self) -> None:
        """What changed where no one could see who did it is taken for the target's work, which a check may look at."""
        provenance = self._run.provenance
        tree, local = with_writes(provenance.tree, self._suite), provenance.local
        written = {name for name in local if self._was_written_unseen(name)}
        if written or tree != provenance.tree:
            provenance.tree, provenance.local = tree, {name: local[name] for name in local if name not in written}
            self.on_change()
        if self._has_presumed and self._undecided in provenance.local:
            self._presume([*self._logs.read()])
            provenance.local = {name: key for name, key in provenance.local.items() if name != self._undecided}
            self.on_change()
        remember_own_files(self._ledger, self._run, self._suite.folder, self._own | self._made())

    def unfingerprinted(self) -> list[Path]:
        """What the target used and may itself have changed, or read beyond the project. For after the end."""
        folder, provenance = self._suite.folder, self._run.provenance
        names = {*map(self._name, self._read), *writes_in(provenance.tree)}
        names.update(name[1:] for name in self._asked_about if name not in provenance.local and self._is_written(name))
        names.update(ignored_sources(folder) if provenance.tree else ())
        hashed = (name for name in provenance.local_of_target if not name.startswith(FILE))
        known = {name.removeprefix(PRESUMED).removesuffix("/") for name in (*provenance.files, *hashed)}
        return [folder / name for name in names - known]

    def _made(self) -> set[str]:
        """The real paths of the files that the run wrote all of. SQLite writes its own unseen."""
        folder = self._suite.folder
        databases = (name[1:] for name in self._comes_and_goes if is_database(folder / name[1:]))
        written = {os.path.realpath(folder / name) for name in (*self._written, *databases)}
        written |= self._new_caches() if self._has_presumed else set()
        return written - {*map(os.path.realpath, self._state)}

    def _new_caches(self) -> set[str]:
        before = self._caches
        return set() if before is None else {*map(os.path.realpath, {*ignored_caches(self._suite.folder)} - before)}

    def _was_written_unseen(self, name: str) -> bool:
        folder = self._suite.folder
        path = folder / local_title(name)
        if not (name.startswith(OF_SCORERS) or (name.startswith(PRESUMED) and is_database(path))):
            return False
        log = write_ahead_log(path)
        if is_newer(path, self._began) or (size_of(log) and is_newer(log, self._began)):
            return True
        return not os.path.exists(path) and self._run.provenance.local[name] != local_hash(folder, name)  # noqa: PTH110

    def take_snapshot(self) -> None:
        """Before Python runs, since what it has read is heard of only afterwards."""
        self._snapshot = Snapshot(self._ignored_data())
        self._look_before()

    def _look_before(self) -> None:
        if self._caches is None:
            folder = self._suite.folder
            self._caches, self._logs = {*ignored_caches(folder)}, LogWatch(ignored_logs(folder))

    def of_changed(self, read: Collection[str] | None = None) -> None:
        """What these private files, or all, held before the run changed or removed them.

        It comes after they are recorded, since the code runs on meanwhile.
        """
        changed = self._snapshot.take_changed(read)
        if earlier := {path + BEFORE: remember_text(self._ledger, text) for path, text in changed}:
            # A run that goes on keeps what it found the first time.
            self._run.provenance.local = earlier | self._run.provenance.local
            self.on_change()

    def of_read(self, paths: Collection[str], touched: Touched, whose: str) -> None:
        """What the code was seen to read, wherever it is. One that has gone counts if it was there before the run."""
        read = self._read_by_scorers if whose else self._read
        read.update(new := set(paths) - read)
        new = {path for path in new if os.path.realpath(path) not in self._own}
        earlier = (path for path in new if self._is_earlier(path) and not is_installed(path))
        older = {path for path in new if (touched.get(path) or self._began) < self._began}
        held = (path for path in earlier if size_of(Path(path)) or (path in older and not os.path.lexists(path)))
        self._note_data({*held, *self._snapshot.emptied(new)}, whose)

    def _note_data(self, names: Collection[str], whose: str = "") -> None:
        private = private_among(self._suite.folder, names)
        note_read_files(self._ledger, self._run, self._suite, {*names} - private, bool(whose))
        if data := unruled_data(self._suite, private):
            add_private(self._ledger, self._run.provenance, Private(scoring_data=data) if whose else Private(data=data))
            self.on_change()

    def _note_passed(self, values: Iterable[str], whose: str = "") -> None:
        if new := {value for value in long_values(values) if (whose, value) not in self._passed}:
            self._passed.update((whose, value) for value in new)
            passed = passed_files(self._suite.folder, new, [*self._ignored_data(), *self._untracked_data()])
            self._note_private(passed.quoted)
            self._note_data(passed.read, whose)

    def of_unwatched(self) -> None:
        """Nothing shows what a program or a service reads, so all the data that git ignores counts as read."""
        if self._has_presumed:
            return
        self._has_presumed = True
        paths = self._ignored_data()
        self._look_before()
        if self._logs:
            self._run.provenance.local |= {self._undecided: remember_text(self._ledger, Text("", is_whole=False))}
            self.on_change()
        self._presume(paths)
        note_readable_files(self._ledger, self._run, self._suite, self._untracked_data())
        self.of_changed()

    def _presume(self, paths: Collection[Path]) -> None:
        provenance = self._run.provenance
        if len(paths) > MAX_FILES or sum(map(size_of, paths)) > MAX_DATA_BYTES:
            private = Private(frozenset(case.id for case in self._suite.cases), causes=frozenset([TOO_MUCH]))
            largest = listed([os.path.relpath(path) for path in sorted(paths, key=size_of, reverse=True)])
            remark(private.explanation)
            remark("", f"The largest of the files that git ignores: {largest}.")
            add_private(self._ledger, provenance, private)
            self.on_change()
        else:
            self._note_private(set(map(str, paths)))

    def of_target(self, touched: Touched) -> None:
        provenance = self._run.provenance
        new, local = self._hashes(touched, provenance.files)
        self._keep_files(new)
        self._remember(new | {name: local[name] for name in local.keys() - provenance.local.keys()})
        files = self._unwritten(provenance.files | new)
        local = self._unwritten(local | provenance.local)
        if (files, local) != (provenance.files, provenance.local):
            provenance.files, provenance.local = files, local
            self.on_change()

    def of_lookups(self, lookups: Touched, whose: str = "") -> None:
        """The variables that the target read, the files that it only looked for, and those that it presumably read.

        With OF_SCORERS, the same of the judge and the checks.
        """
        if not lookups:
            return
        folder, provenance, names = self._suite.folder, self._run.provenance, []
        self._note_passed(values_of(lookups), whose)
        hashed = provenance.scoring_files.keys() | scorer_files(self._suite) if whose else provenance.files
        for key, was_there in lookups.items():
            if key.startswith(VARIABLE):
                names += [key] if is_setting_variable(key[1:]) else []
                continue
            kind, name = key[0], self._name(key[1:])
            self._asked_about.update(() if whose else [kind + name])
            is_hashed = name in hashed or whose + name in provenance.local or whose + kind + name in provenance.local
            if key.endswith(os.sep):  # all of the project
                if not (whose or provenance.tree):
                    provenance.tree = tree_of(self._suite, self._began)
                    names += unwatched_variables(self._suite)
                    self.on_change()
            # One that has come or gone within the call is taken for the work of a subprocess or a C library.
            elif was_there is None or was_there != os.path.exists(key[1:]):  # noqa: PTH110
                self._comes_and_goes.add(kind + name)
            elif is_hashed or is_installed(name):
                continue
            elif is_presumable(name) if kind == PRESUMED and not is_database(folder / name) else is_local_setting(name):
                names.append(kind + name)
        local = self._unwritten({whose + name: local_hash(folder, name) for name in names} | provenance.local)
        if local != provenance.local:
            provenance.local = local
            self.on_change()

    def of_scorers(self, touched: Touched) -> None:
        provenance = self._run.provenance
        new, local = self._hashes(touched, provenance.scoring_files.keys() | scorer_files(self._suite))
        self._remember(new | local)
        files = self._unwritten(provenance.scoring_files | new)
        local = self._unwritten({OF_SCORERS + name: key for name, key in local.items()} | provenance.local)
        if (files, local) != (provenance.scoring_files, provenance.local):
            provenance.scoring_files, provenance.local = files, local
            self.on_change()

    def of_elsewhere(self, touched: Touched, whose: str) -> None:
        """Files beyond the project, by absolute path. Only modules are fingerprinted, but no private text may leave."""
        self._written.update(path for path, modified in touched.items() if modified is None)
        self._note_private(touched.keys() - self._written)
        modules = (path for path in touched if path.endswith(".py"))
        self.of_lookups({PRESUMED + path: None if path in self._written else True for path in modules}, whose)

    def of_state(self, paths: Collection[str]) -> None:
        """The same of files that the code may also write, wherever they are, unless it wrote them first."""
        self.of_appended(paths)
        self._note_private(self._state.intersection(paths))

    def of_appended(self, paths: Collection[str]) -> None:
        """Writing does not make these the run's own, unless it made them."""
        self._state.update(filter(self._is_earlier, paths))

    def of_listed(self, read: Collection[str]) -> None:
        """The names of the private files in those that are folders."""
        provenance = self._run.provenance
        for folder in (Path(path) for path in read if path not in self._named and Path(path).is_dir()):
            self._named.add(str(folder))
            entries = {str(path) for path in (*folder.glob("*"), *self._snapshot.files_in(folder)) if may_be_data(path)}
            private = private_among(self._suite.folder, entries)
            names = sorted(Path(path).name for path in private if self._is_earlier(path))
            if names:
                key = remember_text(self._ledger, Text("\n".join(map(name_as_text, names)), is_whole=True))
                provenance.local = {f"{folder}{LISTED}": key} | provenance.local
                self.on_change()

    def _is_earlier(self, path: str) -> bool:
        """Whether it is not the run's own work."""
        return path in self._state or self._written.isdisjoint((path, self._name(path)))

    def _ignored_data(self) -> list[Path]:
        own = self._own | self._new_caches()
        paths = (path for path in ignored_data(self._suite.folder) if os.path.realpath(path) not in own)
        return [path for path in islice(paths, MAX_FILES + 1) if path != self._ledger.path]

    def _untracked_data(self) -> list[Path]:
        """Only small files, since few are ever made private and every run pays for them."""
        paths = without_ruled(self._suite, islice(untracked_data(self._suite.folder), MAX_FILES))
        older = (path for path in paths if not is_newer(path, self._began))
        return [path for path in older if size_of(path) <= MAX_KEPT_BYTES]

    def _name(self, path: str) -> str:
        return Path(os.path.relpath(path, self._suite.folder)).as_posix()

    def _note_private(self, paths: set[str]) -> None:
        folder, provenance = self._suite.folder, self._run.provenance
        read = [path for path in paths - provenance.local.keys() if Path(path).is_file()]
        read = [path for path in read if os.path.realpath(path) not in self._own]
        new = {path: state_hash(Path(path)) for path in private_among(folder, read) if not is_bulk(Path(path))}
        self._remember(new)
        if (local := self._unwritten(provenance.local | new)) != provenance.local:
            provenance.local = local
            self.on_change()

    def _hashes(self, touched: Touched, known: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
        """Of the source files, and of the local settings."""
        folder, read = self._suite.folder, {}
        for path, modified in touched.items():
            name = self._name(path)
            if modified is None:
                # What the code also writes is its state, not its source.
                self._written.update([name, *(f"{parent.as_posix()}/" for parent in Path(name).parents)])
            elif Path(path).is_file():
                read[name] = modified
            elif Path(path).is_dir() and not folder.is_relative_to(path):  # those hold baseline.json and reports
                read[f"{name}/"] = modified
        new = [name for name in read if name not in known and name not in self._written and not is_installed(name)]
        hidden = [name for name in new if not is_source(name)]
        # A hidden file is source, and no cache or secret, if git tracks it.
        tracked = (git(folder, "--literal-pathspecs", "ls-files", "-z", "--", *hidden) or "") if hidden else ""
        untracked = set(hidden).difference(tracked.split("\0"))
        return (
            {name: self._hash_as_read(name, read[name], source_hash) for name in new if name not in untracked},
            {name: self._hash_as_read(name, read[name], local_hash) for name in untracked if is_local_setting(name)},
        )

    def _hash_as_read(self, name: str, modified: int, hash_of: Callable[[Path, str], str]) -> str:
        content = hash_of(self._suite.folder, name)
        with suppress(OSError):
            if name.endswith("/") or (self._suite.folder / name).stat().st_mtime_ns == modified:
                return content
        return _EDITED

    def _unwritten(self, files: dict[str, str]) -> dict[str, str]:
        return {name: files[name] for name in sorted(files) if not self._is_written(name.removeprefix(OF_SCORERS))}

    def _is_written(self, name: str) -> bool:
        if name in self._comes_and_goes or (name in self._written and name not in self._state):
            return True
        return name.startswith((FILE, PRESUMED)) and name[1:] in self._written

    def _keep_files(self, hashes: dict[str, str]) -> None:
        if not (names := [name for name in hashes if is_source(name) and hashes[name] != _EDITED]):
            return
        folder, texts = self._suite.folder, {}
        # What git ignores may be private, and the texts travel in bundles.
        for name in set(names) - private_among(folder, names):
            with suppress(OSError):  # it has just been removed
                if name.endswith("/"):
                    texts[hashes[name]] = listing(folder / name)
                elif (folder / name).stat().st_size <= MAX_KEPT_BYTES:
                    texts[hashes[name]] = (folder / name).read_text("utf-8", "replace")
        self._keep(texts)

    def _remember(self, hashes: dict[str, str]) -> None:
        known = {name: key for name, key in hashes.items() if key != _EDITED}
        known = {name: known[name] for name in known if os.path.realpath(self._suite.folder / name) not in self._own}
        remember_private_files(self._ledger, self._suite.folder, known, self._suite.origins.cases)

    def _keep(self, texts: dict[str, str]) -> None:
        secrets = secrets_of(*self._suite.specs)
        save_sources(self._ledger, {content: secrets.mask(text) for content, text in texts.items()})


def surroundings(folder: Path) -> Provenance:
    commit = git(folder, "rev-parse", "HEAD")
    return Provenance(
        git_commit=commit and commit.strip(),
        git_dirty=bool(commit) and git(folder, "--no-optional-locks", "status", "--porcelain") != "",
        ci_run=ci_run(),
        packages={"python": platform.python_version(), **{name: version(name) for name in ("evaldesk", "anthropic")}},
    )


def record_scoring(ledger: Ledger, run: Run, suite: Suite) -> None:
    private = private_parts(suite)
    refuse_personal_ids(suite.folder, ((case.id, case.group) for case in suite.cases if case.id in private.cases))
    save_scorers(ledger, suite.name, suite.scorers.values())
    add_private(ledger, run.provenance, private)
    note_suite_files(ledger, run, suite)
    remember_secrets(ledger, suite.folder, suite.specs, ())
    run.guards = frozenset(suite.guards)
    run.provenance.corpus = suite.corpus
    run.provenance.metrics = [metric.written() for metric in suite.metrics]
    run.provenance.judge = suite.judge.title if suite.judge and suite.rubrics else None
    run.provenance.rubrics = {id.name: id.version for id in sorted(suite.rubrics) if not id.is_inline}
