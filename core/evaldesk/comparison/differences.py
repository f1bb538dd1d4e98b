"""What changed between two runs, besides their results."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from evaldesk.files.hashes import text_hash
from evaldesk.records.runs import Provenance, Run, local_title
from evaldesk.records.scorecards import CaseResult
from evaldesk.records.scorers import ScorerId, renamings
from evaldesk.records.text import counted, listed


class Difference(NamedTuple):
    kind: str
    """target, file, local, model, judge, rubric, cases, commit or package."""
    name: str
    before: str | None
    """For a target's setting or file, the hash of its text; for a rubric, its version."""
    after: str | None

    @property
    def title(self) -> str:
        if self.kind == "model" and self.after:
            return f"the model, to {self.after}"
        return f"{self.kind} {self.name}" if self.kind in ("rubric", "package") else self.name

    @property
    def in_target(self) -> bool:
        return self.kind in ("target", "file", "local", "model")


def differences(before: Provenance, after: Provenance) -> list[Difference]:
    old, new = _facts(before), _facts(after)
    if not after.models:  # none answered, which shows nothing of which would have
        del old["model", "answering model"]
    found = [Difference(*key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]
    # Only a run of this ledger has these, and their hashes must not leave it.
    changed = (name for name, key in after.local_of_target.items() if before.local.get(name, key) != key)
    local = (name for name in changed if not PurePath(name).is_absolute())
    return [Difference("local", local_title(name), "as it was", "changed") for name in local] + found


def target_differences(before: Provenance, after: Provenance) -> list[str]:
    return [each.name for each in differences(before, after) if each.in_target]


def is_same_target(earlier: Run, run: Run) -> bool:
    """Another release may have fingerprinted less of it, and a run of some cases may have read only some files."""
    was, now = earlier.provenance, run.provenance
    is_comparable = not run.is_imported and was.packages.get("evaldesk") == now.packages.get("evaldesk")
    changes = (each for each in differences(was, now) if each.in_target)
    return is_comparable and all(each.kind == "file" and not each.before and earlier.is_partial for each in changes)


def is_unwatched(run: Run) -> bool:
    """Nothing shows whether its target has changed: it was imported, or is of a service without `sources`."""
    target = run.provenance.target
    is_service = "http" in target or target.get("kind") == text_hash("http")
    return run.is_imported or (is_service and not run.provenance.has_sources)


def may_score_otherwise(before: Provenance, run: Run) -> bool:
    """The target may have changed, or a file or variable behind a Python check or judge has."""
    after = run.provenance
    helpers, of_scorers = before.scoring_files | before.local, after.local.keys() - after.local_of_target.keys()
    now = after.scoring_files | {name: after.local[name] for name in of_scorers}
    is_rescored = any(helpers.get(name, text) != text for name, text in now.items())
    return is_rescored or is_unwatched(run) or bool(target_differences(before, after))


def suite_changes(approved: Mapping[str, CaseResult], candidate: Mapping[str, CaseResult]) -> list[str]:
    """A phrase for each way in which the cases differ from those approved."""
    found: dict[str, list[str]] = defaultdict(list)
    for id in sorted(approved.keys() - candidate.keys()):
        found["removed"].append(id)
    for id, after in candidate.items():
        if (before := approved.get(id)) is None:
            found["added"].append(id)
            continue
        if before.fingerprint != after.fingerprint:
            found["edited"].append(id)
        if before.group != after.group:
            found["moved to another group"].append(id)
        if before.critical != after.critical:
            found["made critical" if after.critical else "no longer critical"].append(id)
        if before.scorers != after.scorers:
            for phrase in _scorer_changes(before.scorers, after.scorers):
                found[phrase].append(id)
    return [f"{counted(len(ids), 'case')} {what} ({listed(ids, 3)})" for what, ids in found.items()]


def _scorer_changes(before: frozenset[ScorerId], after: frozenset[ScorerId]) -> list[str]:
    renamed = renamings(before, after)
    old, new = before - after - renamed.keys(), after - before - {*renamed.values()}
    gone, come = ({_describe(scorer) for scorer in side} for side in (old, new))
    verbs = {"changed": gone & come, "removed": gone - come, "added": come - gone}
    phrases = [f"with {scorer} {verb}" for verb, scorers in verbs.items() for scorer in sorted(scorers)]
    return phrases + [f"with {_describe(id)} renamed to {renamed[id].name}" for id in sorted(renamed)]


def _describe(scorer: ScorerId) -> str:
    return f"the {'rubric' if scorer.is_rubric else 'check'} {scorer.name}"


def _facts(provenance: Provenance) -> dict[tuple[str, str], str | None]:
    return {
        **{("target", name): value for name, value in provenance.target.items()},
        **{("file", name): value for name, value in provenance.files.items()},
        ("model", "answering model"): ", ".join(provenance.models) or None,
        ("judge", "judge"): provenance.judge,
        **{("rubric", name): value for name, value in provenance.rubrics.items()},
        ("cases", "cases or scorers"): provenance.corpus,
        ("commit", "commit"): provenance.git_commit,
        **{("package", name): value for name, value in provenance.packages.items()},
    }
