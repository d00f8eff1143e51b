-- name: create_heads
INSERT INTO belfry_heads (name, tag, floor_tag)
SELECT r.name, $2::bigint, $2::bigint FROM unnest($1::text[]) AS r (name) WHERE true
ON CONFLICT (name) DO NOTHING;

-- name: lock_or_create_heads
INSERT INTO belfry_heads (name, tag, floor_tag)
SELECT r.name, $2::bigint, $2::bigint FROM unnest($1::text[]) AS r (name) WHERE true
ON CONFLICT (name) DO UPDATE SET seq = belfry_heads.seq
RETURNING name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest;

-- name: save_heads
UPDATE belfry_heads
SET seq = r.seq, tag = r.tag, floor_seq = r.floor_seq, floor_tag = r.floor_tag,
    items = r.items, unread = r.unread, unseen = r.unseen, oldest = r.oldest
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[], $9::bigint[])
    AS r (id, seq, tag, floor_seq, floor_tag, items, unread, unseen, oldest)
WHERE belfry_heads.id = ANY(ARRAY[r.id]);

-- name: insert_entries
INSERT INTO belfry_entries (inbox, seq, tag, kind, event, target, shelf, category, action, targets)
SELECT r.inbox, r.seq, r.tag, r.kind, nullif(r.event, 0), r.target, r.shelf, r.category, nullif(r.action, ''), r.targets
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bytea[], $9::text[], $10::bytea[])
    AS r (inbox, seq, tag, kind, event, target, shelf, category, action, targets);

-- name: add_to_categories
INSERT INTO belfry_categories (inbox, digest, unread, unseen, category)
SELECT r.inbox, r.digest, r.unread, r.unseen, r.category
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bytea[]) AS r (inbox, digest, unread, unseen, category)
WHERE true
ON CONFLICT (inbox, digest) DO UPDATE
SET unread = belfry_categories.unread + excluded.unread, unseen = belfry_categories.unseen + excluded.unseen;

-- name: drop_empty_categories
DELETE FROM belfry_categories WHERE inbox = ANY($1::bigint[]) AND unread = 0;

-- name: lock_heads
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest
FROM belfry_heads WHERE name = ANY($1::text[]) ORDER BY name FOR UPDATE;

-- name: lock_heads_by_id
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest
FROM belfry_heads WHERE id = ANY($1::bigint[]) ORDER BY name || '' FOR UPDATE;

-- name: item_states
SELECT r.inbox, r.seq, coalesce(e.tag, 0), coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category
FROM unnest($1::bigint[], $2::bigint[]) AS r (inbox, seq)
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[r.inbox]) AND e.seq = r.seq;

-- name: save_items
UPDATE belfry_entries SET shelf = r.shelf, marks = r.marks
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) AS r (inbox, seq, shelf, marks)
WHERE belfry_entries.inbox = ANY(ARRAY[r.inbox]) AND belfry_entries.seq = r.seq;

-- name: key_holders
SELECT r.inbox, r.digest, coalesce(k.seq, 0), coalesce(k.due_at, 0), coalesce(k.created_at, 0),
    coalesce(e.shelf, 0), coalesce(e.marks, 0), e.category
FROM unnest($1::bigint[], $2::bytea[]) AS r (inbox, digest)
LEFT JOIN belfry_keys k ON k.inbox = ANY(ARRAY[r.inbox]) AND k.digest = r.digest
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[r.inbox]) AND e.seq = coalesce(k.seq, 0);

-- name: save_keys
INSERT INTO belfry_keys (inbox, digest, seq, due_at, created_at)
SELECT r.inbox, r.digest, r.seq, r.due_at, r.created_at
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bigint[]) AS r (inbox, digest, seq, due_at, created_at)
WHERE true
ON CONFLICT (inbox, digest) DO UPDATE SET seq = excluded.seq, due_at = excluded.due_at, created_at = excluded.created_at;

-- name: name_categories
-- A category that comes back, with an item marked unread, takes its name from that item.
UPDATE belfry_categories SET category = (
    SELECT p.category FROM belfry_events p WHERE p.id = (
        SELECT e.event FROM belfry_entries e WHERE e.shelf > 0 AND e.inbox * 4 + e.shelf = r.shelf AND e.category = r.digest LIMIT 1))
FROM unnest($1::bigint[], $2::bytea[], $3::bigint[]) AS r (inbox, digest, shelf)
WHERE belfry_categories.inbox = ANY(ARRAY[r.inbox]) AND belfry_categories.digest = r.digest AND belfry_categories.category IS NULL;
