-- name: tally_shelf
SELECT marks, category, min(event), count(*) FROM belfry_entries
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint
GROUP BY marks, category;

-- name: mark_shelf
-- The times are set as in save_items.
UPDATE belfry_entries SET shelf = $4::bigint, marks = $5::bigint | CASE WHEN seq <= $6::bigint THEN 1 ELSE 0 END,
    seen_at = CASE WHEN $5::bigint & 2 > marks & 2 THEN greatest(tag, $7::bigint) ELSE seen_at END,
    read_at = CASE WHEN $5::bigint & 4 > marks & 4 THEN greatest(tag, $7::bigint) WHEN $5::bigint & 4 > 0 THEN read_at END,
    removed_at = CASE WHEN $4::bigint = 0 THEN greatest(tag, $7::bigint) END
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint AND marks = $3::bigint;

-- name: shelf_to_debris
INSERT INTO belfry_debris (inbox, event, cause, scope)
SELECT 0, event, $3::bigint, $4::bytea FROM belfry_entries WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint;

-- name: new_acks
SELECT r.name, coalesce(h.id, 0), CASE WHEN r.seq > h.acked AND r.tag = coalesce(e.tag, h.floor_tag)
    AND (e.seq IS NOT NULL OR r.seq = h.floor_seq) THEN r.seq ELSE 0 END
FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS r (name, seq, tag)
LEFT JOIN belfry_heads h ON h.name = r.name
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[CASE WHEN r.seq IS NOT NULL THEN h.id END]) AND e.seq = CASE WHEN h.id > 0 THEN r.seq END;

-- name: save_acks
UPDATE belfry_heads SET acked = r.seq FROM unnest($1::bigint[], $2::bigint[]) AS r (id, seq)
WHERE belfry_heads.id = ANY(ARRAY(SELECT h.id FROM belfry_heads h WHERE h.id = r.id FOR UPDATE SKIP LOCKED)) AND belfry_heads.acked < r.seq;

-- name: park_acks
INSERT INTO belfry_tasks (queue, tenant, due_at, event, inbox, seq, attempts)
SELECT 'revisit', r.tenant, 0, 0, r.id, r.seq, 0 FROM unnest($1::bigint[], $2::bigint[], $3::bytea[]) AS r (id, seq, tenant)
WHERE (SELECT h.acked FROM belfry_heads h WHERE h.id = r.id) < r.seq;

-- name: event_status
SELECT id, status, recipients FROM belfry_events WHERE name = $1::text;

-- name: status_of_item
SELECT coalesce((SELECT p.status FROM belfry_events p WHERE p.id = e.event), '')
FROM belfry_entries e WHERE e.inbox = $1::bigint AND e.seq = $2::bigint;

-- name: receipts
-- 64 and 128 say that an item was seen or read before its snooze.
SELECT count(*) FILTER (WHERE CASE WHEN e.marks & 1 <> 0 THEN true WHEN e.shelf = 0 THEN false
        ELSE e.seq <= (SELECT greatest(h.acked, coalesce(
            (SELECT max(t.seq) FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = 0 AND t.inbox = h.id), 0))
            FROM belfry_heads h WHERE h.id = e.inbox) END),
    count(*) FILTER (WHERE e.marks & (2 | 64) <> 0), count(*) FILTER (WHERE e.marks & (4 | 128) <> 0)
FROM belfry_entries e WHERE e.event = $1::bigint;

-- name: revoke
INSERT INTO belfry_revocations (digest, revoked_at) VALUES ($1::bytea, $2::bigint)
ON CONFLICT (digest) DO UPDATE SET revoked_at = greatest(belfry_revocations.revoked_at, excluded.revoked_at);

-- name: revoked_at
SELECT revoked_at FROM belfry_revocations WHERE digest = $1::bytea;
