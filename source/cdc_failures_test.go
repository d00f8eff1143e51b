package source_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
	"github.com/belfry-gateway/belfry/source/cdc"
)

func expectSlotRefused(t *testing.T, opened source.Source, cause string) {
	t.Helper()
	_, err := opened.Acquire(t.Context())
	expectFailure(t, err, cause)
	if strings.Contains(err.Error(), "hunter") {
		t.Errorf("the password is in %v", err)
	}
}

func TestCDCNeedsLogicalDecoding(t *testing.T) {
	expectSlotRefused(t, connectShop(t, testenv.PostgresURL(t)).open(t, roomy), "wal_level is replica; set it to logical")
}

func TestCDCFailures(t *testing.T) {
	t.Parallel()
	certificate, err := testenv.NewCertificate(t.TempDir())
	must(t, err)
	server := startLogicalPostgres(t, certificate)

	t.Run("a server shuts down though entries are unacknowledged", func(t *testing.T) {
		s := newShop(t, server)
		opened := s.open(t, roomy)
		reader := acquire(t, opened)
		s.do(t, emit("held"))
		expect(t, reader, "held")
		// The next start reads the rules that the next test needs.
		s.do(t, `COPY (VALUES ('host all postgres all trust'), ('hostssl all all all scram-sha-256')) TO '`+s.ask(t, "current_setting('hba_file')")+"'")

		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			server.Stop()
		}()
		// The helper would kill the server after 30 s.
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		for reader.Renew(t.Context()) == nil && routine.Sleep(ctx, 10*time.Millisecond) {
		}
		_ = reader.Release(t.Context()) // The server may have hung up.
		<-stopped
		must(t, ctx.Err())
		expectSlotRefused(t, opened, "connection refused")
		must(t, server.Start())
		expect(t, acquire(t, s.open(t, roomy)), "held")
	})

	t.Run("a role needs TLS, its password, REPLICATION and a publication", func(t *testing.T) {
		s := newShop(t, server)
		s.do(t, "CREATE ROLE reader LOGIN PASSWORD 'hunter2'")
		plain := strings.Replace(s.url, "postgres@", "reader:hunter2@", 1)
		secure := strings.Replace(plain, "sslmode=disable", "sslmode=verify-full&sslrootcert="+certificate.CertFile, 1)
		open := func(url string) source.Source { return (&shop{url: url, slot: s.slot}).open(t, roomy) }

		expectSlotRefused(t, open(plain), "no encryption")
		expectSlotRefused(t, open(strings.Replace(plain, "disable", "verify-full", 1)), "certificate")
		expectSlotRefused(t, open(strings.Replace(secure, "hunter2", "hunter3", 1)), "password authentication failed")
		opened := open(secure)
		expectSlotRefused(t, opened, `cannot run CREATE PUBLICATION "belfry"`)
		s.do(t, "CREATE TABLE t (id int); CREATE PUBLICATION belfry FOR TABLE t")
		expectSlotRefused(t, opened, "use replication slots")
		s.do(t, "ALTER ROLE reader REPLICATION")
		reader := acquire(t, opened)
		s.do(t, "INSERT INTO t VALUES (1)")
		must(t, reader.Ack(t.Context(), expect(t, reader, rowChange("insert", "t", `{"id":1}`, "null"))))
		must(t, reader.Renew(t.Context()))
	})

	t.Run("a slot of another database or kind is left alone", func(t *testing.T) {
		s, other := newShop(t, server), newShop(t, server)
		acquire(t, other.open(t, roomy))
		s.do(t, "SELECT pg_create_physical_replication_slot('"+s.slot+"')")
		expectSlotRefused(t, s.open(t, roomy), "give the source another slot")
		s.slot = other.slot
		expectSlotRefused(t, s.open(t, roomy), "exists for another database")
	})

	t.Run("a publication may not have Belfry's own tables", func(t *testing.T) {
		s := newShop(t, server)
		opened := s.open(t, roomy)
		reader := acquire(t, opened)
		s.do(t, "CREATE TABLE belfry_events (id int); CREATE TABLE belfry_outbox (id int); ALTER PUBLICATION belfry ADD TABLE belfry_events, belfry_outbox",
			"INSERT INTO belfry_events VALUES (1); INSERT INTO belfry_outbox VALUES (2)")
		_, err := reader.Fetch(t.Context())
		expectFailure(t, err, "has Belfry's own tables")
		_ = reader.Release(t.Context()) // It repeats that error.
		s.awaitSlot(t, nil, "NOT active")
		expectSlotRefused(t, opened, "has Belfry's own tables")

		s.do(t, "ALTER PUBLICATION belfry DROP TABLE belfry_events")
		expect(t, acquire(t, opened), rowChange("insert", "belfry_outbox", `{"id":2}`, "null"))
	})

	t.Run("a slot that is older than its publication says so", func(t *testing.T) {
		s := newShop(t, server)
		s.do(t, "SELECT pg_create_logical_replication_slot('"+s.slot+"', 'pgoutput')", "CREATE TABLE t AS SELECT 1", emit("after"))
		entries, err := acquire(t, s.open(t, roomy)).Fetch(t.Context())
		// From version 18 on, Postgres passes over such rows.
		if err != nil || string(entries[0].Payload) != "after" {
			expectFailure(t, err, "from a time without the publication")
		}
	})

	t.Run("an invalidated slot is down until it is dropped, and the loss is logged", func(t *testing.T) {
		s := newShop(t, server)
		var logged bytes.Buffer
		settings := config.CDC{URL: s.url, Slot: s.slot, Publication: "belfry", Prefix: "belfry"}
		opened, err := cdc.New(settings, roomy, slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelError})))
		must(t, err)
		t.Cleanup(func() { opened.Close() })
		must(t, acquire(t, opened).Release(t.Context()))

		s.do(t, "ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()")
		for range 20 {
			if s.ask(t, "SELECT wal_status FROM pg_replication_slots WHERE slot_name = '"+s.slot+"'") != "lost" {
				s.do(t, emit("lost"), "SELECT pg_switch_wal()", "CHECKPOINT")
			}
		}
		expectSlotRefused(t, opened, "the slot was invalidated")
		if logged.Len() > 0 {
			t.Errorf("the first slot was logged as a loss: %s", &logged)
		}
		s.do(t, "SELECT pg_drop_replication_slot('"+s.slot+"')")
		reader := acquire(t, opened)
		s.do(t, emit("new"))
		expect(t, reader, "new")
		if !strings.Contains(logged.String(), "a replication slot was lost") {
			t.Errorf("the log has %q", &logged)
		}
	})
}
