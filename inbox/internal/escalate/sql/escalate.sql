-- name: escalated_items
-- An ack that waits for its inbox counts. A group's item is the one that holds its key now.
SELECT r.number, r.place, coalesce(h.name, ''), greatest(coalesce(h.acked, 0), coalesce(
        (SELECT max(t.seq) FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = 0 AND t.inbox = h.id), 0)),
    coalesce((SELECT v.status <> 'retracted' AND (v.expires_at <= 0 OR v.expires_at > $6::bigint) FROM belfry_events v WHERE v.id = e.event), false),
    r.inbox, coalesce(e.seq, 0), coalesce(e.tag, 0), coalesce(e.event, 0), coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category, e.details
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bytea[]) AS r (number, place, inbox, seq, digest)
LEFT JOIN belfry_heads h ON h.id = ANY(ARRAY[r.inbox])
LEFT JOIN belfry_keys k ON k.inbox = ANY(ARRAY[CASE WHEN r.digest IS NOT NULL THEN h.id END]) AND k.digest = CASE WHEN h.id > 0 THEN r.digest END
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[CASE WHEN coalesce(k.seq, r.seq) > 0 THEN h.id END])
    AND e.seq = CASE WHEN h.id > 0 THEN coalesce(k.seq, r.seq) END;

-- name: payloads
SELECT id, name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events WHERE id = ANY($1::bigint[]);

-- name: event_names
SELECT id, name FROM belfry_events WHERE id = ANY($1::bigint[]);

-- name: open_digests
-- These are the tasks with a digest's flag.
SELECT inbox, seq, queue, due_at, lease FROM belfry_tasks WHERE seq + 0 < 0 AND inbox = ANY($1::bigint[]) AND seq < -1;

-- name: rewrite_tasks
-- Another replica may have taken a message over, under another lease.
UPDATE belfry_tasks SET lease = 0, queue = r.queue, due_at = r.due_at, seq = r.seq, attempts = r.attempts, detail = r.detail
FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bytea[])
    AS r (id, lease, queue, due_at, seq, attempts, detail)
WHERE belfry_tasks.id = ANY(ARRAY[r.id]) AND belfry_tasks.lease = r.lease;

-- name: renew_leases
UPDATE belfry_tasks SET due_at = $3::bigint FROM unnest($1::bigint[], $2::bigint[]) AS r (id, lease)
WHERE belfry_tasks.id = ANY(ARRAY[r.id]) AND belfry_tasks.lease = r.lease;

-- name: count_tasks
SELECT count(*) FROM (SELECT 1 FROM belfry_tasks WHERE queue || '' = $1::text LIMIT $2::bigint) waiting;

-- name: await_event
SELECT id FROM belfry_events WHERE id = $1::bigint FOR UPDATE;

-- name: lock_attempts
SELECT r.inbox, r.seq, (SELECT 1 FROM belfry_entries e WHERE e.inbox = r.inbox AND e.seq = r.seq FOR UPDATE SKIP LOCKED) IS NOT NULL
FROM unnest($1::bigint[], $2::bigint[]) AS r (inbox, seq);

-- name: attempts
SELECT r.inbox, r.seq, e.seq IS NOT NULL, e.reach
FROM unnest($1::bigint[], $2::bigint[]) AS r (inbox, seq)
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[r.inbox]) AND e.seq = r.seq;

-- name: save_attempts
UPDATE belfry_entries SET reach = r.reach FROM unnest($1::bigint[], $2::bigint[], $3::bytea[]) AS r (inbox, seq, reach)
WHERE belfry_entries.inbox = ANY(ARRAY[r.inbox]) AND belfry_entries.seq = r.seq;
