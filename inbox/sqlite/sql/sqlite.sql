-- name: insert_events
INSERT INTO belfry_events (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
    schema_version, occurred_at, expires_at, sweep_at, status, first_status, tenant, actor, extras, due_at, created_at)
VALUES (?14, ?10, ?2, ?3, ?11, ?16, ?17, ?15, ?12, ?13, ?18, ?4, ?5, ?6, max(?6, 0), ?8, ?8, ?9, ?19, ?20,
    max(?7, :now + ?1), :now + ?1)
ON CONFLICT (name) DO NOTHING;

-- name: insert_events_result
SELECT last_insert_rowid(), ?1 WHERE changes() > 0;

-- name: claim_heads
INSERT INTO belfry_heads (name, seq, items, unread, unseen, tag, floor_tag, oldest) VALUES (?1, ?2, ?2, ?2, ?2, :now, :now, :now)
ON CONFLICT (name) DO UPDATE
SET seq = seq + ?2, items = items + ?2, unread = unread + ?2, unseen = unseen + ?2, prev_tag = tag, tag = max(tag, :now)
RETURNING name, id, seq, tag, floor_seq, floor_tag, items, unread, unseen, acked, oldest, spared, mutes, prev_tag;

-- name: save_acks
UPDATE belfry_heads SET acked = ?2 WHERE id = ?1 AND acked < ?2;

-- name: drop_empty_categories
DELETE FROM belfry_categories WHERE inbox = ?1 AND digest = ?2 AND unread = 0;

-- name: published_since
SELECT created_at > unixepoch('subsec') * 1000000 - ?1 FROM belfry_events ORDER BY id DESC LIMIT 1;
