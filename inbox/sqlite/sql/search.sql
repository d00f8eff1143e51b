-- name: newest_events
SELECT id, created_at, size, status, coalesce(nullif(type, ''), former_type, '') FROM belfry_events INDEXED BY belfry_events_newest
WHERE substr(CAST(name AS BLOB), 1, instr(name, ':') + instr(substr(name, instr(name, ':') + 1), ':') + CAST(substr(name, instr(name, ':') + 1) AS INTEGER)) = ?1
    AND created_at >= ?2 AND created_at <= ?3 AND (created_at < ?3 OR id + 0 < ?4)
ORDER BY created_at DESC, id DESC LIMIT ?5;

-- name: newest_unsettled_events
SELECT id, created_at, size, status, coalesce(nullif(type, ''), former_type, '') FROM belfry_events INDEXED BY belfry_events_unsettled
WHERE substr(CAST(name AS BLOB), 1, instr(name, ':') + instr(substr(name, instr(name, ':') + 1), ':') + CAST(substr(name, instr(name, ':') + 1) AS INTEGER)) = ?1
    AND status <> 'stored' AND status = ?6 AND created_at >= ?2 AND created_at <= ?3 AND (created_at < ?3 OR id + 0 < ?4)
ORDER BY created_at DESC, id DESC LIMIT ?5;
