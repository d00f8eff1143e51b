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

-- name: now
SELECT (extract(epoch FROM now()) * 1000000)::bigint;

-- name: append_plain
-- Stores all of the events, or returns those that are known and stores none. So
-- the caller can group and number the rows, and subscripts do the work of joins.
-- Events and inboxes come sorted by name. The inboxes wait for fresh, so every
-- event is locked before the first head. unnest is cheaper in a select list than
-- in FROM, where it copies its rows.
WITH known AS (
    SELECT ARRAY(SELECT name FROM belfry_events WHERE name = ANY($1::text[])) AS names
), inserted AS (
    INSERT INTO belfry_events (name, fingerprint, recipients, size, type, title, body, url, category, key, data,
        schema_version, occurred_at, expires_at, sweep_at, status, first_status, due_at, created_at)
    SELECT unnest($1::text[]), unnest($2::bytea[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::text[]),
        unnest($6::bytea[]), unnest($7::bytea[]), unnest($8::bytea[]), unnest($9::bytea[]), unnest($10::bytea[]),
        unnest($11::bytea[]), unnest($12::bigint[]), unnest($13::bigint[]), unnest($14::bigint[]),
        greatest(unnest($14::bigint[]), 0), 'stored', 'stored', now, now
    FROM (SELECT (extract(epoch FROM now()) * 1000000)::bigint AS now FROM known WHERE cardinality(names) = 0 OFFSET 0) clock
    RETURNING id, created_at
), fresh AS (
    SELECT array_agg(id ORDER BY id) AS ids, max(created_at) AS now FROM inserted
), moved AS (
    INSERT INTO belfry_heads AS h (name, seq, items, unread, unseen, tag, prev_tag, floor_tag, oldest)
    SELECT name, items, items, items, items, now, now, now, CASE WHEN items > $15::bigint THEN 1 ELSE now END
    FROM (SELECT unnest($16::text[]) AS name, unnest($17::bigint[]) AS items, now FROM fresh WHERE now IS NOT NULL) added
    ON CONFLICT (name) DO UPDATE
    SET seq = h.seq + excluded.seq, items = h.items + excluded.seq,
        unread = h.unread + excluded.seq, unseen = h.unseen + excluded.seq,
        prev_tag = h.tag, tag = greatest(h.tag, excluded.tag),
        oldest = CASE WHEN h.items + excluded.seq > $15::bigint THEN 1
            WHEN h.oldest = 0 THEN greatest(h.tag, excluded.tag) ELSE h.oldest END
    RETURNING id, name, seq, tag, prev_tag, unread, unseen
), heads AS (
    SELECT array_agg(id) AS ids, array_agg(seq) AS seqs, array_agg(tag) AS tags, array_agg(prev_tag) AS prev_tags,
        array_agg(unread) AS unread, array_agg(unseen) AS unseen, string_agg(int8send(id) || int8send(seq), '') AS hints
    FROM (SELECT * FROM moved ORDER BY name) sorted
), logged AS (
    INSERT INTO belfry_entries (inbox, seq, tag, kind, shelf, event, category)
    SELECT ids[head], seqs[head] - later, tags[head], 1, 1, (SELECT ids FROM fresh)[event], digest
    FROM (
        SELECT ids, seqs, tags, unnest($18::bigint[]) AS head, unnest($19::bigint[]) AS later,
            unnest($20::bigint[]) AS event, unnest($21::bytea[]) AS digest
        FROM heads WHERE ids IS NOT NULL
    ) items
), counted AS (
    INSERT INTO belfry_categories AS c (inbox, digest, unread, unseen, category)
    SELECT ids[head], digest, items, items, ($26::bytea[])[category]
    FROM (
        SELECT ids, unnest($22::bigint[]) AS head, unnest($23::bytea[]) AS digest,
            unnest($24::bigint[]) AS items, unnest($25::bigint[]) AS category
        FROM heads WHERE ids IS NOT NULL
    ) tallies
    ON CONFLICT (inbox, digest) DO UPDATE SET unread = c.unread + excluded.unread, unseen = c.unseen + excluded.unseen
), recorded AS (
    INSERT INTO belfry_commits (created_at, hints)
    SELECT (SELECT now FROM fresh), hints FROM heads WHERE ids IS NOT NULL
    RETURNING id
)
SELECT (SELECT names FROM known), coalesce((SELECT id FROM recorded), 0), seqs, tags, prev_tags, unread, unseen FROM heads;

-- name: published_since
SELECT created_at > extract(epoch FROM now()) * 1000000 - $1::bigint FROM belfry_events WHERE id > 0 ORDER BY id DESC LIMIT 1;
