-- +goose Up

-- Steps, digests and the outcomes of attempts.

ALTER TABLE belfry_entries ADD COLUMN reach BLOB;
ALTER TABLE belfry_plans ADD COLUMN steps BLOB;
CREATE INDEX belfry_tasks_inbox ON belfry_tasks (inbox) WHERE seq + 0 < 0;
