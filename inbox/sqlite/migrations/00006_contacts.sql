-- +goose Up

-- Push subscriptions and profiles.

-- digest stands for the app and the endpoint, and owner for the user in any tenant.
CREATE TABLE belfry_subscriptions (
    inbox         INTEGER NOT NULL,
    subscribed_at INTEGER NOT NULL,
    digest        BLOB NOT NULL,
    owner         BLOB NOT NULL,
    endpoint      BLOB NOT NULL,
    public_key    BLOB NOT NULL,
    auth          BLOB NOT NULL,
    PRIMARY KEY (inbox, digest)
) STRICT;
CREATE INDEX belfry_subscriptions_endpoint ON belfry_subscriptions (digest);

CREATE TABLE belfry_profiles (
    inbox INTEGER PRIMARY KEY,
    email BLOB,
    name  BLOB
) STRICT;

-- +goose StatementBegin
CREATE TRIGGER belfry_erase_contacts AFTER DELETE ON belfry_heads
BEGIN
    DELETE FROM belfry_subscriptions WHERE inbox = OLD.id;
    DELETE FROM belfry_profiles WHERE inbox = OLD.id;
END;
-- +goose StatementEnd
