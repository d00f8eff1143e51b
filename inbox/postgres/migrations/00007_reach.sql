-- +goose NO TRANSACTION
-- +goose Up

-- Steps, digests and the outcomes of attempts. Older replicas keep writing
-- meanwhile, so each statement commits alone and is safe to repeat.

-- Everyone queues behind a statement that waits for a whole table, as these would during a dump.
-- +goose StatementBegin
DO $$
DECLARE change text;
BEGIN
    FOREACH change IN ARRAY ARRAY['belfry_entries ADD IF NOT EXISTS reach bytea', 'belfry_plans ADD IF NOT EXISTS steps bytea']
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

-- An interrupted build leaves an invalid index. A DROP by name could reach another schema's.
-- +goose StatementBegin
DO $$
DECLARE invalid regclass;
BEGIN
    FOR invalid IN SELECT indexrelid FROM pg_index WHERE NOT indisvalid AND indexrelid::regclass::text ~ '_inbox$'
        AND indrelid = 'belfry_tasks'::regclass
    LOOP
        EXECUTE 'DROP INDEX ' || invalid;
    END LOOP;
END $$;
-- +goose StatementEnd
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_tasks_inbox ON belfry_tasks (inbox) WHERE seq + 0 < 0;
