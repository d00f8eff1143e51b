-- +goose Up

-- Keys, topics, schedules, dead letters and erasure. An index on an expression
-- such as id + 0 is the only one that a query by that expression can use.

CREATE TABLE belfry_keys (
    inbox      INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    digest     BLOB NOT NULL,
    PRIMARY KEY (inbox, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE belfry_members (
    topic TEXT NOT NULL,
    name  TEXT NOT NULL,
    PRIMARY KEY (topic, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX belfry_members_name ON belfry_members ((name || ''));

CREATE TABLE belfry_plans (
    event           INTEGER PRIMARY KEY,
    due_at          INTEGER NOT NULL,
    escalate_after  INTEGER NOT NULL,
    escalate_unless TEXT NOT NULL,
    traceparent     TEXT NOT NULL,
    audience        TEXT NOT NULL,
    topic           TEXT NOT NULL,
    reached         TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX belfry_plans_due ON belfry_plans (due_at);

CREATE TABLE belfry_recipients (
    event INTEGER NOT NULL,
    name  TEXT NOT NULL,
    PRIMARY KEY (event, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX belfry_recipients_name ON belfry_recipients ((name || ''));

CREATE TABLE belfry_dead_letters (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    failed_at   INTEGER NOT NULL,
    replayed_at INTEGER NOT NULL DEFAULT 0,
    attempts    INTEGER NOT NULL,
    event       INTEGER,
    app         TEXT NOT NULL,
    tenant      TEXT,
    digest      BLOB NOT NULL UNIQUE,
    source      BLOB,
    event_id    BLOB,
    reason      BLOB,
    message     BLOB,
    trace_id    BLOB,
    job         BLOB,
    payload     BLOB
) STRICT;
CREATE INDEX belfry_dead_letters_app ON belfry_dead_letters (app, (id + 0));
CREATE INDEX belfry_dead_letters_tenant ON belfry_dead_letters (tenant, (id + 0)) WHERE tenant IS NOT NULL;
CREATE INDEX belfry_dead_letters_event ON belfry_dead_letters (event) WHERE event IS NOT NULL;

CREATE TABLE belfry_dead_letter_users (
    letter INTEGER NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (digest, letter)
) STRICT, WITHOUT ROWID;
CREATE INDEX belfry_dead_letter_users_letter ON belfry_dead_letter_users ((letter + 0));

CREATE TABLE belfry_erasures (
    tenant  TEXT PRIMARY KEY,
    phase   INTEGER NOT NULL DEFAULT 0,
    reached TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE belfry_debris (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    inbox INTEGER NOT NULL,
    event INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    scope BLOB NOT NULL
) STRICT;
CREATE INDEX belfry_debris_scope ON belfry_debris (scope, (id + 0));
