-- +goose Up

-- The key that signs links. It is here so that every replica has it, and no rotation of credentials ends it.
CREATE TABLE IF NOT EXISTS belfry_secrets (
    name  text COLLATE "C" PRIMARY KEY,
    value bytea NOT NULL
);
