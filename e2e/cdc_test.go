package e2e

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func TestCDCReadsBelfrysOwnDatabase(t *testing.T) {
	t.Parallel()
	postgres, err := testenv.NewPostgres(testenv.PostgresOptions{Settings: []string{"wal_level=logical"}})
	must(t, err)
	t.Cleanup(postgres.Close)
	d := startCluster(t, 2, settings{"postgres.url": postgres.URL(), "sources": []settings{{
		"cdc": settings{"url": postgres.URL()}, "app": mainApp.Name, "required": true,
		"map": `if $subject == "orders" then {id: "order-\(.new.id)", type: "order.\(.op)", users: .new.watchers, occurred_at: .new.at} end`,
	}}})
	d.awaitReader(t, 0, 1)
	stream, execute := d.connect(t, 0, mainApp.User("42"), testclient.WebSocket), connectProducer(t, postgres.URL())

	execute("CREATE TABLE orders (id bigint PRIMARY KEY, watchers int[], at timestamptz DEFAULT now()); ALTER PUBLICATION belfry ADD TABLE orders")
	execute(`SELECT pg_logical_emit_message(true, 'belfry', '{bad');
		INSERT INTO orders VALUES (9007199254740993, '{7, 42}');
		SELECT pg_logical_emit_message(true, 'belfry', '` + eventFor42("emitted") + `')`)
	d.expectEvents(t, stream, "order-9007199254740993", "emitted")

	// The slot must pass what Belfry itself wrote in storing them.
	conn, err := pgx.Connect(d.ctx, postgres.URL())
	must(t, err)
	defer conn.Close(d.ctx)
	execute("CREATE TABLE written AS SELECT pg_current_wal_lsn() AS lsn")
	d.eventually(t, func() error {
		var passed bool
		must(t, conn.QueryRow(d.ctx, "SELECT confirmed_flush_lsn > lsn FROM pg_replication_slots, written").Scan(&passed))
		if retained := d.metric(t, 0, "belfry_source_retained_bytes") + d.metric(t, 1, "belfry_source_retained_bytes"); !passed || retained == 0 {
			return fmt.Errorf("the slot has moved: %v; it retains %v bytes", passed, retained)
		}
		return nil
	})
	if letters := d.sourceLetters(t); len(letters) != 1 || letters[0].Payload != "{bad" {
		t.Errorf("the letters are %+v", letters)
	}
}
