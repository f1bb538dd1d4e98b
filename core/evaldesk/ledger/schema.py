"""The ledger's tables. A change is a new migration; a released one is never edited."""

import sqlite3

from sqlite_utils import Database, Migrations

migrations = Migrations("evaldesk")


@migrations()
def first_tables(db: Database) -> None:
    db.executescript("""
        create table suites (name text primary key, folder text not null);
        create table runs (
            id text primary key, suite text not null, name text not null, kind text not null, status text not null,
            started_at text not null, finished_at text, stop_reason text, only text, judged integer not null,
            baseline text, guards text not null, options text not null, provenance text not null,
            progress text not null, summary text not null, cancelled integer not null default 0
        );
        create index runs_by_suite on runs (suite, started_at);

        -- Texts that many runs share are kept once, under their hash.
        create table texts (hash text primary key, text text not null);
        create table inputs (fingerprint text primary key, input text not null, expected text, context text);
        create table scorers (
            suite text not null, id text not null, title text not null, definition text not null, at text not null,
            primary key (suite, id)
        );

        -- `scorers` are those in force. `marks` repeats the samples' marks, so that a comparison is one scan.
        create table cases (
            run text not null references runs on delete cascade, position integer not null, id text not null,
            "group" text not null, fingerprint text not null references inputs, critical integer not null,
            scorers text not null, marks text, repeats integer not null, tags text not null, trace_id text,
            primary key (run, position), unique (run, id)
        ) without rowid;

        -- `mark` is null until the sample is scored.
        create table samples (
            run text not null, case_id text not null, number integer not null, purpose text not null, mark text,
            evidence text not null, latency real, cost real, details text not null, output text not null,
            primary key (run, case_id, number),
            foreign key (run, case_id) references cases (run, id) on delete cascade
        );
        create index samples_by_evidence on samples (evidence, run, case_id);
        create table scores (
            run text not null, case_id text not null, sample integer not null, scorer text not null,
            verdict text not null, value real, reason text not null,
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

        -- People's records are only ever added to.
        create table labels (
            id text primary key, suite text not null, rubric text not null, evidence text not null, verdict text,
            score real, reviewer text not null, note text not null, rubric_version text not null,
            blind integer not null, drawn text not null, run text not null, case_id text not null,
            sample integer not null, at text not null
        );
        create index labels_by_suite on labels (suite, at);
        create index labels_by_evidence on labels (evidence, suite);
        create table decisions (
            id text primary key, suite text not null, run text not null references runs, case_id text not null,
            choice text, reviewer text not null, note text not null, at text not null
        );
        create index decisions_by_run on decisions (run, at);
        create table incidents (
            id text primary key, suite text not null, run text not null references runs, case_id text not null,
            sample integer not null, scorer text not null, evidence text not null, reason text not null,
            at text not null
        );
        create table resolutions (
            id text primary key, suite text not null, incident text not null references incidents,
            reviewer text not null, note text not null, at text not null
        );
        create table rubric_edits (
            id text primary key, suite text not null, rubric text not null, version text not null, text text not null,
            reviewer text not null, note text not null, at text not null
        );
        create table baselines (hash text primary key, text text not null);
        create table approvals (
            number integer primary key autoincrement, suite text not null, run text not null, reviewer text not null,
            reason text not null, at text not null, baseline text not null references baselines, parent text,
            previous text, hash text not null
        );
    """)


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False))
