-- +goose NO TRANSACTION
-- +goose Up

-- History, search and export. Older replicas keep writing meanwhile, so each
-- statement commits alone and is safe to repeat.

-- Everyone queues behind a statement that waits for a whole table, as these would during a dump.
-- +goose StatementBegin
DO $$
DECLARE change text;
BEGIN
    FOREACH change IN ARRAY ARRAY[
        'belfry_entries ADD IF NOT EXISTS seen_at bigint, ADD IF NOT EXISTS read_at bigint, ADD IF NOT EXISTS removed_at bigint',
        'belfry_events ADD IF NOT EXISTS former_type text']
    LOOP
        LOOP
            BEGIN
                SET LOCAL lock_timeout = '200ms';
                EXECUTE 'ALTER TABLE ' || change;
                EXIT;
            EXCEPTION WHEN lock_not_available THEN
                PERFORM pg_sleep(1);
            END;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd

-- The start of a name, <app>:<length of tenant>:<tenant>, whose length counts bytes.
-- An index on it also has the events that older replicas write.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION belfry_tenant_of(name text) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT substr(decode(replace(name, chr(92), repeat(chr(92), 2)), 'escape'), 1,
        strpos(name, ':') + octet_length(split_part(name, ':', 2)) + 1 + split_part(name, ':', 2)::integer)
$$;
-- +goose StatementEnd

-- An interrupted build leaves an invalid index. A DROP by name could reach another schema's.
-- +goose StatementBegin
DO $$
DECLARE invalid regclass;
BEGIN
    FOR invalid IN SELECT indexrelid FROM pg_index WHERE NOT indisvalid AND indexrelid::regclass::text ~ '_(newest|unsettled|open|inexact|ordered)$'
        AND indrelid IN ('belfry_events'::regclass, 'belfry_recipients'::regclass, 'belfry_members'::regclass, 'belfry_dead_letters'::regclass)
    LOOP
        LOOP
            BEGIN
                SET LOCAL lock_timeout = '200ms';
                EXECUTE 'DROP INDEX ' || invalid;
                EXIT;
            EXCEPTION WHEN lock_not_available THEN
                PERFORM pg_sleep(1);
            END;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_events_newest ON belfry_events (belfry_tenant_of(name), created_at, (id + 0));
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_events_unsettled
    ON belfry_events ((belfry_tenant_of(name) || ''::bytea), (status || ''), created_at, (id + 0)) WHERE status || '' <> 'stored';

-- Lists and counts of dead letters need not pass over those that were replayed. A count reads the index alone.
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_dead_letters_open ON belfry_dead_letters (('' || app), (id + 0)) INCLUDE (app) WHERE replayed_at = 0;
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_dead_letters_tenant_open ON belfry_dead_letters (('' || tenant), (id + 0)) WHERE replayed_at + 0 = 0;

-- An export searches the text of these alone.
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_dead_letters_inexact ON belfry_dead_letters ((app || ''), (id + 0))
    WHERE exact + 0 = 0 AND coalesce(length(job), 0) = 0;

-- An export reads these in pages, so each makes way for one with an order.
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_events_actor_ordered ON belfry_events (actor, (id + 0)) WHERE actor IS NOT NULL;
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_recipients_name_ordered ON belfry_recipients ((name || ''), (event + 0));
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_members_name_ordered ON belfry_members ((name || ''), (topic || ''));
-- +goose StatementBegin
DO $$
DECLARE replaced text;
BEGIN
    FOREACH replaced IN ARRAY ARRAY['belfry_events_actor', 'belfry_recipients_name', 'belfry_members_name']
    LOOP
        LOOP
            BEGIN
                SET LOCAL lock_timeout = '200ms';
                EXECUTE format('DROP INDEX %I.%s', current_schema(), replaced);
                EXECUTE format('ALTER INDEX %I.%2$s_ordered RENAME TO %2$s', current_schema(), replaced);
                EXIT;
            EXCEPTION WHEN lock_not_available THEN
                PERFORM pg_sleep(1);
            END;
        END LOOP;
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd
