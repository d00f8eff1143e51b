-- name: tally_shelf
SELECT marks, category, count(*) FROM belfry_entries
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint
GROUP BY marks, category;

-- name: mark_shelf
UPDATE belfry_entries SET shelf = $4::bigint, marks = $5::bigint | CASE WHEN seq <= $6::bigint THEN 1 ELSE 0 END
WHERE shelf > 0 AND inbox * 4 + shelf = $1::bigint AND seq <= $2::bigint AND marks = $3::bigint;

-- name: new_acks
SELECT r.name, coalesce(h.id, 0), CASE WHEN r.seq > h.acked AND r.tag = coalesce(e.tag, h.floor_tag)
    AND (e.seq IS NOT NULL OR r.seq = h.floor_seq) THEN r.seq ELSE 0 END
FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS r (name, seq, tag)
LEFT JOIN belfry_heads h ON h.name = r.name
LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[h.id]) AND e.seq = CASE WHEN h.id > 0 THEN r.seq END;

-- name: save_acks
UPDATE belfry_heads SET acked = r.seq FROM unnest($1::bigint[], $2::bigint[]) AS r (id, seq)
WHERE belfry_heads.id = ANY(ARRAY[r.id]) AND belfry_heads.acked < r.seq;

-- name: revoke
INSERT INTO belfry_revocations (digest, revoked_at) VALUES ($1::bytea, $2::bigint)
ON CONFLICT (digest) DO UPDATE SET revoked_at = greatest(belfry_revocations.revoked_at, excluded.revoked_at);

-- name: revoked_at
SELECT revoked_at FROM belfry_revocations WHERE digest = $1::bytea;
