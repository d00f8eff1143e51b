-- One row, whether or not the slot $1 exists.
SELECT current_setting('server_version_num')::int,
       current_setting('wal_level'),
       (extract(epoch FROM clock_timestamp()) * 1e6)::bigint,
       wal.written::text,
       slot.slot_name IS NOT NULL,
       -- A slot that is being made has no plugin or confirmed position yet.
       coalesce(slot.plugin IN ('pgoutput', '') AND slot.database = current_database(), false),
       coalesce(slot.confirmed_flush_lsn, '0/0')::text,
       coalesce(slot.active_pid, 0),
       -- As JSON, because the columns that say so differ between versions.
       coalesce(to_jsonb(slot) ->> 'wal_status' = 'lost' OR to_jsonb(slot) ->> 'invalidation_reason' IS NOT NULL, false),
       coalesce(greatest(wal.written - slot.restart_lsn, 0), 0)::bigint
FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) AS wal (written)
LEFT JOIN pg_replication_slots AS slot ON slot.slot_name = $1
