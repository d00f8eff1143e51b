CREATE TABLE IF NOT EXISTS {table} (id bigserial PRIMARY KEY, event json NOT NULL)
