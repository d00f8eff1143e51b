-- name: snoozed_items
SELECT seq FROM belfry_entries WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint AND marks & 32 <> 0 ORDER BY seq;

-- name: cancel_snoozes
-- It waits for no task: whoever holds one checks its item anyway.
DELETE FROM belfry_tasks WHERE id = ANY(ARRAY(
    SELECT t.id FROM belfry_tasks t WHERE '' || t.queue = 'snooze' AND t.inbox + 0 = $1::bigint AND t.seq >= $2::bigint AND t.seq <= $3::bigint
    FOR UPDATE SKIP LOCKED));

-- name: detach_items
-- Only history looks for an event by its negative id.
UPDATE belfry_entries SET event = -event FROM unnest($1::bigint[], $2::bigint[]) AS r (inbox, seq)
WHERE belfry_entries.inbox = ANY(ARRAY[r.inbox]) AND belfry_entries.seq = r.seq;

-- name: move_keys
UPDATE belfry_keys SET seq = r.seq FROM unnest($1::bigint[], $2::bytea[], $3::bigint[]) AS r (inbox, digest, seq)
WHERE belfry_keys.inbox = ANY(ARRAY[r.inbox]) AND belfry_keys.digest = r.digest;
