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
WHERE belfry_heads.id = r.id;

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
