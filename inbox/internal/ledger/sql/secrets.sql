-- name: offer_secret
INSERT INTO belfry_secrets (name, value) VALUES ($1::text, $2::bytea) ON CONFLICT (name) DO NOTHING;

-- name: secret
SELECT value FROM belfry_secrets WHERE name = $1::text;
