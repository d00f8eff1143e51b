-- name: erasures_among
SELECT tenant FROM belfry_erasures WHERE tenant = ANY($1::text[]);

-- name: newest_events
SELECT id, created_at, size, status, coalesce(nullif(type, ''), former_type, '') FROM belfry_events
WHERE belfry_tenant_of(name) = $1::bytea
    AND created_at >= $2::bigint AND created_at <= $3::bigint AND (created_at < $3::bigint OR id + 0 < $4::bigint)
ORDER BY created_at DESC, id + 0 DESC LIMIT $5::bigint;

-- name: newest_unsettled_events
SELECT id, created_at, size, status, coalesce(nullif(type, ''), former_type, '') FROM belfry_events
WHERE belfry_tenant_of(name) || ''::bytea = $1::bytea AND status || '' <> 'stored' AND status || '' = $6::text
    AND created_at >= $2::bigint AND created_at <= $3::bigint AND (created_at < $3::bigint OR id + 0 < $4::bigint)
ORDER BY created_at DESC, id + 0 DESC LIMIT $5::bigint;

-- name: event_named
SELECT id FROM belfry_events WHERE name = $1::text;

-- name: stored_events
SELECT id, status, first_status, created_at, due_at, recipients, coalesce(nullif(type, ''), former_type, ''),
    coalesce((SELECT n.audience FROM belfry_plans n WHERE n.event = p.id), ''),
    coalesce((SELECT n.topic FROM belfry_plans n WHERE n.event = p.id), ''),
    name, type, title, body, url, category, key, data, schema_version, occurred_at, expires_at, extras
FROM belfry_events p WHERE id = ANY($1::bigint[]);

-- name: first_recipients
SELECT name FROM belfry_recipients WHERE event = $1::bigint ORDER BY name LIMIT $2::bigint;

-- name: first_event_between
SELECT name FROM belfry_events WHERE name > $1::text AND name < $2::text ORDER BY name LIMIT 1;

-- name: inboxes_from
SELECT name FROM belfry_heads WHERE name >= $1::text AND name < $2::text ORDER BY name LIMIT $3::bigint;

-- name: events_waiting_for
SELECT r.event, coalesce((SELECT p.size FROM belfry_events p WHERE p.id = r.event), 0) FROM belfry_recipients r
WHERE r.name || '' = $1::text AND r.event + 0 > $2::bigint ORDER BY r.event + 0 LIMIT $3::bigint;

-- name: events_of_actor
SELECT id, size FROM belfry_events WHERE actor = $1::bytea AND id + 0 > $2::bigint ORDER BY id + 0 LIMIT $3::bigint;
