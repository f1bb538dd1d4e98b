"""Two imported runs to compare."""

from evaldesk.importers.verdicts import VerdictField
from evaldesk.workflows.baselines.approve import approve, plan_approval
from support.imports import import_file, write_rows

COLUMNS = {"right": "check", "kind": "judge", "brief": "judge"}


def row(id, output="fine", **fields):
    """`right` is a check's verdict, and `kind` and `brief` are the judge's."""
    return {"id": id, "input": f"question {id}", "output": output, **(fields or {"right": True})}


def imported(project, name, rows):
    columns = [VerdictField(kind, field, field) for field, kind in COLUMNS.items() if field in rows[0]]
    return import_file(project, write_rows(project.root / f"{name}.jsonl", rows), "shop", name, *columns)


def compared(project, before, after, approved=True):
    """The runs `old`, approved, and `new`."""
    old = imported(project, "old", before)
    if approved:
        approve(project, plan_approval(project, old), "a good run")
    return old, imported(project, "new", after)


def regressed(project, cases=5, steady=1, by="right"):
    """Cases c0, c1, ... of which the first so many now fail."""
    ids = [f"c{n}" for n in range(cases + steady)]
    after = [row(id, f"new {id}", **{by: n >= cases}) for n, id in enumerate(ids)]
    return compared(project, [row(id, f"old {id}", **{by: True}) for id in ids], after)
