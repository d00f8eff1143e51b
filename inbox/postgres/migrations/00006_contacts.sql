-- +goose NO TRANSACTION
-- +goose Up

-- Push subscriptions and profiles. Older replicas keep writing meanwhile, so each
-- statement commits alone and is safe to repeat.

-- digest stands for the app and the endpoint, and owner for the user in any tenant.
CREATE TABLE IF NOT EXISTS belfry_subscriptions (
    inbox         bigint NOT NULL,
    subscribed_at bigint NOT NULL,
    digest        bytea NOT NULL,
    owner         bytea NOT NULL,
    endpoint      bytea NOT NULL,
    public_key    bytea NOT NULL,
    auth          bytea NOT NULL,
    PRIMARY KEY (inbox, digest)
);
CREATE INDEX IF NOT EXISTS belfry_subscriptions_endpoint ON belfry_subscriptions ((digest || ''::bytea));

CREATE TABLE IF NOT EXISTS belfry_profiles (
    inbox bigint PRIMARY KEY,
    email bytea,
    name  bytea
);

-- Contacts go with their inbox by a trigger, so an older replica erases them too.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION belfry_erase_contacts() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE inboxes bigint[] = ARRAY(SELECT id FROM erased);
BEGIN
    DELETE FROM belfry_subscriptions WHERE inbox = ANY(inboxes);
    DELETE FROM belfry_profiles WHERE inbox = ANY(inboxes);
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- Everyone queues behind a statement that waits for a whole table.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '200ms';
            CREATE TRIGGER belfry_erase_contacts AFTER DELETE ON belfry_heads
                REFERENCING OLD TABLE AS erased FOR EACH STATEMENT EXECUTE FUNCTION belfry_erase_contacts();
            EXIT;
        EXCEPTION
            WHEN duplicate_object THEN EXIT;
            WHEN lock_not_available THEN PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
