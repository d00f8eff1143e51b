-- name: create_heads
-- An insert would wait for whoever has updated the head that it conflicts with.
INSERT INTO belfry_heads (name, tag, floor_tag)
SELECT r.name, $2::bigint, $2::bigint FROM unnest($1::text[]) AS r (name)
WHERE (SELECT 1 FROM belfry_heads h WHERE h.name = r.name) IS NULL
ON CONFLICT (name) DO NOTHING;

-- name: lock_or_create_heads
INSERT INTO belfry_heads (name, tag, floor_tag)
SELECT r.name, $2::bigint, $2::bigint FROM unnest($1::text[]) AS r (name) WHERE true
ON CONFLICT (name) DO UPDATE SET seq = belfry_heads.seq WHERE false;

-- name: lock_head
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared, mutes
FROM belfry_heads WHERE name = $1::text FOR UPDATE;

-- name: lock_free_heads
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared, mutes
FROM belfry_heads WHERE name = ANY($1::text[]) FOR UPDATE SKIP LOCKED;

-- name: lock_free_heads_by_id
SELECT name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared, mutes
FROM belfry_heads WHERE id = ANY($1::bigint[]) FOR UPDATE SKIP LOCKED;

-- name: await_head
SELECT id FROM belfry_heads WHERE id = $1::bigint FOR UPDATE;

-- name: save_heads
UPDATE belfry_heads
SET seq = r.seq, tag = r.tag, floor_seq = r.floor_seq, floor_tag = r.floor_tag,
    items = r.items, unread = r.unread, unseen = r.unseen, acked = r.acked, oldest = r.oldest, spared = r.spared
FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[],
    $9::bigint[], $10::bigint[], $11::bigint[])
    AS r (id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared)
WHERE belfry_heads.id = ANY(ARRAY[r.id]);

-- name: delete_heads
DELETE FROM belfry_heads WHERE name = ANY($1::text[]) RETURNING id;

-- name: inboxes_between
SELECT name FROM belfry_heads WHERE name > $1::text AND name < $2::text ORDER BY name LIMIT $3::bigint;
