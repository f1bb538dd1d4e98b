"""The ledger's tables. Once a format is released, a change to them is a new format with a migration."""

import re
import sqlite3

FORMAT = 2
"""Kept in SQLite's user_version."""

_TABLES = """
create table suites (name text primary key, folder text not null);
create table runs (
    id text primary key, suite text not null, name text not null, kind text not null, status text not null,
    started_at text not null, finished_at text, stop_reason text, only text, judged integer not null,
    baseline text, guards text not null, options text not null, provenance text not null,
    progress text not null, summary text not null, cancelled integer not null default 0,
    excerpt integer not null default 0, over_budget integer not null default 0, worktree text not null default ''
);
create index runs_by_suite on runs (suite, started_at);

-- A column of type `blob` below holds a short text itself, and a long one as its id here. `data` is zlib's format.
create table texts (id integer primary key, hash blob not null unique, size integer not null, data blob not null);
create table sources (hash text primary key, text blob not null);
create table inputs (fingerprint text primary key, input blob not null, expected blob, context blob, details blob);
create table scorers (
    suite text not null, id text not null, title text not null, definition text not null, at text not null,
    primary key (suite, id)
);

-- `scorers` are those in force. `scorecards` repeats the samples', so that a comparison is one scan.
create table cases (
    run text not null references runs on delete cascade, position integer not null, id text not null,
    "group" text not null, fingerprint text not null references inputs, critical integer not null,
    scorers text not null, scorecards text, repeats integer not null, tags text not null, trace_id text, fields blob,
    primary key (run, position), unique (run, id)
) without rowid;
-- `scorecard` is null until the sample is scored. `system` is the transcript's first message, if it is the system's.
create table samples (
    run text not null, case_id text not null, number integer not null, purpose text not null, scorecard text,
    output_hash text not null, latency real, cost real,
    output blob not null, system blob, transcript blob, context blob, state blob, details blob,
    primary key (run, case_id, number),
    foreign key (run, case_id) references cases (run, id) on delete cascade
);
create index samples_by_hash on samples (output_hash, run, case_id);
create table scores (
    run text not null, case_id text not null, sample integer not null, scorer text not null,
    verdict text not null, value real, reason text not null, turn integer,
    primary key (run, case_id, sample, scorer),
    foreign key (run, case_id, sample) references samples on delete cascade
) without rowid;
create table judge_cache (
    key text primary key, verdict text not null, value real, reason text not null, at text not null
);
-- Message Batches that are paid for and not yet used. `id` is null while one is being submitted.
create table batches (
    run text not null references runs on delete cascade, role text not null, at text not null,
    requests integer not null, id text, primary key (run, role, at)
);
create table blames (run text primary key references runs on delete cascade, report text not null);

-- People's records are only ever added to.
create table annotations (
    id text primary key, suite text not null, kind text not null, author text not null, by_model integer not null,
    output_hash text not null, turn integer, other_hash text,
    run text not null, case_id text not null, sample integer not null,
    rubric text not null, rubric_version text not null, verdict text, score real, preferred text, note text not null,
    blind integer not null, drawn text not null, retracts text, at text not null
);
create index annotations_by_suite on annotations (suite, at);
create index annotations_by_hash on annotations (output_hash, suite);
create view labels as select rowid, * from annotations where kind = 'verdict' and not by_model;
create table decisions (
    id text primary key, suite text not null, run text not null references runs, case_id text not null,
    choice text, reviewer text not null, note text not null, at text not null, outputs text not null default ''
);
create index decisions_by_run on decisions (run, at);
create table incidents (
    id text primary key, suite text not null, run text not null references runs, case_id text not null,
    sample integer not null, scorer text not null, output_hash text not null, reason text not null,
    at text not null
);
create table resolutions (
    id text primary key, suite text not null, incident text not null references incidents,
    reviewer text not null, note text not null, at text not null
);
create table rubric_edits (
    id text primary key, suite text not null, rubric text not null, version text not null, text text not null,
    reviewer text not null, note text not null, at text not null, draft integer not null default 0,
    by_model integer not null default 0
);
create table baselines (hash text primary key, text text not null);
create table approvals (
    number integer primary key autoincrement, suite text not null, run text not null, reviewer text not null,
    reason text not null, at text not null, baseline text not null references baselines, parent text,
    previous text, hash text not null
);
"""


def table_names() -> list[str]:
    """Each comes after those that it refers to."""
    return re.findall(r"create table (\w+)", _TABLES)


def create_tables(connection: sqlite3.Connection) -> None:
    # One statement at a time, since `executescript` would commit the transaction around this.
    for statement in _TABLES.split(";\n"):
        connection.execute(statement)
