-- name: tenants_with_plans
SELECT DISTINCT tenant FROM (SELECT tenant FROM belfry_plans WHERE due_at <= $1::bigint LIMIT 1000000) due;

-- name: claim_plans
SELECT event, audience, topic, reached, escalate_after, escalate_unless, traceparent, tracestate, steps, left_out,
    coalesce((SELECT p.recipients FROM belfry_events p WHERE p.id = n.event), 0),
    coalesce((SELECT p.name FROM belfry_events p WHERE p.id = n.event AND n.audience = 'everyone'), '')
FROM belfry_plans n WHERE tenant = $1::bytea AND greatest(due_at, turn_at) <= $2::bigint
ORDER BY greatest(due_at, turn_at), created_at LIMIT $3::bigint FOR UPDATE SKIP LOCKED;

-- name: lock_recipients
SELECT name FROM belfry_recipients WHERE event = $1::bigint AND name > $2::text ORDER BY name LIMIT $3::bigint FOR UPDATE;

-- name: inbox_ids
SELECT name, id FROM belfry_heads WHERE name = ANY($1::text[]);

-- name: delete_recipients
DELETE FROM belfry_recipients WHERE event = $1::bigint AND name > $2::text AND name <= $3::text;

-- name: save_plans
UPDATE belfry_plans SET reached = r.reached, turn_at = r.turn_at
FROM unnest($1::bigint[], $2::text[], $3::bigint[]) AS r (event, reached, turn_at) WHERE belfry_plans.event = ANY(ARRAY[r.event]);

-- name: delete_plans
DELETE FROM belfry_plans WHERE event = ANY($1::bigint[]);

-- name: delete_all_recipients
DELETE FROM belfry_recipients WHERE event = ANY($1::bigint[]);

-- name: cancel_revisits
DELETE FROM belfry_tasks WHERE '' || queue = 'revisit' AND event = ANY($1::bigint[]) AND seq = 0;

-- name: count_recipients
UPDATE belfry_events SET recipients = recipients + r.added, status = CASE
    WHEN status = 'retracted' THEN status
    WHEN (SELECT 1 FROM belfry_plans n WHERE n.event = r.id) IS NULL
        AND (SELECT 1 FROM belfry_tasks t WHERE '' || t.queue = 'revisit' AND t.event = r.id AND t.seq = 0 LIMIT 1) IS NULL THEN 'stored'
    ELSE 'queued' END
FROM unnest($1::bigint[], $2::bigint[]) AS r (id, added) WHERE belfry_events.id = ANY(ARRAY[r.id]);

-- name: backlog
SELECT count(*), coalesce(min(due_at), $1::bigint), coalesce(min(greatest(due_at, turn_at)), $1::bigint)
FROM belfry_plans WHERE due_at <= $1::bigint;
