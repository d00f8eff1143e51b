-- name: touch_jobs
UPDATE river_job SET attempted_at = now()
WHERE ctid = ANY(ARRAY(SELECT ctid FROM river_job WHERE state = 'running' AND id + 0 = ANY($1::bigint[]) FOR UPDATE SKIP LOCKED));

-- name: rescue_jobs
UPDATE river_job SET state = 'available'
WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM river_job
    WHERE state = 'running' AND attempted_at < now() - $1::bigint * interval '1 microsecond'
        AND kind || '' IN ('belfry_fanout', 'belfry_escalation')
    FOR UPDATE SKIP LOCKED))
RETURNING id;

-- name: release_jobs
UPDATE river_job SET state = 'available'
WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM river_job
    WHERE state IN ('scheduled', 'retryable') AND queue = $3::text AND priority = 1
        AND scheduled_at <= now() + $1::bigint * interval '1 microsecond'
    LIMIT $2::bigint FOR UPDATE SKIP LOCKED));

-- name: job_ages
SELECT kind || '', extract(epoch FROM now() - min(scheduled_at))::float8 FROM river_job WHERE state = 'available' GROUP BY 1;
