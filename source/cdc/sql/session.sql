-- A row's text is part of its event's id, so it must not depend on a role's or
-- a server's defaults. A SQL_ASCII database would fail on converting a stray byte.
SELECT pg_backend_pid(),
       set_config('client_encoding', CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END, false),
       set_config('TimeZone', 'UTC', false),
       set_config('DateStyle', 'ISO', false),
       set_config('IntervalStyle', 'iso_8601', false),
       set_config('extra_float_digits', '3', false),
       set_config('bytea_output', 'hex', false)
