-- The lowest rows that are not in hand ($1, $2), never "id > last": that would
-- skip a row that commits late. At most $3 rows, each cut off at $4, and none
-- after the one that reaches $5 bytes.
SELECT id, version, size, CASE WHEN size > $4::int THEN left(body, $4::int) ELSE body END
FROM (
    SELECT *, sum(size) OVER (ORDER BY id) - size AS bytes_before
    FROM (
        SELECT id, xmin::text AS version, event::text AS body, coalesce(octet_length(event::text), 0) AS size
        FROM {table}
        WHERE (id, xmin::text) NOT IN (SELECT * FROM unnest($1::bigint[], $2::text[]))
        ORDER BY id
        LIMIT $3::int
    ) AS lowest
) AS measured
WHERE bytes_before < $5::bigint
ORDER BY id
