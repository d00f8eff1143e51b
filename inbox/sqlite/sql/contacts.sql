-- name: lock_endpoint
SELECT ?1;

-- name: release_endpoint
DELETE FROM belfry_subscriptions WHERE digest = ?1 AND owner <> ?2;

-- name: forget_endpoints
DELETE FROM belfry_subscriptions WHERE digest = ?1;
