-- name: lock_events_of_actor
SELECT id, status, created_at, due_at, recipients, sweep, swept_to, sweep_at,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events WHERE actor = $1::bytea AND created_at + 0 <= $2::bigint LIMIT $3::bigint FOR UPDATE SKIP LOCKED;

-- name: any_event_of_actor
SELECT id FROM belfry_events WHERE actor = $1::bytea AND created_at + 0 <= $2::bigint LIMIT 1;
