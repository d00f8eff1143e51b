-- name: insert_events
INSERT INTO belfry_events (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
    schema_version, occurred_at, expires_at, sweep_at, status, first_status, due_at, created_at)
SELECT r.name, r.fingerprint, r.recipients, r.size, r.type, r.title, r.body, r.url, r.category, r.key, r.data,
    r.schema_version, r.occurred_at, r.expires_at, greatest(r.expires_at, 0), r.status, r.status, r.due_at, $17::bigint
FROM unnest($1::text[], $2::bytea[], $3::bigint[], $4::bigint[], $5::text[], $6::bytea[], $7::bytea[], $8::bytea[],
    $9::bytea[], $10::bytea[], $11::bytea[], $12::bigint[], $13::bigint[], $14::bigint[], $15::text[], $16::bigint[])
    AS r (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
        schema_version, occurred_at, expires_at, status, due_at)
WHERE true
ON CONFLICT (name) DO NOTHING
RETURNING name, id;

-- name: first_answers
SELECT name, fingerprint, status, first_status, recipients FROM belfry_events WHERE name = ANY($1::text[]);
