-- The publication $1, or else the one that SQL makes of that name without quotes,
-- and those of its tables that may be Belfry's.
SELECT pubname::text, ARRAY(
    SELECT tablename::text FROM pg_publication_tables AS published
    WHERE published.pubname = publication.pubname AND starts_with(tablename, 'belfry')
)
FROM pg_publication AS publication
WHERE pubname IN ($1::text, lower($1::text))
ORDER BY pubname = $1::text DESC
LIMIT 1
