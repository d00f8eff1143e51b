-- +goose Up

-- The tables of the Postgres store. docs/storage.md describes each.

CREATE TABLE belfry_heads (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    seq       INTEGER NOT NULL DEFAULT 0,
    tag       INTEGER NOT NULL,
    floor_seq INTEGER NOT NULL DEFAULT 0,
    floor_tag INTEGER NOT NULL,
    items     INTEGER NOT NULL DEFAULT 0,
    unread    INTEGER NOT NULL DEFAULT 0,
    unseen    INTEGER NOT NULL DEFAULT 0,
    acked     INTEGER NOT NULL DEFAULT 0,
    oldest    INTEGER NOT NULL DEFAULT 0,
    name      TEXT NOT NULL UNIQUE
) STRICT;
CREATE INDEX belfry_heads_oldest ON belfry_heads (oldest) WHERE oldest > 0;

CREATE TABLE belfry_events (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at     INTEGER NOT NULL,
    due_at         INTEGER NOT NULL,
    occurred_at    INTEGER NOT NULL,
    expires_at     INTEGER NOT NULL,
    schema_version INTEGER NOT NULL,
    sweep_at       INTEGER NOT NULL,
    swept_to       INTEGER NOT NULL DEFAULT 0,
    recipients     INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    sweep          INTEGER NOT NULL DEFAULT 0,
    name           TEXT NOT NULL UNIQUE,
    status         TEXT NOT NULL,
    first_status   TEXT NOT NULL,
    fingerprint    BLOB,
    type           TEXT NOT NULL,
    title          BLOB,
    body           BLOB,
    url            BLOB,
    category       BLOB,
    key            BLOB,
    data           BLOB
) STRICT;
CREATE INDEX belfry_events_sweep ON belfry_events (sweep_at) WHERE sweep_at > 0;
CREATE INDEX belfry_events_scheduled ON belfry_events (due_at, created_at) WHERE status = 'scheduled';

CREATE TABLE belfry_entries (
    inbox    INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    tag      INTEGER NOT NULL,
    event    INTEGER,
    target   INTEGER NOT NULL DEFAULT 0,
    kind     INTEGER NOT NULL,
    shelf    INTEGER NOT NULL,
    marks    INTEGER NOT NULL DEFAULT 0,
    category BLOB,
    action   TEXT,
    targets  BLOB,
    PRIMARY KEY (inbox, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX belfry_entries_shelf ON belfry_entries (inbox * 4 + shelf, seq) WHERE shelf > 0;
CREATE INDEX belfry_entries_event ON belfry_entries (event, inbox + 0) WHERE event IS NOT NULL;

CREATE TABLE belfry_categories (
    inbox    INTEGER NOT NULL,
    digest   BLOB NOT NULL,
    unread   INTEGER NOT NULL,
    unseen   INTEGER NOT NULL,
    category BLOB,
    PRIMARY KEY (inbox, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE belfry_revocations (
    digest     BLOB PRIMARY KEY,
    revoked_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE belfry_commits (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at   INTEGER NOT NULL,
    leased_until INTEGER NOT NULL DEFAULT 0,
    owner        TEXT NOT NULL DEFAULT '',
    hints        BLOB NOT NULL
) STRICT;
