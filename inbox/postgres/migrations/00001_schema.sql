-- +goose Up

-- Times are Unix microseconds. A name is an identity key, so one tenant's rows
-- are one range of it. docs/storage.md describes each table.

-- A publish changes no indexed column here, so its updates stay on their page.
CREATE TABLE belfry_heads (
    id        bigint GENERATED ALWAYS AS IDENTITY (CACHE 64) PRIMARY KEY,
    seq       bigint NOT NULL DEFAULT 0,
    tag       bigint NOT NULL,
    prev_tag  bigint NOT NULL DEFAULT 0,
    floor_seq bigint NOT NULL DEFAULT 0,
    floor_tag bigint NOT NULL,
    items     bigint NOT NULL DEFAULT 0,
    unread    bigint NOT NULL DEFAULT 0,
    unseen    bigint NOT NULL DEFAULT 0,
    acked     bigint NOT NULL DEFAULT 0,
    oldest    bigint NOT NULL DEFAULT 0,
    name      text COLLATE "C" NOT NULL UNIQUE
) WITH (fillfactor = 60);
CREATE INDEX belfry_heads_oldest ON belfry_heads (oldest) WHERE oldest > 0;

CREATE TABLE belfry_events (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at     bigint NOT NULL,
    due_at         bigint NOT NULL,
    occurred_at    bigint NOT NULL,
    expires_at     bigint NOT NULL,
    schema_version bigint NOT NULL,
    sweep_at       bigint NOT NULL,
    swept_to       bigint NOT NULL DEFAULT 0,
    recipients     integer NOT NULL,
    size           integer NOT NULL,
    sweep          smallint NOT NULL DEFAULT 0,
    name           text COLLATE "C" NOT NULL UNIQUE,
    status         text NOT NULL,
    first_status   text NOT NULL,
    fingerprint    bytea,
    type           text NOT NULL,
    title          bytea,
    body           bytea,
    url            bytea,
    category       bytea,
    key            bytea,
    data           bytea
);
CREATE INDEX belfry_events_sweep ON belfry_events (sweep_at) WHERE sweep_at > 0;
CREATE INDEX belfry_events_scheduled ON belfry_events (due_at, created_at) WHERE status = 'scheduled';

CREATE TABLE belfry_entries (
    inbox    bigint NOT NULL,
    seq      bigint NOT NULL,
    tag      bigint NOT NULL,
    event    bigint,
    target   bigint NOT NULL DEFAULT 0,
    kind     smallint NOT NULL,
    shelf    smallint NOT NULL,
    marks    smallint NOT NULL DEFAULT 0,
    category bytea,
    action   text,
    targets  bytea,
    PRIMARY KEY (inbox, seq)
);
-- A query by this expression can use no other index, whatever the statistics.
CREATE INDEX belfry_entries_shelf ON belfry_entries ((inbox * 4 + shelf), seq) WHERE shelf > 0;
CREATE INDEX belfry_entries_event ON belfry_entries (event, (inbox + 0)) WHERE event IS NOT NULL;

CREATE TABLE belfry_categories (
    inbox    bigint NOT NULL,
    unread   bigint NOT NULL,
    unseen   bigint NOT NULL,
    digest   bytea NOT NULL,
    category bytea,
    PRIMARY KEY (inbox, digest)
) WITH (fillfactor = 70);

CREATE TABLE belfry_revocations (
    digest     bytea PRIMARY KEY,
    revoked_at bigint NOT NULL
);

CREATE TABLE belfry_commits (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at   bigint NOT NULL,
    leased_until bigint NOT NULL DEFAULT 0,
    owner        text NOT NULL DEFAULT '',
    hints        bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
ALTER TABLE belfry_commits ALTER hints SET STORAGE EXTERNAL;
