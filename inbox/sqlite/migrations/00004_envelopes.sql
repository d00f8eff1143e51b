-- +goose Up

ALTER TABLE belfry_dead_letters ADD COLUMN envelope BLOB;
ALTER TABLE belfry_dead_letters ADD COLUMN exact INTEGER NOT NULL DEFAULT 0;
