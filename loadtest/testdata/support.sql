-- Fills an empty store of app load with :events events of the last 80 days, 100 to an inbox.
-- Tenant crowd has 60% of the inboxes, and 80 others share the rest, but for the one
-- of tenant tiny. Of the items, 70% are read, 8% deleted and 2% retracted, and a third
-- have an actor. There is a dead letter for 1,000 events, and a schedule for 5,000.

CREATE TEMPORARY TABLE shape AS
SELECT :events / 100 AS users, now, now - 80 * 86400000000 AS start, 80 * 86400000000 / :events AS step
FROM (SELECT (extract(epoch FROM now()) * 1000000)::bigint AS now) clock;

CREATE TEMPORARY VIEW inboxes AS
SELECT u + 1 AS id, 'load:' || length(tenant) || ':' || tenant || ':' AS prefix, u::text AS local
FROM (SELECT u, CASE WHEN u = 9 THEN 'tiny' WHEN u % 10 < 6 THEN 'crowd' ELSE 't' || u % 200 END AS tenant
    FROM generate_series(0, :events / 100 - 1) u) named;

CREATE TEMPORARY VIEW items AS
SELECT (seq - 1) * users + inboxes.id AS event, inboxes.id AS inbox, prefix, seq, start + ((seq - 1) * users + inboxes.id) * step AS at,
    CASE WHEN seq % 50 = 7 THEN 'retracted' WHEN seq % 10 = 7 THEN 'deleted' WHEN seq % 10 IN (0, 9) THEN 'unread' ELSE 'read' END AS state
FROM shape, generate_series(1, 100) seq, inboxes;

INSERT INTO belfry_heads (id, name, seq, acked, tag, floor_tag, oldest, items, unread, unseen) OVERRIDING SYSTEM VALUE
SELECT id, prefix || local, 100, 100, now, start, start + id * step, 90, 20, 20 FROM shape, inboxes;

INSERT INTO belfry_events (id, name, created_at, due_at, occurred_at, expires_at, schema_version, sweep_at, recipients, size,
    status, first_status, fingerprint, type, former_type, title, data, actor, extras) OVERRIDING SYSTEM VALUE
SELECT event, prefix || 'e' || event, at, at, -62135596800000000, -62135596800000000, 1, 0, 1, CASE WHEN held THEN 300 ELSE 0 END,
    CASE WHEN state = 'retracted' THEN state ELSE 'stored' END, 'stored', int8send(event) || int8send(at),
    CASE WHEN held THEN type ELSE '' END, CASE WHEN NOT held THEN type END,
    CASE WHEN held THEN ('Something happened to order ' || event)::bytea END,
    CASE WHEN held THEN ('"' || repeat('x', 254) || '"')::bytea END,
    CASE WHEN held AND seq % 3 = 0 THEN substr(sha256((prefix || 'bot')::bytea), 1, 16) END,
    CASE WHEN held AND seq % 3 = 0 THEN '\x16'::bytea || '{"actor":{"id":"bot"}}'::bytea END
FROM (SELECT *, state IN ('read', 'unread') AS held, 'kind.' || (inbox + seq) % 12 AS type FROM items) i ORDER BY event;

INSERT INTO belfry_entries (inbox, seq, tag, event, kind, shelf, marks, seen_at, read_at, removed_at)
SELECT inbox, seq, at, event, 1, CASE state WHEN 'unread' THEN 1 WHEN 'read' THEN 2 ELSE 0 END,
    CASE state WHEN 'read' THEN 7 WHEN 'deleted' THEN 1025 WHEN 'retracted' THEN 8193 ELSE 0 END,
    CASE WHEN state = 'read' THEN at + 1 END, CASE WHEN state = 'read' THEN at + 2 END,
    CASE WHEN state IN ('deleted', 'retracted') THEN at + 3 END
FROM items ORDER BY event;

SELECT setval(pg_get_serial_sequence('belfry_events', 'id'), :events), setval(pg_get_serial_sequence('belfry_heads', 'id'), users) FROM shape;

-- The schedules are the oldest events of all, which is the hard case for a search.
WITH scheduled AS (
    INSERT INTO belfry_events (name, created_at, due_at, occurred_at, expires_at, schema_version, sweep_at, recipients, size,
        status, first_status, type, title)
    SELECT 'load:5:crowd:later' || i, start - i, now + 86400000000, -62135596800000000, -62135596800000000, 1, 0, 0, 16,
        'scheduled', 'scheduled', 'reminder', 'Remember'
    FROM shape, generate_series(1, :events / 5000) i RETURNING id, created_at, due_at
), planned AS (
    INSERT INTO belfry_plans (event, tenant, created_at, due_at, escalate_after, escalate_unless, traceparent, audience, topic)
    SELECT id, substr(sha256('load:5:crowd'), 1, 16), created_at, due_at, 0, '', '', 'users', '' FROM scheduled
)
INSERT INTO belfry_recipients (event, name) SELECT id, 'load:5:crowd:' || id % 100 * 10 FROM scheduled;

INSERT INTO belfry_dead_letters (digest, app, tenant, source, reason, message, payload, attempts, failed_at, exact)
SELECT int8send(i), 'load', 'load:5:crowd', 'orders', 'missing_field', 'type is required',
    ('{"users":["nobody"],"data":"' || repeat('x', 254) || '"}')::bytea, 1, start + i * 1000 * step, 1
FROM shape, generate_series(1::bigint, :events / 1000) i;
