-- name: save_reports
INSERT INTO belfry_stats (app, report, replica, saved_at)
SELECT r.app, r.report, $3::text, $4::bigint FROM unnest($1::text[], $2::bytea[]) AS r (app, report)
WHERE true ON CONFLICT (app, replica) DO UPDATE SET report = excluded.report, saved_at = excluded.saved_at;

-- name: delete_report
DELETE FROM belfry_stats WHERE app = $1::text AND replica = $2::text;

-- name: prune_reports
DELETE FROM belfry_stats WHERE app >= '' AND saved_at < $1::bigint;

-- name: reports
SELECT replica, saved_at, report FROM belfry_stats WHERE app = $1::text ORDER BY replica DESC LIMIT $2::bigint;

-- name: scheduled_of_app
SELECT count(*), coalesce(min(due_at), $4::bigint) FROM (SELECT due_at FROM belfry_events
    WHERE '' || status = 'scheduled' AND name || '' > $1::text AND name || '' < $2::text LIMIT $3::bigint) waiting;

-- name: queued_of_app
SELECT count(*), coalesce(min(due_at), $4::bigint) FROM (SELECT due_at FROM belfry_events
    WHERE '' || status = 'queued' AND name || '' > $1::text AND name || '' < $2::text LIMIT $3::bigint) waiting;

-- name: count_letters_of_app
SELECT count(*) FROM (SELECT 1 FROM belfry_dead_letters WHERE '' || app = $1::text AND replayed_at = 0 LIMIT $2::bigint) waiting;
