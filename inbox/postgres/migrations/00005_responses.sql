-- +goose NO TRANSACTION
-- +goose Up

-- Actors, actions, groups, snoozes and preferences. Older replicas keep writing
-- meanwhile, so each statement commits alone and is safe to repeat.

CREATE TABLE IF NOT EXISTS belfry_preferences (
    inbox    bigint PRIMARY KEY,
    version  bigint NOT NULL,
    document bytea NOT NULL
);

-- An older replica wipes and erases only what it knows of. The triggers do the rest.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION belfry_wipe_extras() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.extras = NULL;
    NEW.actor = NULL;
    RETURN NEW;
END $$;
-- +goose StatementEnd
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION belfry_erase_preferences() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM belfry_preferences WHERE inbox = OLD.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- Everyone queues behind a statement that waits for a whole table, as these would during a dump.
-- +goose StatementBegin
DO $$
DECLARE change text;
BEGIN
    FOREACH change IN ARRAY ARRAY[
        'ALTER TABLE belfry_heads ADD IF NOT EXISTS mutes bytea',
        'ALTER TABLE belfry_events ADD IF NOT EXISTS extras bytea, ADD IF NOT EXISTS actor bytea',
        'ALTER TABLE belfry_entries ADD IF NOT EXISTS details bytea',
        'ALTER TABLE belfry_plans ADD IF NOT EXISTS left_out bytea',
        'CREATE TRIGGER belfry_wipe_extras BEFORE UPDATE OF type ON belfry_events
            FOR EACH ROW WHEN (NEW.type = '''' AND NEW.extras IS NOT NULL) EXECUTE FUNCTION belfry_wipe_extras()',
        'CREATE TRIGGER belfry_erase_preferences AFTER DELETE ON belfry_heads
            FOR EACH ROW WHEN (OLD.mutes IS NOT NULL) EXECUTE FUNCTION belfry_erase_preferences()']
    LOOP
        LOOP
            BEGIN
                SET LOCAL lock_timeout = '200ms';
                EXECUTE change;
                EXIT;
            EXCEPTION
                WHEN duplicate_object THEN EXIT;
                WHEN lock_not_available THEN PERFORM pg_sleep(1);
            END;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd

-- An interrupted build leaves an invalid index. A DROP by name could reach another schema's.
-- +goose StatementBegin
DO $$
DECLARE invalid regclass;
BEGIN
    FOR invalid IN SELECT indexrelid FROM pg_index WHERE NOT indisvalid AND indexrelid::regclass::text ~ '_(actor|snooze)$'
        AND indrelid IN ('belfry_events'::regclass, 'belfry_tasks'::regclass)
    LOOP
        EXECUTE 'DROP INDEX ' || invalid;
    END LOOP;
END $$;
-- +goose StatementEnd
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_events_actor ON belfry_events (actor) WHERE actor IS NOT NULL;
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_tasks_snooze ON belfry_tasks ((inbox + 0), seq) WHERE '' || queue = 'snooze';
