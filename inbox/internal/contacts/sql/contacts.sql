-- name: inbox_for_contacts
SELECT id FROM belfry_heads WHERE name = $1::text;

-- name: profiles
SELECT inbox, email, name FROM belfry_profiles WHERE inbox = ANY($1::bigint[]);

-- name: save_profile
INSERT INTO belfry_profiles (inbox, email, name) VALUES ($1::bigint, $2::bytea, $3::bytea)
ON CONFLICT (inbox) DO UPDATE SET email = excluded.email, name = excluded.name;

-- name: delete_profile
DELETE FROM belfry_profiles WHERE inbox = (SELECT h.id FROM belfry_heads h WHERE h.name = $1::text);

-- name: subscriptions
SELECT inbox, subscribed_at, endpoint, public_key, auth FROM belfry_subscriptions
WHERE inbox = ANY($1::bigint[]) ORDER BY subscribed_at DESC;

-- name: save_subscription
INSERT INTO belfry_subscriptions (inbox, subscribed_at, digest, owner, endpoint, public_key, auth)
VALUES ($1::bigint, $2::bigint, $3::bytea, $4::bytea, $5::bytea, $6::bytea, $7::bytea)
ON CONFLICT (inbox, digest) DO UPDATE
SET subscribed_at = excluded.subscribed_at, public_key = excluded.public_key, auth = excluded.auth;

-- name: trim_subscriptions
-- It keeps $3 others beside the subscription $2.
DELETE FROM belfry_subscriptions WHERE inbox = $1::bigint AND digest <> $2::bytea AND digest NOT IN (
    SELECT s.digest FROM belfry_subscriptions s WHERE s.inbox = $1::bigint AND s.digest <> $2::bytea
    ORDER BY s.subscribed_at DESC LIMIT $3::bigint);

-- name: delete_subscription
DELETE FROM belfry_subscriptions WHERE inbox = (SELECT h.id FROM belfry_heads h WHERE h.name = $1::text) AND digest = $2::bytea;

-- name: lock_endpoint
-- An endpoint that nobody has yet has no row to lock.
SELECT pg_advisory_xact_lock($1::bigint);

-- name: release_endpoint
-- Every user but $2 loses it.
DELETE FROM belfry_subscriptions WHERE digest || ''::bytea = $1::bytea AND owner <> $2::bytea;

-- name: forget_endpoints
DELETE FROM belfry_subscriptions WHERE digest || ''::bytea = ANY($1::bytea[]);
