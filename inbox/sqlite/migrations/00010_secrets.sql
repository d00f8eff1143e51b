-- +goose Up

-- The key that signs links. It is here so that no rotation of credentials ends it.
CREATE TABLE belfry_secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;
