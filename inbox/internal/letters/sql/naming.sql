-- name: letters_listing_user
-- The last column says that the letter is about this user alone. With an equality for its
-- BETWEEN, Postgres would drop the order, and might read the whole primary key.
SELECT u.letter, coalesce((SELECT coalesce(length(l.payload), 0) + coalesce(length(l.envelope), 0) FROM belfry_dead_letters l WHERE l.id = u.letter), 0),
    coalesce((SELECT l.exact <> 0 OR coalesce(length(l.job), 0) > 0 FROM belfry_dead_letters l WHERE l.id = u.letter), false)
    AND (SELECT 1 FROM belfry_dead_letter_users o WHERE o.letter + 0 BETWEEN u.letter + 0 AND u.letter + 0
        AND o.digest <> $1::bytea ORDER BY o.letter + 0 LIMIT 1) IS NULL
FROM belfry_dead_letter_users u WHERE u.digest = $1::bytea AND u.letter > $2::bigint ORDER BY u.letter LIMIT $3::bigint;

-- name: letters_to_search
-- The last column says that the letter does not list the user.
SELECT l.id, coalesce(length(l.payload), 0) + coalesce(length(l.envelope), 0),
    (SELECT 1 FROM belfry_dead_letter_users u WHERE u.digest = $1::bytea AND u.letter = l.id) IS NULL
FROM belfry_dead_letters l WHERE l.app || '' = $4::text AND l.id + 0 > $2::bigint AND l.exact + 0 = 0 AND coalesce(length(l.job), 0) = 0
ORDER BY l.id + 0 LIMIT $3::bigint;
