-- name: add_members
INSERT INTO belfry_members (topic, name) SELECT $1::text, r.name FROM unnest($2::text[]) AS r (name) WHERE true
ON CONFLICT DO NOTHING;

-- name: remove_members
DELETE FROM belfry_members WHERE topic = $1::text AND name = ANY($2::text[]);

-- name: members
SELECT name FROM belfry_members WHERE topic = $1::text AND name > $2::text ORDER BY name LIMIT $3::bigint;

-- name: members_among
SELECT name FROM belfry_members WHERE topic = $1::text AND name = ANY($2::text[]);

-- name: inboxes_between
SELECT name FROM belfry_heads WHERE name > $1::text AND name < $2::text ORDER BY name LIMIT $3::bigint;

-- name: insert_plans
INSERT INTO belfry_plans (event, due_at, audience, topic, escalate_after, escalate_unless, traceparent)
SELECT r.event, r.due_at, r.audience, r.topic, r.escalate_after, r.escalate_unless, r.traceparent
FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::text[], $7::text[])
    AS r (event, due_at, audience, topic, escalate_after, escalate_unless, traceparent);

-- name: insert_recipients
INSERT INTO belfry_recipients (event, name) SELECT r.event, r.name FROM unnest($1::bigint[], $2::text[]) AS r (event, name);

-- name: plans
SELECT event, audience, topic, reached, escalate_after, escalate_unless, traceparent FROM belfry_plans WHERE event = ANY($1::bigint[]);

-- name: lock_recipients
SELECT name FROM belfry_recipients WHERE event = $1::bigint AND name > $2::text ORDER BY name LIMIT $3::bigint FOR UPDATE;

-- name: delete_recipients
DELETE FROM belfry_recipients WHERE event = $1::bigint AND name = ANY($2::text[]);

-- name: save_plan
UPDATE belfry_plans SET reached = $2::text WHERE event = $1::bigint;

-- name: count_recipients
UPDATE belfry_events SET status = 'queued', recipients = recipients + $2::bigint WHERE id = $1::bigint;

-- name: delete_plans
DELETE FROM belfry_plans WHERE event = ANY($1::bigint[]);

-- name: delete_all_recipients
DELETE FROM belfry_recipients WHERE event = ANY($1::bigint[]);

-- name: finish_events
UPDATE belfry_events SET status = 'stored' WHERE id = ANY($1::bigint[]) AND status <> 'retracted';

-- name: backlog
SELECT count(*), coalesce(min(due_at), $1::bigint) FROM belfry_plans WHERE due_at <= $1::bigint;

-- name: escalated_item
SELECT h.name, h.acked, e.event, e.shelf, e.marks, coalesce((SELECT p.status FROM belfry_events p WHERE p.id = e.event), '')
FROM belfry_heads h, belfry_entries e WHERE h.id = $1::bigint AND e.inbox = $1::bigint AND e.seq = $2::bigint;

-- name: delete_finished_jobs
DELETE FROM river_job WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM river_job WHERE state IN ('completed', 'cancelled') AND kind || '' IN ('belfry_fanout', 'belfry_escalation')
    LIMIT $1::bigint FOR UPDATE SKIP LOCKED))
RETURNING id;
