-- +goose NO TRANSACTION
-- +goose Up

-- Everyone queues behind a statement that waits for a whole table, as this would during a dump.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            ALTER TABLE belfry_dead_letters ADD IF NOT EXISTS envelope bytea, ADD IF NOT EXISTS exact bigint NOT NULL DEFAULT 0;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
