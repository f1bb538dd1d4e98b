"""Which scorers an import puts in force, and which fields feed them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evaldesk.checks.built_in import is_built_in
from evaldesk.files.fields import has_field, reach, require_field
from evaldesk.files.tables import Table
from evaldesk.importers.verdicts import Given, VerdictField, read_column
from evaldesk.ledger.connection import Ledger
from evaldesk.ledger.runs import get_scorers, list_runs
from evaldesk.records.errors import EvaldeskError
from evaldesk.records.scorers import EXTERNAL, Scorer, ScorerId
from evaldesk.records.text import suggestion
from evaldesk.suite.rubrics import Rubric, rubric_path
from evaldesk.suite.suite import Suite

UNSCORED = Scorer(ScorerId("rubric", "quality", EXTERNAL), "quality", {"external": "quality"})


@dataclass(slots=True)
class Fed:
    """A scorer, and its verdict on each row."""

    scorer: Scorer
    given: list[Given]


class Scoring:
    def __init__(
        self,
        ledger: Ledger,
        suite: Suite,
        table: Table,
        columns: Sequence[VerdictField],
        bars: Mapping[str, float],
        unscored: bool,
    ) -> None:
        """`unscored` rows are known to hold no verdicts, so the lack of one is an error and no mistake."""
        self._ledger, self._suite, self._table, self._bars = ledger, suite, table, bars
        self.fed: dict[ScorerId, Fed] = {}
        self.stand_ins: dict[ScorerId, ScorerId] = {}
        """The imported scorer in force in place of each of the suite's."""
        self.undeclared: list[ScorerId] = []
        """Scorers in force that the suite does not have."""
        self._sparse: dict[ScorerId, str] = {}
        """Those that only some cases have, each with its field."""
        self.second_opinions: list[ScorerId] = []
        self.labels: list[tuple[VerdictField, list[Given]]] = []

        # A suite that has a scorer of that name, as one translated from the same tool does, has no need of a second.
        own = {id.name for id in suite.scorers}
        columns = [column for column in columns if not (column.is_sparse and column.name in own)]
        columns = [*columns, *([] if unscored else self._declared_columns(columns))]
        known = {column.name for column in columns}
        if (name := min(bars.keys() - known, default=None)) is not None:
            raise EvaldeskError(f'--pass-at {name}: no verdicts are imported for "{name}". {suggestion(name, known)}')
        for column in sorted(columns, key=lambda column: column.role == "label"):
            require_field(table, column.field, str(column))
            (self._add_labels if column.role == "label" else self._add_scorer)(column)
        if not suite.scorers and not self.fed:
            # With no scorer at all, every sample would count as a pass.
            self.fed[UNSCORED.id] = Fed(UNSCORED, [Given("error", None, "No verdict was imported.")] * len(table.rows))
            self.undeclared.append(UNSCORED.id)

    def in_force(self, declared: frozenset[ScorerId]) -> frozenset[ScorerId]:
        return frozenset(self.stand_ins.get(id, id) for id in declared).union(self.undeclared)

    def only_of(self, places: Sequence[int]) -> set[ScorerId]:
        """The scorers that these rows of one case have beyond the suite's."""
        rows = [self._table.rows[place] for place in places]
        return {id for id, path in self._sparse.items() if any(reach(row, path) is not None for row in rows)}

    def _declared_columns(self, named: Sequence[VerdictField]) -> list[VerdictField]:
        """The suite's external scorers that no option names, each with the field that the suite gives it."""
        columns = []
        for id, scorer in self._suite.scorers.items():
            if path := scorer.definition.get("external"):
                column = VerdictField("judge" if id.is_rubric else "check", id.name, path)
                roles = {each.role for each in named if each.name == column.name}
                if column.role in roles:
                    continue
                if has_field(self._table, path):
                    columns.append(replace(column, variant=self._last_version(column)))
                elif "label" not in roles:
                    option = f"--{column.role} {column.name}=FIELD"
                    require_field(self._table, path, f'The suite needs verdicts for "{column.name}" ({option})')
        return columns

    def _last_version(self, column: VerdictField) -> str:
        """The version under which this field was last imported, so that the two runs can be compared."""
        for run in list_runs(self._ledger, self._suite.name) if column.role == "judge" else ():
            id = ScorerId("rubric", column.name, run.provenance.rubrics.get(column.name, ""))
            if (saved := self._saved(id)) and saved.definition.get("external") == column.field:
                return id.version
        return ""

    def _add_scorer(self, column: VerdictField) -> None:
        judged = column.role == "judge"
        if judged:
            rubric_path(self._suite.folder, column.name)
        id = ScorerId("rubric" if judged else "check", column.name, column.variant or EXTERNAL)
        if id in self.fed:
            advice = f" Give each its own version, as in {column.name}@v2." if judged else ""
            raise EvaldeskError(f'{column}: "{column.name}" is named twice.{advice}')
        saved = self._saved(id)
        bar = self._bar(column, saved)
        if saved and saved.definition.get("pass_at") not in (None, bar.pass_at):
            other = f"version, as in --judge {column.name}@v2={column.field}" if judged else "name"
            raise EvaldeskError(
                f'Earlier runs passed "{column.name}" at {saved.definition["pass_at"]:g}. '
                f"With another bar they cannot be compared, so give it another {other}."
            )
        rivals = [each for each in self.fed if (each.is_rubric, each.name) == (judged, column.name)]
        self.fed[id] = Fed(Scorer(id, column.name, bar.definition()), read_column(self._table, column, bar))
        if rivals:
            self.second_opinions.append(id)
        elif column.is_sparse:
            self._sparse[id] = column.field
        elif replaced := self._namesakes(column):
            self.stand_ins |= dict.fromkeys(replaced, id)
        else:
            self.undeclared.append(id)

    def _add_labels(self, column: VerdictField) -> None:
        known = {id.name for id in [*self._suite.rubrics, *self.fed] if id.is_rubric}
        if column.name not in known:
            raise EvaldeskError(f'{column}: the suite has no rubric "{column.name}". {suggestion(column.name, known)}')
        column = replace(column, variant=column.variant or column.field)
        if any((other.name, other.variant) == (column.name, column.variant) for other, _ in self.labels):
            raise EvaldeskError(f"{column}: that reviewer is named twice. Give each field a reviewer of its own.")
        self.labels.append((column, read_column(self._table, column, self._bar(column))))

    def _namesakes(self, column: VerdictField) -> list[ScorerId]:
        """The suite's scorers that this field speaks for. A built-in check is always run instead."""
        if column.role != "check":
            return [id for id in self._suite.rubrics if id.name == column.name]
        return [id for id, check in self._suite.checks.items() if id.name == column.name and not is_built_in(check)]

    def _bar(self, column: VerdictField, saved: Scorer | None = None) -> Rubric:
        declared = [self._suite.rubrics[id] for id in self._namesakes(column) if id.is_rubric]
        settings = declared[0].written() if declared else {}
        earlier = saved.definition.get("pass_at") if saved else None
        pass_at = self._bars.get(column.name, settings.get("pass_at", earlier))
        return Rubric.read(settings | {"external": column.field, "pass_at": pass_at}, lambda _: str(column))

    def _saved(self, id: ScorerId) -> Scorer | None:
        return get_scorers(self._ledger, self._suite.name, [id]).get(id)
