-- name: touch_jobs
UPDATE river_job SET attempted_at = datetime('now', 'subsec') WHERE id = ?1 AND state = 'running';

-- name: rescue_jobs
UPDATE river_job SET state = 'available'
WHERE state = 'running' AND attempted_at < datetime('now', 'subsec', (-?1 / 1e6) || ' seconds')
RETURNING id;

-- name: release_jobs
UPDATE river_job SET state = 'available'
WHERE id IN (
    SELECT id FROM river_job
    WHERE state IN ('scheduled', 'retryable') AND queue = ?3 AND priority = 1
        AND scheduled_at <= datetime('now', 'subsec', (?1 / 1e6) || ' seconds') LIMIT ?2);

-- name: job_ages
SELECT kind, unixepoch('subsec') - unixepoch(min(scheduled_at), 'subsec') FROM river_job WHERE state = 'available' GROUP BY kind;

-- name: published_since
SELECT created_at > unixepoch('subsec') * 1000000 - ?1 FROM belfry_events ORDER BY id DESC LIMIT 1;
