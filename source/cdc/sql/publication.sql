-- The publication $1, or else the one that SQL makes of that name without quotes,
-- and whether it has a table that Belfry writes to for each message.
SELECT pubname::text, EXISTS (
    SELECT FROM pg_publication_tables AS published
    WHERE published.pubname = publication.pubname
      AND tablename IN ('belfry_heads', 'belfry_events', 'belfry_entries', 'belfry_dead_letters')
)
FROM pg_publication AS publication
WHERE pubname IN ($1::text, lower($1::text))
ORDER BY pubname = $1::text DESC
LIMIT 1
