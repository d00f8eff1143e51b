SELECT coalesce(min(id), 0), coalesce(max(id), 0), (SELECT count(*) FROM (SELECT FROM {table} ORDER BY id LIMIT $1::int) AS counted)
FROM {table}
