-- name: detailed_items
SELECT inbox, seq, tag, coalesce(event, 0), shelf, marks, category, details FROM belfry_entries
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND details IS NOT NULL ORDER BY seq DESC LIMIT $2::bigint;

-- name: unmarked_events
SELECT event FROM belfry_entries
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint AND marks & $3::bigint = 0 ORDER BY seq;

-- name: release_held
-- It waits for no task: whoever holds one is about to judge it. An odd seq is tasks.Held.
UPDATE belfry_tasks SET due_at = $2::bigint WHERE id = ANY(ARRAY(
    SELECT t.id FROM belfry_tasks t WHERE t.seq + 0 < 0 AND t.inbox = $1::bigint AND t.seq % 2 <> 0 AND t.lease = 0
    FOR UPDATE SKIP LOCKED));

-- name: preferences_of_inboxes
SELECT inbox, version, document FROM belfry_preferences WHERE inbox = ANY($1::bigint[]);

-- name: labels
SELECT id, status <> 'retracted' AND (expires_at <= 0 OR expires_at > $2::bigint), category, key, extras
FROM belfry_events WHERE id = ANY($1::bigint[]);
