-- name: lock_event
SELECT id, status, created_at, due_at, recipients, sweep, swept_to, sweep_at,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events WHERE name = $1::text FOR UPDATE;

-- name: lock_free_events
SELECT id, status, created_at, due_at, recipients, sweep, swept_to, sweep_at,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events WHERE id = ANY($1::bigint[]) FOR UPDATE SKIP LOCKED;

-- name: tenants_with_revisions
SELECT DISTINCT tenant FROM (SELECT tenant FROM belfry_events WHERE sweep_at > 0 AND sweep_at <= $1::bigint LIMIT 1000000) due;

-- name: claim_revisions
SELECT id, status, created_at, due_at, recipients, sweep, swept_to, sweep_at,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events WHERE tenant = $1::bytea AND sweep_at + 0 > 0 AND sweep_at + 0 <= $2::bigint
ORDER BY sweep_at + 0 LIMIT $3::bigint FOR UPDATE SKIP LOCKED;

-- name: remember_retraction
INSERT INTO belfry_events (name, status, first_status, created_at, due_at, type,
    occurred_at, expires_at, schema_version, sweep_at, recipients, size)
VALUES ($1::text, 'retracted', 'retracted', $2::bigint, $2::bigint, '', 0, 0, 0, 0, 0, 0)
ON CONFLICT (name) DO NOTHING;

-- name: retract_event
UPDATE belfry_events SET status = 'retracted', due_at = $2::bigint WHERE id = $1::bigint;

-- name: edit_event
UPDATE belfry_events SET title = $2::bytea, body = $3::bytea, url = $4::bytea, data = $5::bytea, size = $6::bigint,
    extras = $7::bytea, actor = $8::bytea
WHERE id = $1::bigint;

-- name: move_event
UPDATE belfry_events SET due_at = $2::bigint WHERE id = $1::bigint;

-- name: move_plan
UPDATE belfry_plans SET due_at = $2::bigint WHERE event = $1::bigint;

-- name: event_items
SELECT inbox, seq FROM belfry_entries WHERE event = $1::bigint AND inbox + 0 > $2::bigint ORDER BY inbox + 0 LIMIT $3::bigint;

-- name: save_revisions
UPDATE belfry_events SET sweep = r.sweep, swept_to = r.swept_to, sweep_at = r.sweep_at, tenant = r.tenant
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bytea[]) AS r (id, sweep, swept_to, sweep_at, tenant)
WHERE belfry_events.id = ANY(ARRAY[r.id]);

-- name: wipe_removed
UPDATE belfry_events
SET type = '', title = NULL, body = NULL, url = NULL, category = NULL, key = NULL, data = NULL, extras = NULL, actor = NULL,
    size = 0, sweep = 0, sweep_at = 0, former_type = coalesce(nullif(type, ''), former_type)
WHERE id = ANY($1::bigint[])
    AND (SELECT 1 FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = belfry_events.id AND t.seq > 0 LIMIT 1) IS NULL;

-- name: park_removals
-- What wipe_removed has left waits for its revisits alone.
UPDATE belfry_events SET sweep = 2, swept_to = 9223372036854775807, sweep_at = 0 WHERE id = ANY($1::bigint[]) AND type <> '';

-- name: lock_revisits
SELECT id, tenant, due_at, event, inbox, seq, detail, items, done, attempts, lease
FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = $1::bigint AND t.seq > 0 LIMIT $2::bigint FOR UPDATE;

-- name: existing_events
SELECT id FROM belfry_events WHERE id = ANY($1::bigint[]);

-- name: any_revisit
SELECT t.id FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = $1::bigint AND t.seq > 0 LIMIT 1;
