-- name: preferences
SELECT version, document FROM belfry_preferences WHERE inbox = (SELECT h.id FROM belfry_heads h WHERE h.name = $1::text);

-- name: save_preferences
INSERT INTO belfry_preferences (inbox, version, document) VALUES ($1::bigint, $2::bigint, $3::bytea)
ON CONFLICT (inbox) DO UPDATE SET version = excluded.version, document = excluded.document;

-- name: save_mutes
UPDATE belfry_heads SET mutes = $2::bytea WHERE id = $1::bigint;

-- name: delete_preferences
DELETE FROM belfry_preferences WHERE inbox = ANY($1::bigint[]);
