-- name: insert_letter
INSERT INTO belfry_dead_letters (digest, app, tenant, source, event_id, reason, message, trace_id, payload, attempts, failed_at, event, job,
    envelope, exact)
VALUES ($1::bytea, $2::text, nullif($3::text, ''), $4::bytea, $5::bytea, $6::bytea, $7::bytea, $8::bytea, $9::bytea,
    $10::bigint, $11::bigint, nullif($12::bigint, 0), $13::bytea, $14::bytea, $15::bigint)
ON CONFLICT (digest) DO NOTHING
RETURNING id;

-- name: insert_letter_users
INSERT INTO belfry_dead_letter_users (letter, digest) SELECT $1::bigint, r.digest FROM unnest($2::bytea[]) AS r (digest);

-- name: letters_of_app
SELECT id, coalesce(length(payload), 0) + coalesce(length(envelope), 0) FROM belfry_dead_letters WHERE '' || app = $1::text AND id + 0 > $2::bigint
    AND replayed_at = 0
ORDER BY id + 0 LIMIT $3::bigint;

-- name: letters_of_tenant
SELECT id, coalesce(length(payload), 0) + coalesce(length(envelope), 0) FROM belfry_dead_letters WHERE '' || tenant = $1::text AND id + 0 > $2::bigint
    AND replayed_at + 0 = 0
ORDER BY id + 0 LIMIT $3::bigint;

-- name: inexact_letters
SELECT id, coalesce(length(payload), 0) + coalesce(length(envelope), 0) FROM belfry_dead_letters WHERE app = $1::text AND id + 0 > $2::bigint
    AND exact = 0 AND coalesce(length(job), 0) = 0
ORDER BY id + 0 LIMIT $3::bigint;

-- name: all_letters_of_tenant
SELECT id FROM belfry_dead_letters WHERE tenant = $1::text ORDER BY id + 0 LIMIT $2::bigint;

-- name: letters_of_user
SELECT letter FROM belfry_dead_letter_users WHERE digest = $1::bytea LIMIT $2::bigint;

-- name: letters_of_erased_user
-- A post that fails during the erasure, at $2, may still show the user as the actor of an earlier event.
SELECT u.letter FROM belfry_dead_letter_users u WHERE u.digest = $1::bytea
    AND (SELECT l.failed_at <= $2::bigint OR (SELECT p.created_at FROM belfry_events p WHERE p.id = l.event) <= $2::bigint
        FROM belfry_dead_letters l WHERE l.id = u.letter)
LIMIT $3::bigint;

-- name: letters_of_event
SELECT id FROM belfry_dead_letters WHERE event = $1::bigint LIMIT $2::bigint;

-- name: oldest_letters
SELECT id, failed_at FROM belfry_dead_letters WHERE id > 0 ORDER BY id LIMIT $1::bigint;

-- name: letters
SELECT id, failed_at, replayed_at, attempts, app, coalesce(tenant, ''), source, event_id, reason, message, trace_id, payload, envelope
FROM belfry_dead_letters WHERE id = ANY($1::bigint[]);

-- name: lock_letter
SELECT app, replayed_at, job FROM belfry_dead_letters WHERE id = $1::bigint FOR UPDATE;

-- name: mark_replayed
UPDATE belfry_dead_letters SET replayed_at = $2::bigint WHERE id = $1::bigint;

-- name: link_letter
UPDATE belfry_dead_letters SET event = $2::bigint WHERE id = $1::bigint;

-- name: delete_letters
DELETE FROM belfry_dead_letters WHERE id = ANY($1::bigint[]);

-- name: delete_letter_users
DELETE FROM belfry_dead_letter_users WHERE letter + 0 = ANY($1::bigint[]);

-- name: count_letters
SELECT '' || app, count(*) FROM belfry_dead_letters WHERE '' || app > '' AND replayed_at = 0 GROUP BY '' || app;

-- name: lock_replayed_event
SELECT id, status FROM belfry_events WHERE name = $1::text FOR UPDATE;

-- name: lock_search
SELECT id, seq FROM belfry_tasks WHERE tenant = $1::bytea AND queue = $2::text ORDER BY due_at + 0, id + 0 LIMIT 1 FOR UPDATE;

-- name: save_search
UPDATE belfry_tasks SET due_at = $2::bigint, seq = $3::bigint, detail = $4::bytea WHERE id = $1::bigint;
