-- +goose Up

-- History, search and export.

ALTER TABLE belfry_entries ADD COLUMN seen_at INTEGER;
ALTER TABLE belfry_entries ADD COLUMN read_at INTEGER;
ALTER TABLE belfry_entries ADD COLUMN removed_at INTEGER;
ALTER TABLE belfry_events ADD COLUMN former_type TEXT;

-- The expression is the start of a name, <app>:<length of tenant>:<tenant>, whose length counts bytes.
CREATE INDEX belfry_events_newest ON belfry_events (
    substr(CAST(name AS BLOB), 1, instr(name, ':') + instr(substr(name, instr(name, ':') + 1), ':') + CAST(substr(name, instr(name, ':') + 1) AS INTEGER)),
    created_at);
CREATE INDEX belfry_events_unsettled ON belfry_events (
    substr(CAST(name AS BLOB), 1, instr(name, ':') + instr(substr(name, instr(name, ':') + 1), ':') + CAST(substr(name, instr(name, ':') + 1) AS INTEGER)),
    status, created_at) WHERE status <> 'stored';

-- Lists and counts of dead letters need not pass over those that were replayed.
CREATE INDEX belfry_dead_letters_open ON belfry_dead_letters ('' || app, id + 0) WHERE replayed_at = 0;
CREATE INDEX belfry_dead_letters_tenant_open ON belfry_dead_letters ('' || tenant, id + 0) WHERE replayed_at + 0 = 0;

-- An export searches the text of these alone.
CREATE INDEX belfry_dead_letters_inexact ON belfry_dead_letters (app || '', id + 0)
    WHERE exact + 0 = 0 AND coalesce(length(job), 0) = 0;

-- An export reads these in pages, so they get an order.
DROP INDEX belfry_events_actor;
CREATE INDEX belfry_events_actor ON belfry_events (actor, id + 0) WHERE actor IS NOT NULL;
DROP INDEX belfry_recipients_name;
CREATE INDEX belfry_recipients_name ON belfry_recipients (name || '', event + 0);
DROP INDEX belfry_members_name;
CREATE INDEX belfry_members_name ON belfry_members (name || '', topic || '');
