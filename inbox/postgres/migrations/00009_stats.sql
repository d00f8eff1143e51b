-- +goose NO TRANSACTION
-- +goose Up

-- Replicas' reports, and each app's waiting events. Older replicas keep writing
-- meanwhile, so each statement commits alone and is safe to repeat.

-- A save changes no indexed column here, so its updates stay on their page.
CREATE TABLE IF NOT EXISTS belfry_stats (
    saved_at bigint NOT NULL,
    app      text COLLATE "C" NOT NULL,
    replica  text COLLATE "C" NOT NULL,
    report   bytea,
    PRIMARY KEY (app, replica)
) WITH (fillfactor = 30, vacuum_truncate = false);

-- An interrupted build leaves an invalid index. A DROP by name could reach another schema's.
-- +goose StatementBegin
DO $$
DECLARE invalid regclass;
BEGIN
    FOR invalid IN SELECT indexrelid FROM pg_index WHERE NOT indisvalid AND indexrelid::regclass::text LIKE '%\_waiting'
        AND indrelid = 'belfry_events'::regclass
    LOOP
        EXECUTE 'DROP INDEX ' || invalid;
    END LOOP;
END $$;
-- +goose StatementEnd
CREATE INDEX CONCURRENTLY IF NOT EXISTS belfry_events_waiting ON belfry_events (('' || status), (name || '')) INCLUDE (status, name, due_at)
    WHERE '' || status = 'scheduled' OR '' || status = 'queued';
