-- name: await_crowded_head
SELECT id FROM belfry_heads WHERE oldest > 0 AND oldest = 1 LIMIT 1 FOR UPDATE;

-- name: lock_heads_to_prune
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared, mutes
FROM belfry_heads WHERE oldest > 0 AND oldest < $1::bigint ORDER BY oldest LIMIT $2::bigint FOR UPDATE SKIP LOCKED;

-- name: oldest_events
SELECT id, created_at FROM belfry_events WHERE id > $1::bigint ORDER BY id LIMIT $2::bigint;

-- name: events_due_before
SELECT id FROM belfry_events WHERE id = ANY($1::bigint[]) AND due_at + 0 < $2::bigint;

-- name: lock_free_event_ids
SELECT id FROM belfry_events WHERE id = ANY($1::bigint[]) FOR UPDATE SKIP LOCKED;

-- name: event_holds
-- An event is held by an item, by recipients that it has yet to reach, or by its
-- retraction until that has deleted its dead letters.
SELECT p.id, p.status, p.due_at,
    (SELECT 1 FROM belfry_entries e WHERE e.event = p.id AND e.shelf <> 0 LIMIT 1) IS NOT NULL
    OR coalesce((SELECT n.audience <> 'users' FROM belfry_plans n WHERE n.event = p.id), false)
    OR (SELECT 1 FROM belfry_recipients r WHERE r.event = p.id LIMIT 1) IS NOT NULL
    OR (SELECT 1 FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = p.id AND t.seq = 0 LIMIT 1) IS NOT NULL
    OR p.status = 'retracted' AND (SELECT 1 FROM belfry_dead_letters d WHERE d.event = p.id LIMIT 1) IS NOT NULL,
    (SELECT 1 FROM belfry_entries e WHERE e.event = p.id LIMIT 1) IS NOT NULL
FROM belfry_events p WHERE p.id = ANY($1::bigint[]);

-- name: wipe_events
UPDATE belfry_events
SET type = '', title = NULL, body = NULL, url = NULL, category = NULL, key = NULL, data = NULL, extras = NULL, actor = NULL,
    size = 0, sweep = 0, sweep_at = 0, former_type = coalesce(nullif(type, ''), former_type)
WHERE id = ANY($1::bigint[]);

-- name: forget_types
UPDATE belfry_events SET former_type = NULL WHERE id = ANY($1::bigint[]);

-- name: delete_events
DELETE FROM belfry_events WHERE id = ANY($1::bigint[]);

-- name: scopes_with_debris
SELECT DISTINCT scope FROM (SELECT scope FROM belfry_debris WHERE id > 0 ORDER BY id LIMIT 1000000) due;

-- name: claim_debris
SELECT id, inbox, event, cause, scope FROM belfry_debris WHERE scope = $1::bytea ORDER BY id + 0 LIMIT $2::bigint FOR UPDATE SKIP LOCKED;

-- name: any_debris_of
SELECT id FROM belfry_debris WHERE scope = $1::bytea ORDER BY id + 0 LIMIT 1;

-- name: delete_debris
DELETE FROM belfry_debris WHERE id = ANY($1::bigint[]);

-- name: leave_topics
DELETE FROM belfry_members WHERE name || '' = ANY($1::text[]);

-- name: leave_schedules
DELETE FROM belfry_recipients WHERE name || '' = $1::text RETURNING event;

-- name: begin_erasure
INSERT INTO belfry_erasures (tenant) VALUES ($1::text) ON CONFLICT DO NOTHING RETURNING tenant;

-- name: tenants_being_erased
SELECT tenant FROM belfry_erasures WHERE tenant > '';

-- name: lock_erasure
SELECT phase, reached FROM belfry_erasures WHERE tenant = $1::text FOR UPDATE;

-- name: save_erasure
UPDATE belfry_erasures SET phase = $2::bigint, reached = $3::text WHERE tenant = $1::text;

-- name: end_erasure
DELETE FROM belfry_erasures WHERE tenant = $1::text;

-- name: lock_events_between
SELECT id, name, status FROM belfry_events WHERE name > $1::text AND name < $2::text ORDER BY name LIMIT $3::bigint FOR UPDATE;
