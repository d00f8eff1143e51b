-- +goose Up

-- Keys, topics, schedules, dead letters and erasure. An index on an expression
-- such as id + 0 is the only one that a query by that expression can use.

CREATE TABLE belfry_keys (
    inbox      bigint NOT NULL,
    seq        bigint NOT NULL,
    due_at     bigint NOT NULL,
    created_at bigint NOT NULL,
    digest     bytea NOT NULL,
    PRIMARY KEY (inbox, digest)
);

CREATE TABLE belfry_members (
    topic text COLLATE "C" NOT NULL,
    name  text COLLATE "C" NOT NULL,
    PRIMARY KEY (topic, name)
);
CREATE INDEX belfry_members_name ON belfry_members ((name || ''));

CREATE TABLE belfry_plans (
    event           bigint PRIMARY KEY,
    due_at          bigint NOT NULL,
    escalate_after  bigint NOT NULL,
    escalate_unless text NOT NULL,
    traceparent     text NOT NULL,
    audience        text NOT NULL,
    topic           text NOT NULL,
    reached         text NOT NULL DEFAULT ''
);
CREATE INDEX belfry_plans_due ON belfry_plans (due_at);

CREATE TABLE belfry_recipients (
    event bigint NOT NULL,
    name  text COLLATE "C" NOT NULL,
    PRIMARY KEY (event, name)
);
CREATE INDEX belfry_recipients_name ON belfry_recipients ((name || ''));

CREATE TABLE belfry_dead_letters (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    failed_at   bigint NOT NULL,
    replayed_at bigint NOT NULL DEFAULT 0,
    attempts    bigint NOT NULL,
    event       bigint,
    app         text COLLATE "C" NOT NULL,
    tenant      text COLLATE "C",
    digest      bytea NOT NULL UNIQUE,
    source      bytea,
    event_id    bytea,
    reason      bytea,
    message     bytea,
    trace_id    bytea,
    job         bytea,
    payload     bytea
);
CREATE INDEX belfry_dead_letters_app ON belfry_dead_letters (app, (id + 0));
CREATE INDEX belfry_dead_letters_tenant ON belfry_dead_letters (tenant, (id + 0)) WHERE tenant IS NOT NULL;
CREATE INDEX belfry_dead_letters_event ON belfry_dead_letters (event) WHERE event IS NOT NULL;

CREATE TABLE belfry_dead_letter_users (
    letter bigint NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (digest, letter)
);
CREATE INDEX belfry_dead_letter_users_letter ON belfry_dead_letter_users ((letter + 0));

CREATE TABLE belfry_erasures (
    tenant  text COLLATE "C" PRIMARY KEY,
    phase   smallint NOT NULL DEFAULT 0,
    reached text NOT NULL DEFAULT ''
);

CREATE TABLE belfry_debris (
    id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    inbox bigint NOT NULL,
    event bigint NOT NULL,
    cause smallint NOT NULL,
    scope bytea NOT NULL
);
CREATE INDEX belfry_debris_scope ON belfry_debris (scope, (id + 0));
