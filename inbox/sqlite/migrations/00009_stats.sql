-- +goose Up

-- Replicas' reports, and each app's waiting events.

CREATE TABLE belfry_stats (
    saved_at INTEGER NOT NULL,
    app      TEXT NOT NULL,
    replica  TEXT NOT NULL,
    report   BLOB,
    PRIMARY KEY (app, replica)
) STRICT;

CREATE INDEX belfry_events_waiting ON belfry_events ('' || status, name || '')
    WHERE '' || status = 'scheduled' OR '' || status = 'queued';
