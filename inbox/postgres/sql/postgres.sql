-- name: settings
-- Settings last for one transaction, since a pooler may change the session under
-- us. Every lookup is by an index from a list of keys, so the planner gets no
-- other choice: statistics of an empty or fast-growing table would mislead it.
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
    set_config('enable_material', 'off', true), set_config('jit', 'off', true),
    set_config('plan_cache_mode', 'force_generic_plan', true);

-- name: write_settings
-- A replica that freezes inside a transaction must not keep its locks.
SELECT set_config('lock_timeout', $1::text, true), set_config('idle_in_transaction_session_timeout', '15s', true),
    CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END;

-- name: append_settings
-- append_plain joins only its own arrays, which nested loops would square.
SELECT set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true),
    set_config('plan_cache_mode', 'force_generic_plan', true), set_config('work_mem', '32MB', true);

-- name: now
SELECT (extract(epoch FROM now()) * 1000000)::bigint;

-- name: append_plain
-- Events come sorted by name. The sort of the inboxes reads all of fresh, so
-- every event is locked before the first head.
WITH given AS (
    SELECT * FROM unnest($1::text[], $2::bytea[], $3::bigint[], $4::bigint[], $5::text[], $6::bytea[], $7::bytea[],
        $8::bytea[], $9::bytea[], $10::bytea[], $11::bytea[], $12::bigint[], $13::bigint[], $14::bigint[])
        AS r (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
            schema_version, occurred_at, expires_at)
), clock AS MATERIALIZED (
    SELECT (extract(epoch FROM now()) * 1000000)::bigint AS now
), inserted AS (
    INSERT INTO belfry_events (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
        schema_version, occurred_at, expires_at, sweep_at, status, first_status, due_at, created_at)
    SELECT given.*, greatest(expires_at, 0), 'stored', 'stored', (SELECT now FROM clock), (SELECT now FROM clock) FROM given
    ON CONFLICT (name) DO NOTHING
    RETURNING id, name, category
), fresh AS (
    SELECT r.number, r.digest, inserted.id, inserted.category
    FROM unnest($1::text[], $15::bytea[]) WITH ORDINALITY AS r (name, digest, number)
    JOIN inserted ON inserted.name = r.name
), wanted AS (
    SELECT r.name COLLATE "C" AS name, fresh.id AS event, fresh.number, fresh.digest,
        row_number() OVER (PARTITION BY r.name COLLATE "C" ORDER BY r.place ROWS UNBOUNDED PRECEDING) AS place
    FROM unnest($16::text[], $17::bigint[]) WITH ORDINALITY AS r (name, number, place)
    JOIN fresh ON fresh.number = r.number
), added AS (
    SELECT name, count(*) AS items FROM wanted GROUP BY name
), moved AS (
    INSERT INTO belfry_heads AS h (name, seq, items, unread, unseen, tag, prev_tag, floor_tag, oldest)
    SELECT name, items, items, items, items, (SELECT now FROM clock), (SELECT now FROM clock), (SELECT now FROM clock),
        CASE WHEN items > $18::bigint THEN 1 ELSE (SELECT now FROM clock) END
    FROM added ORDER BY name
    ON CONFLICT (name) DO UPDATE
    SET seq = h.seq + excluded.seq, items = h.items + excluded.seq,
        unread = h.unread + excluded.seq, unseen = h.unseen + excluded.seq,
        prev_tag = h.tag, tag = greatest(h.tag, excluded.tag),
        oldest = CASE WHEN h.items + excluded.seq > $18::bigint THEN 1
            WHEN h.oldest = 0 THEN greatest(h.tag, excluded.tag) ELSE h.oldest END
    RETURNING id, name, seq, tag, prev_tag, unread, unseen
), heads AS (
    SELECT moved.*, moved.seq - added.items AS prev_seq FROM moved JOIN added ON added.name = moved.name
), logged AS (
    INSERT INTO belfry_entries (inbox, seq, tag, kind, shelf, event, category)
    SELECT heads.id, heads.prev_seq + wanted.place, heads.tag, 1, 1, wanted.event, wanted.digest
    FROM wanted JOIN heads ON heads.name = wanted.name
), counted AS (
    INSERT INTO belfry_categories AS c (inbox, digest, unread, unseen, category)
    SELECT heads.id, s.digest, s.items, s.items, fresh.category
    FROM (
        SELECT name, digest, count(*) AS items, min(number) AS number FROM wanted WHERE digest IS NOT NULL GROUP BY name, digest
    ) s JOIN heads ON heads.name = s.name JOIN fresh ON fresh.number = s.number
    ON CONFLICT (inbox, digest) DO UPDATE SET unread = c.unread + excluded.unread, unseen = c.unseen + excluded.unseen
), recorded AS (
    INSERT INTO belfry_commits (created_at, hints)
    SELECT (SELECT now FROM clock), string_agg(int8send(id) || int8send(seq), '') FROM moved HAVING count(*) > 0
    RETURNING id
)
SELECT coalesce((SELECT id FROM recorded), 0), ARRAY(SELECT number FROM fresh),
    array_agg(name), array_agg(prev_seq), array_agg(tag), array_agg(prev_tag), array_agg(unread), array_agg(unseen)
FROM heads;

-- name: published_since
SELECT created_at > extract(epoch FROM now()) * 1000000 - $1::bigint FROM belfry_events WHERE id > 0 ORDER BY id DESC LIMIT 1;
