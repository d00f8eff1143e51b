-- name: insert_events
INSERT INTO belfry_events (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
    schema_version, occurred_at, expires_at, sweep_at, status, first_status, due_at, created_at)
SELECT r.name, r.fingerprint, r.recipients, r.size, r.type, r.title, r.body, r.url, r.category, r.key, r.data,
    r.schema_version, r.occurred_at, r.expires_at, greatest(r.expires_at, 0), r.status, r.status, r.due_at, r.created_at
FROM unnest($1::text[], $2::bytea[], $3::bigint[], $4::bigint[], $5::text[], $6::bytea[], $7::bytea[], $8::bytea[],
    $9::bytea[], $10::bytea[], $11::bytea[], $12::bigint[], $13::bigint[], $14::bigint[], $15::text[], $16::bigint[],
    $17::bigint[])
    AS r (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
        schema_version, occurred_at, expires_at, status, due_at, created_at)
WHERE true
ON CONFLICT (name) DO NOTHING
RETURNING name, id;

-- name: first_answers
SELECT name, fingerprint, status, first_status, recipients FROM belfry_events WHERE name = ANY($1::text[]);

-- name: lock_event
SELECT id, status, created_at, due_at, sweep, swept_to,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at
FROM belfry_events WHERE name = $1::text FOR UPDATE;

-- name: lock_event_by_id
SELECT id, status, created_at, due_at, sweep, swept_to,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at
FROM belfry_events WHERE id = $1::bigint FOR UPDATE;

-- name: lock_events_to_sweep
SELECT id, status, created_at, due_at, sweep, swept_to,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at
FROM belfry_events WHERE sweep_at > 0 AND sweep_at <= $1::bigint ORDER BY sweep_at LIMIT $2::bigint FOR UPDATE SKIP LOCKED;

-- name: lock_due_schedules
SELECT id, status, created_at, due_at, sweep, swept_to,
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at
FROM belfry_events WHERE status = 'scheduled' AND due_at <= $1::bigint ORDER BY due_at, created_at LIMIT $2::bigint FOR UPDATE SKIP LOCKED;

-- name: remember_retraction
INSERT INTO belfry_events (name, status, first_status, created_at, due_at, type,
    occurred_at, expires_at, schema_version, sweep_at, recipients, size)
VALUES ($1::text, 'retracted', 'retracted', $2::bigint, $2::bigint, '', 0, 0, 0, 0, 0, 0)
ON CONFLICT (name) DO NOTHING;

-- name: retract_event
UPDATE belfry_events SET status = 'retracted', due_at = $2::bigint WHERE id = $1::bigint;

-- name: edit_event
UPDATE belfry_events SET title = $2::bytea, body = $3::bytea, url = $4::bytea, data = $5::bytea, size = $6::bigint
WHERE id = $1::bigint;

-- name: save_sweeps
UPDATE belfry_events SET sweep = r.sweep, swept_to = r.swept_to, sweep_at = r.sweep_at
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) AS r (id, sweep, swept_to, sweep_at)
WHERE belfry_events.id = ANY(ARRAY[r.id]);

-- name: wipe_events
UPDATE belfry_events
SET type = '', title = NULL, body = NULL, url = NULL, category = NULL, key = NULL, data = NULL,
    size = 0, sweep = 0, sweep_at = 0
WHERE id = ANY($1::bigint[]);

-- name: delete_events
DELETE FROM belfry_events WHERE id = ANY($1::bigint[]);

-- name: event_items
SELECT inbox, seq FROM belfry_entries WHERE event = $1::bigint AND inbox + 0 > $2::bigint ORDER BY inbox + 0 LIMIT $3::bigint;

-- name: event_status
SELECT id, status, recipients FROM belfry_events WHERE name = $1::text;

-- name: receipts
SELECT count(*) FILTER (WHERE CASE WHEN e.marks & 1 <> 0 THEN true WHEN e.shelf = 0 THEN false
        ELSE e.seq <= (SELECT h.acked FROM belfry_heads h WHERE h.id = e.inbox) END),
    count(*) FILTER (WHERE e.marks & 2 <> 0), count(*) FILTER (WHERE e.marks & 4 <> 0)
FROM belfry_entries e WHERE e.event = $1::bigint;
