-- name: escalated_items
-- An ack that waits for its inbox counts. A group's item is the one that holds its key now.
-- The payload is read if $5 is 1.
SELECT r.number, coalesce(h.name, ''), greatest(coalesce(h.acked, 0), coalesce(
        (SELECT max(t.seq) FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = 0 AND t.inbox = h.id), 0)),
    coalesce((SELECT v.status <> 'retracted' AND (v.expires_at <= 0 OR v.expires_at > $6::bigint) FROM belfry_events v WHERE v.id = e.event), false),
    r.inbox, coalesce(e.seq, 0), coalesce(e.tag, 0), coalesce(e.event, 0), coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category, e.details,
    coalesce(p.name, ''), coalesce(p.type, ''), p.title, p.body, p.url, p.category, p.key, p.data,
    coalesce(p.schema_version, 0), coalesce(p.occurred_at, 0), coalesce(p.expires_at, 0), p.extras
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[]) AS r (number, inbox, seq, digest)
LEFT JOIN belfry_heads h ON h.id = ANY(ARRAY[r.inbox])
LEFT JOIN belfry_keys k ON k.inbox = ANY(ARRAY[h.id]) AND k.digest = CASE WHEN h.id > 0 THEN r.digest END
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[h.id]) AND e.seq = CASE WHEN h.id > 0 THEN coalesce(k.seq, r.seq) END
LEFT JOIN belfry_events p ON p.id = ANY(ARRAY[CASE WHEN $5::bigint = 1 THEN e.event END]);

-- name: settle_posts
-- Another replica may have taken a post over, under another lease.
UPDATE belfry_tasks SET due_at = r.due_at, lease = r.next_lease, attempts = r.attempts, detail = r.detail
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bytea[]) AS r (id, lease, next_lease, due_at, attempts, detail)
WHERE belfry_tasks.id = ANY(ARRAY[r.id]) AND belfry_tasks.lease = r.lease;

-- name: await_event
SELECT id FROM belfry_events WHERE id = $1::bigint FOR UPDATE;
