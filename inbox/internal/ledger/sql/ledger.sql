-- name: first_answers
SELECT name, fingerprint, status, first_status, recipients FROM belfry_events WHERE name = ANY($1::text[]);

-- name: insert_plans
INSERT INTO belfry_plans (event, tenant, due_at, created_at, audience, topic, escalate_after, escalate_unless, traceparent, tracestate, left_out, steps)
SELECT r.* FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::text[], $6::text[], $7::bigint[], $8::text[], $9::text[], $10::text[],
    $11::bytea[], $12::bytea[])
    AS r (event, tenant, due_at, created_at, audience, topic, escalate_after, escalate_unless, traceparent, tracestate, left_out, steps);

-- name: insert_recipients
INSERT INTO belfry_recipients (event, name) SELECT r.event, r.name FROM unnest($1::bigint[], $2::text[]) AS r (event, name);

-- name: insert_items
INSERT INTO belfry_entries (kind, inbox, seq, tag, event, target, shelf, marks, category, details)
SELECT 1, r.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bytea[], $9::bytea[])
    AS r (inbox, seq, tag, event, target, shelf, marks, category, details);

-- name: insert_others
INSERT INTO belfry_entries (shelf, inbox, seq, tag, kind, target, action, targets)
SELECT 0, r.inbox, r.seq, r.tag, r.kind, r.target, nullif(r.action, ''), r.targets
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[], $7::bytea[])
    AS r (inbox, seq, tag, kind, target, action, targets);

-- name: add_to_categories
INSERT INTO belfry_categories (inbox, digest, unread, unseen, category)
SELECT r.inbox, r.digest, r.unread, r.unseen, r.category
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bytea[]) AS r (inbox, digest, unread, unseen, category)
WHERE true
ON CONFLICT (inbox, digest) DO UPDATE
SET unread = belfry_categories.unread + excluded.unread, unseen = belfry_categories.unseen + excluded.unseen;

-- name: restore_categories
-- A category that comes back, with an item marked unread, takes its name from that item's event.
INSERT INTO belfry_categories (inbox, digest, unread, unseen, category)
SELECT r.inbox, r.digest, r.unread, r.unseen, (SELECT p.category FROM belfry_events p WHERE p.id = r.event)
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bigint[]) AS r (inbox, digest, unread, unseen, event)
WHERE true
ON CONFLICT (inbox, digest) DO UPDATE
SET unread = belfry_categories.unread + excluded.unread, unseen = belfry_categories.unseen + excluded.unseen;

-- name: item_states
SELECT r.inbox, r.seq, coalesce(e.tag, 0), coalesce(e.event, 0), coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category, e.details
FROM unnest($1::bigint[], $2::bigint[]) AS r (inbox, seq)
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[r.inbox]) AND e.seq = r.seq;

-- name: save_items
-- 2 is the mark for seen, and 4 for read.
UPDATE belfry_entries SET shelf = r.shelf, marks = r.marks, details = r.details,
    seen_at = CASE WHEN r.marks & 2 > belfry_entries.marks & 2 THEN greatest(tag, $6::bigint) ELSE seen_at END,
    read_at = CASE WHEN r.marks & 4 > belfry_entries.marks & 4 THEN greatest(tag, $6::bigint) WHEN r.marks & 4 > 0 THEN read_at END,
    removed_at = CASE WHEN r.shelf < belfry_entries.shelf AND r.shelf = 0 THEN greatest(tag, $6::bigint) ELSE removed_at END
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bytea[]) AS r (inbox, seq, shelf, marks, details)
WHERE belfry_entries.inbox = ANY(ARRAY[r.inbox]) AND belfry_entries.seq = r.seq;

-- name: key_holders
SELECT r.name, r.digest, coalesce(k.due_at, 0), coalesce(k.created_at, 0),
    coalesce(h.id, 0), coalesce(k.seq, 0), coalesce(e.tag, 0), coalesce(e.event, 0), coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category, e.details
FROM unnest($1::text[], $2::bytea[]) AS r (name, digest)
LEFT JOIN belfry_heads h ON h.name = r.name
LEFT JOIN belfry_keys k ON k.inbox = ANY(ARRAY[CASE WHEN r.digest IS NOT NULL THEN h.id END]) AND k.digest = CASE WHEN h.id > 0 THEN r.digest END
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[k.inbox]) AND e.seq = coalesce(k.seq, 0);

-- name: save_keys
INSERT INTO belfry_keys (inbox, digest, seq, due_at, created_at)
SELECT r.inbox, r.digest, r.seq, r.due_at, r.created_at
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bigint[]) AS r (inbox, digest, seq, due_at, created_at)
WHERE true
ON CONFLICT (inbox, digest) DO UPDATE SET seq = excluded.seq, due_at = excluded.due_at, created_at = excluded.created_at;

-- name: insert_debris
INSERT INTO belfry_debris (inbox, event, cause, scope)
SELECT r.inbox, r.event, r.cause, r.scope FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[]) AS r (inbox, event, cause, scope);

-- name: oldest_entries
SELECT inbox, seq, tag, coalesce(event, 0), shelf, marks, category, details FROM belfry_entries
WHERE inbox = $1::bigint AND seq > $2::bigint ORDER BY seq LIMIT $3::bigint;

-- name: oldest_others
SELECT inbox, seq, tag, coalesce(event, 0), shelf, marks, category, details FROM belfry_entries
WHERE inbox = $1::bigint AND seq > $2::bigint AND shelf = 0 ORDER BY seq LIMIT $3::bigint;

-- name: delete_entries
DELETE FROM belfry_entries WHERE inbox = $1::bigint AND seq >= $2::bigint AND seq <= $3::bigint;

-- name: delete_others
DELETE FROM belfry_entries WHERE inbox = $1::bigint AND seq >= $2::bigint AND seq <= $3::bigint AND shelf = 0;

-- name: delete_keys
DELETE FROM belfry_keys WHERE inbox = $1::bigint AND seq <= $2::bigint
    AND (SELECT 1 FROM belfry_entries e WHERE e.inbox = $1::bigint AND e.seq = belfry_keys.seq) IS NULL;

-- name: delete_categories
DELETE FROM belfry_categories WHERE inbox = $1::bigint;
