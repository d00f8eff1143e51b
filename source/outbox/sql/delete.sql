-- A row that has another xmin is not the one that was read: the table was made
-- anew, or the row was changed.
DELETE FROM {table}
WHERE id = ANY ($1::bigint[])
    AND (id, xmin::text) IN (SELECT * FROM unnest($1::bigint[], $2::text[]))
