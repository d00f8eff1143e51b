-- name: heads
SELECT r.number, coalesce(h.id, 0), coalesce(h.seq, 0), coalesce(h.tag, 0), coalesce(h.floor_seq, 0),
    coalesce(h.floor_tag, 0), coalesce(h.unread, 0), coalesce(h.unseen, 0), coalesce(h.spared, 0), coalesce(v.revoked_at, 0)
FROM unnest($1::bigint[], $2::text[], $3::bytea[]) AS r (number, name, digest)
LEFT JOIN belfry_heads h ON h.name = r.name
LEFT JOIN belfry_revocations v ON v.digest = r.digest;

-- name: replay
-- A request has a row for the entry that it starts from, which proves its tag,
-- and one for each entry of its page; or else one row with the head alone.
-- A start of -1 is the floor. Payloads are read last, for the rows that fit.
SELECT page.number, page.inbox, page.head_seq, page.head_tag, page.floor_seq, page.floor_tag,
    page.unread, page.unseen, page.spared, page.revoked_at,
    page.seq, page.tag, page.kind, page.target, page.action,
    CASE WHEN page.kind = 4 THEN (SELECT f.document FROM belfry_preferences f WHERE f.inbox = page.inbox AND f.version = page.seq)
        ELSE page.targets END,
    page.item_tag, page.marks, page.details,
    coalesce(p.name, ''), coalesce(p.type, ''), p.title, p.body, p.url, p.category, p.key, p.data,
    coalesce(p.schema_version, 0), coalesce(p.occurred_at, 0), coalesce(p.expires_at, 0), p.extras
FROM (
    SELECT s.number, s.inbox, s.head_seq, s.head_tag, s.floor_seq, s.floor_tag, s.unread, s.unseen, s.spared, s.revoked_at,
        s.start, s.max_bytes,
        coalesce(e.seq, 0) AS seq, coalesce(e.tag, 0) AS tag, coalesce(e.kind, 0) AS kind,
        coalesce(e.target, 0) AS target, coalesce(e.action, '') AS action, e.targets,
        coalesce(edited.tag, e.tag, 0) AS item_tag, coalesce(edited.marks, e.marks, 0) AS marks,
        CASE WHEN e.kind = 2 THEN edited.details ELSE e.details END AS details, p.id AS event,
        sum(coalesce(p.size, length(e.targets), CASE WHEN e.kind = 4 AND e.seq > s.start THEN
            (SELECT length(f.document) FROM belfry_preferences f WHERE f.inbox = e.inbox AND f.version = e.seq) END, 0))
            OVER (PARTITION BY s.number ORDER BY e.seq ROWS UNBOUNDED PRECEDING) AS bytes
    FROM (
        SELECT r.number, r.max_entries, r.max_bytes, CASE WHEN r.start = -1 THEN h.floor_seq ELSE r.start END AS start,
            coalesce(h.id, 0) AS inbox, coalesce(h.seq, 0) AS head_seq, coalesce(h.tag, 0) AS head_tag,
            coalesce(h.floor_seq, 0) AS floor_seq, coalesce(h.floor_tag, 0) AS floor_tag,
            coalesce(h.unread, 0) AS unread, coalesce(h.unseen, 0) AS unseen, coalesce(h.spared, 0) AS spared,
            coalesce(v.revoked_at, 0) AS revoked_at
        FROM unnest($1::bigint[], $2::text[], $3::bytea[], $4::bigint[], $5::bigint[], $6::bigint[])
            AS r (number, name, digest, start, max_entries, max_bytes)
        LEFT JOIN belfry_heads h ON h.name = r.name
        LEFT JOIN belfry_revocations v ON v.digest = r.digest
    ) s
    LEFT JOIN belfry_entries e ON e.inbox = ANY(ARRAY[CASE WHEN s.start >= s.floor_seq AND s.start < s.head_seq THEN s.inbox END])
        AND e.seq >= s.start AND e.seq <= s.start + s.max_entries
    LEFT JOIN belfry_entries edited ON edited.inbox = ANY(ARRAY[e.inbox]) AND edited.seq = CASE WHEN e.kind = 2 THEN e.target END
    LEFT JOIN belfry_events p ON p.id = ANY(ARRAY[
        CASE WHEN e.seq > s.start AND coalesce(edited.shelf, e.shelf) > 0 THEN coalesce(edited.event, e.event) END])
) page
LEFT JOIN belfry_events p ON p.id = ANY(ARRAY[page.event])
WHERE page.seq <= page.start + 1 OR page.bytes <= page.max_bytes
ORDER BY page.number, page.seq;

-- name: spared_items
SELECT e.seq, (SELECT p.size FROM belfry_events p WHERE p.id = e.event) FROM belfry_entries e
WHERE e.inbox = $1::bigint AND e.seq > $2::bigint AND e.seq <= $3::bigint AND e.shelf <> 0 ORDER BY e.seq LIMIT $4::bigint;

-- name: list_shelf
SELECT e.seq FROM belfry_entries e
WHERE e.shelf > 0 AND e.inbox * 4 + e.shelf = $1::bigint AND e.seq < $2::bigint AND e.marks & $6::bigint = $6::bigint
    AND ($4::bytea IS NULL OR e.category = $4::bytea)
    AND ($5::text = '' OR (SELECT p.type FROM belfry_events p WHERE p.id = e.event) = $5::text)
ORDER BY e.seq DESC LIMIT $3::bigint;

-- name: filter_items
SELECT e.seq, e.shelf FROM belfry_entries e
WHERE e.inbox = $1::bigint AND e.seq = ANY($2::bigint[]) AND e.marks & $5::bigint = $5::bigint
    AND ($3::bytea IS NULL OR e.category = $3::bytea)
    AND ($4::text = '' OR (SELECT p.type FROM belfry_events p WHERE p.id = e.event) = $4::text);

-- name: items
SELECT e.seq, e.tag, e.marks, e.details,
    coalesce(p.name, ''), coalesce(p.type, ''), p.title, p.body, p.url, p.category, p.key, p.data,
    coalesce(p.schema_version, 0), coalesce(p.occurred_at, 0), coalesce(p.expires_at, 0), p.extras
FROM belfry_entries e
LEFT JOIN belfry_events p ON p.id = ANY(ARRAY[e.event + 0]) AND p.size <= $3::bigint
WHERE e.inbox = $1::bigint AND e.seq = ANY($2::bigint[]);

-- name: item_sizes
SELECT (SELECT p.size FROM belfry_events p WHERE p.id = e.event)
FROM belfry_entries e WHERE e.inbox = $1::bigint AND e.seq = ANY($2::bigint[]);

-- name: categories
SELECT category, unread, unseen FROM belfry_categories WHERE inbox = $1::bigint;

-- name: ping
SELECT 1;
