-- name: history_head
-- An ack that met a lock is a task, and counts already.
SELECT h.id, h.seq, CASE WHEN h.floor_seq > 0 THEN h.floor_tag ELSE 0 END, greatest(h.acked, coalesce(
    (SELECT max(t.seq) FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = 0 AND t.inbox = h.id), 0))
FROM belfry_heads h WHERE h.name = $1::text AND (SELECT 1 FROM belfry_erasures x WHERE x.tenant = $2::text) IS NULL;

-- name: entry_before
SELECT seq, tag FROM belfry_entries WHERE inbox = $1::bigint AND seq < $2::bigint ORDER BY seq DESC LIMIT 1;

-- name: history_stretch
SELECT e.seq FROM belfry_entries e
WHERE e.inbox = $1::bigint AND e.seq < $2::bigint AND e.seq >= $3::bigint AND e.tag >= $4::bigint AND e.tag < $5::bigint
    AND (SELECT $6::text IN ('', p.type, p.former_type) FROM belfry_events p WHERE p.id = abs(e.event))
ORDER BY e.seq DESC LIMIT $7::bigint;

-- name: history_of_event
-- The sign is -1 for the entries that have returned from a snooze.
SELECT e.seq FROM belfry_entries e
WHERE e.event = $8::bigint * (SELECT p.id FROM belfry_events p WHERE p.name = $3::text AND $6::text IN ('', p.type, p.former_type))
    AND e.inbox + 0 = $1::bigint AND e.seq + 0 < $2::bigint AND e.tag >= $4::bigint AND e.tag < $5::bigint
ORDER BY e.seq + 0 DESC LIMIT $7::bigint;

-- name: history_sizes
SELECT e.seq, coalesce((SELECT CASE WHEN $3::bigint = 1 THEN p.size
    ELSE coalesce(length(p.title), 0) + coalesce(length(p.category), 0) + coalesce(length(p.extras), 0) END
    FROM belfry_events p WHERE p.id = abs(e.event)), 0)
FROM belfry_entries e WHERE e.inbox = $1::bigint AND e.seq = ANY($2::bigint[]);

-- name: history
SELECT e.seq, e.tag, e.event, e.target, e.shelf, e.marks, e.details,
    coalesce(e.seen_at, 0), coalesce(e.read_at, 0), coalesce(e.removed_at, 0), e.reach,
    coalesce(p.name, ''), coalesce(p.status, ''), coalesce(nullif(p.type, ''), p.former_type, ''), p.title, p.category, p.extras
FROM belfry_entries e
LEFT JOIN belfry_events p ON p.id = ANY(ARRAY[abs(e.event)])
WHERE e.inbox = $1::bigint AND e.seq = ANY($2::bigint[]);
