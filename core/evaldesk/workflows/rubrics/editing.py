"""Editing a rubric. The file in git is the source; a draft waits beside the ledger, which keeps every version."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from pathlib import Path

from evaldesk.files.disk import make_folder, read_text, staged, write_file
from evaldesk.files.hashes import file_hash
from evaldesk.files.yaml_text import parse_yaml
from evaldesk.files.yaml_writing import as_yaml
from evaldesk.ledger.outputs import rubric_versions
from evaldesk.ledger.reviews import add_rubric_edits, get_rubric_edits
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.reviews import RubricEdit
from evaldesk.records.runs import Run
from evaldesk.records.scorers import INLINE, Scorer, without_turn
from evaldesk.records.values import digest, dump, parse
from evaldesk.suite.identity import judge_identity
from evaldesk.suite.rubrics import Rubric, built_in_names, built_in_text, parse_rubric, rubric_path, rubric_text
from evaldesk.suite.suite_file import SUITE_FILE, judge_in_force, suite_folder
from evaldesk.suite.targets import JudgeSpec
from evaldesk.workflows.project import Project
from evaldesk.workflows.rubrics.confirming import confirm_passes, earlier_passes


@dataclass
class RubricFile:
    """None of this loads the suite, so that a rubric that stops it from loading can be mended."""

    project: Project
    folder: Path
    suite: str
    name: str
    _own_draft: str | None = field(default=None, init=False, compare=False)
    """What this editor last read or wrote. Any other text in the draft's place is another editor's."""

    @classmethod
    def at(cls, project: Project, folder: Path, name: str) -> "RubricFile":
        folder, name = suite_folder(folder), without_turn(name)
        if name == INLINE and not rubric_path(folder, name).exists():
            raise EvaldeskError("An inline rubric is written in its case. Edit the case, or move it to rubrics/.")
        return cls(project, folder, project.name_of(folder), name)

    @classmethod
    def of(cls, project: Project, run: Run, name: str) -> "RubricFile":
        return cls.at(project, project.folder_of(run.suite), name)

    @property
    def path(self) -> Path:
        return rubric_path(self.folder, self.name)

    @property
    def draft_path(self) -> Path:
        return _drafts(self.project, self.suite) / self.path.name

    def text(self) -> str:
        return rubric_text(self.folder, self.name)

    def draft(self) -> str:
        """The unfinished draft, or where there is none, the file."""
        return read_text(self.draft_path) if self.draft_path.exists() else self.text()

    def begin_draft(self) -> str:
        """As `draft`, for an editor. The file may change before its first key, so this is the moment to note it."""
        if not self.draft_path.exists():
            self._note_origin()
        self._own_draft = text = self.draft()
        return text

    def keep_draft(self, text: str) -> None:
        if self.path.exists() and text == self.text():
            self._make_way_for(text)
            self.draft_path.unlink(missing_ok=True)
            self._note_origin()
        else:
            self.open_draft(text)

    def open_draft(self, text: str) -> Path:
        """Put the text where an editor can open it."""
        if not self._origin_path.exists():
            self._note_origin()
        self._make_way_for(text)
        write_file(self.draft_path, text)
        return self.draft_path

    def changed_under_draft(self) -> bool:
        """Whether saving the draft would undo an edit that reached the file meanwhile, as by a git pull."""
        return self._origin_path.exists() and read_text(self._origin_path) != file_hash(self.path)

    def parse(self, text: str) -> Rubric:
        rubric = parse_rubric(text, f"rubrics/{self.path.name}")
        if not rubric.external and not self._judge():
            raise EvaldeskError(f'Without "external", the rubric needs a "judge" in {self.folder / SUITE_FILE}.')
        return rubric

    def refuse_private_text(self, text: str) -> None:
        """For a draft that is about to go into the file."""
        from evaldesk.workflows.entering_git import typed_into

        kept = set(self.text().splitlines() if self.path.exists() else ())
        added = "\n".join(line for line in text.splitlines() if line not in kept)
        typed_into(self.project, self.folder, self.path, added, with_imports=True)

    def save(self, text: str, note: str = "", by: str | None = None) -> None:
        """Both the text that this replaces and the new one go into the history."""
        self.parse(text)
        self.record_file()
        make_folder(self.path.parent)
        with staged(self.path, text):
            self.record(text, note, by, again=True)
        if self.draft_path.exists() and self.draft() == text:
            self.draft_path.unlink()

    def passes_unsettled_by(self, text: str) -> int:
        """How many outputs' passes would need confirming under this text."""
        in_use = [path.stem for path in self.path.parent.glob("*.yaml")]
        return len(earlier_passes(self.project, self.suite, [self._scorer(self.parse(text))], in_use))

    def confirm_passes(self, by: str | None = None) -> int:
        self.text()  # names the rubrics that there are
        return confirm_passes(self.project, self.project.load_suite(self.folder), self.name, by)

    def record_file(self) -> None:
        """Again if the file has gone back to an earlier text. One that a model wrote stays the model's."""
        if self.path.exists():
            text, edits = self.text(), self._edits()
            known = [edit for edit in edits if not edit.draft][-1:] + [edit for edit in edits if edit.by_model]
            self.record(text, "found in the file", by="", again=all(edit.text != text for edit in known))

    def record(self, text: str, note: str, by: str | None = None, again: bool = False, draft: bool = False) -> None:
        """Add a text to the history, unless it is there already. With `again`, unless it is also the newest."""
        edits, version = self._edits(), self._version(text)
        same = [edit for edit in edits if (edit.text, edit.version) == (text, version)]
        if same and not (again and (same[-1] is not edits[-1] or same[-1].note != note)):
            return
        reviewer = "" if by == "" else self.project.signature(by)
        edit = RubricEdit(
            suite=self.suite, rubric=self.name, version=version, text=text, reviewer=reviewer, note=note, draft=draft
        )
        first = next((known for known in self._history(edits) if known.version == version), None)
        if first and first not in edits and not reviewer:
            edit = replace(edit, at=first.at)
        add_rubric_edits(self.project.ledger, [edit])

    def record_suggested(self, text: str, drafter: str) -> None:
        edit = RubricEdit(suite=self.suite, rubric=self.name, version=self._version(text), text=text, reviewer=drafter)
        if not any(each.by_model and (each.text, each.version) == (text, edit.version) for each in self._edits()):
            add_rubric_edits(self.project.ledger, [replace(edit, note="a model's draft", draft=True, by_model=True)])

    def history(self) -> list[RubricEdit]:
        """Oldest first. A version that only ever judged a run comes back without its comments."""
        return sorted(self.numbered_history().values(), key=lambda edit: edit.at)

    def numbered_history(self) -> dict[int, RubricEdit]:
        """A number is given once, when its entry is first listed. An older text that turns up later takes a new one."""
        self.record_file()
        path = self.draft_path.with_suffix(".numbers")
        given = parse(read_text(path)) if path.exists() else []
        found = {edit.id: edit for edit in self._history(self._edits(), given)}
        if new := [id for id in found if id not in given]:
            make_folder(path.parent)
            write_file(path, dump(given + new))
        return {number: found[id] for number, id in enumerate(given + new, 1) if id in found}

    def earlier(self, reference: str) -> RubricEdit:
        """By its number in the history, or the start of its version."""
        numbered = {str(number): edit for number, edit in self.numbered_history().items()}
        found = [edit for edit in numbered.values() if len(reference) >= 4 and edit.version.startswith(reference)]
        if reference not in numbered and not found:
            advice = f"See them all: evaldesk rubric history {self.folder} {self.name}"
            raise EvaldeskError(f'The rubric {self.name} has no version "{reference}". {advice}')
        return numbered.get(reference) or found[-1]

    def copy_built_in(self, built_in: str) -> None:
        text = built_in_text(built_in)
        if self.path.exists():
            raise EvaldeskError(f"{self.path} already exists. Give the copy another name with --as.")
        make_folder(self.path.parent)
        with staged(self.path, text):
            self.record(text, f"built-in {built_in}")

    def _make_way_for(self, text: str) -> None:
        """A rubric has one draft, so one that was typed in another window goes into the history."""
        if self.draft_path.exists() and (found := self.draft()) not in (self._own_draft, text):
            self.record(found, "draft, set aside", draft=True)
        self._own_draft = text

    @property
    def _origin_path(self) -> Path:
        return self.draft_path.with_suffix(".origin")

    def _note_origin(self) -> None:
        self.project.ledger.version()  # makes the private folder
        make_folder(self.draft_path.parent)
        write_file(self._origin_path, file_hash(self.path))

    def _edits(self) -> list[RubricEdit]:
        return [edit for edit in get_rubric_edits(self.project.ledger, self.suite) if edit.rubric == self.name]

    def _history(self, edits: list[RubricEdit], numbered: Collection[str] = ()) -> list[RubricEdit]:
        """A version that differs from a listed one only in its judge has no text of its own, unless it has a number."""
        kept, rebuilt = {edit.version for edit in edits}, []
        listed = {self._rebuilt(parse_rubric(edit.text, self.path)) for edit in edits if edit.version}
        for at, scorer in rubric_versions(self.project.ledger, self.suite, self.name):
            version, text = scorer.id.version, self._rebuilt(Rubric.recorded(scorer.definition))
            if version in numbered or (version not in kept and text not in listed):
                listed.add(text)
                edit = RubricEdit(suite=self.suite, rubric=self.name, version=version, text=text, reviewer="", at=at)
                rebuilt.append(replace(edit, note="rebuilt from a run", id=version))
        return sorted(edits + rebuilt, key=lambda edit: edit.at)

    def _rebuilt(self, rubric: Rubric) -> str:
        """A version does not cover `safety` or `min_agreement`. Going back to one must not drop them unseen."""
        if valid := [edit for edit in self._edits() if edit.version]:
            newest = parse_rubric(valid[-1].text, self.path)
            rubric = rubric.model_copy(update={"safety": newest.safety, "min_agreement": newest.min_agreement})
        return as_yaml(rubric.model_dump(exclude_defaults=True))

    def _version(self, text: str) -> str:
        """Empty for a text that is no valid rubric."""
        try:
            return self._scorer(parse_rubric(text, self.path)).id.version
        except EvaldeskError:
            return ""

    def _scorer(self, rubric: Rubric) -> Scorer:
        judge = self._judge()
        return rubric.scorer(self.name, judge_identity(judge, self.folder) if judge else None)

    def _judge(self) -> JudgeSpec | None:
        path = self.folder / SUITE_FILE
        written = parse_yaml(read_text(path), path) or {}

        def read(key: str) -> JudgeSpec | None:
            return JudgeSpec.read(written[key], lambda _: f"{path}, {key}") if written.get(key) else None

        return judge_in_force(read("judge"), read("simulator"))


def built_in_rubrics() -> dict[str, Rubric]:
    return {name: parse_rubric(built_in_text(name), name) for name in built_in_names()}


def read_draft_file(path: Path) -> str:
    text = read_text(path)
    parse_rubric(text, path)  # so that an error names this file
    return text


def has_draft(project: Project, suite: str, name: str) -> bool:
    return (_drafts(project, suite) / f"{name}.yaml").exists()


def _drafts(project: Project, suite: str) -> Path:
    ledger = project.ledger.path
    return ledger.with_name(f"{ledger.name}-drafts") / digest(suite, 8)


def text_diff(before: str, after: str, names: tuple[str, str] = ("before", "after")) -> list[str]:
    return list(unified_diff(before.splitlines(), after.splitlines(), *names, lineterm=""))
