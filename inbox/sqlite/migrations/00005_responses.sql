-- +goose Up

-- Actors, actions, groups, snoozes and preferences.

CREATE TABLE belfry_preferences (
    inbox    INTEGER PRIMARY KEY,
    version  INTEGER NOT NULL,
    document BLOB NOT NULL
) STRICT;

ALTER TABLE belfry_heads ADD COLUMN mutes BLOB;
ALTER TABLE belfry_events ADD COLUMN extras BLOB;
ALTER TABLE belfry_events ADD COLUMN actor BLOB;
ALTER TABLE belfry_entries ADD COLUMN details BLOB;
ALTER TABLE belfry_plans ADD COLUMN left_out BLOB;
CREATE INDEX belfry_events_actor ON belfry_events (actor) WHERE actor IS NOT NULL;
CREATE INDEX belfry_tasks_snooze ON belfry_tasks (inbox + 0, seq) WHERE '' || queue = 'snooze';
