package testbroker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

// cdcSend gives each message a transaction, and waits only for the last to be on disk.
const cdcSend = `
CREATE PROCEDURE pg_temp.send(prefix text, bodies bytea[]) LANGUAGE plpgsql AS $$
DECLARE body bytea;
BEGIN
	FOREACH body IN ARRAY bodies LOOP
		SET LOCAL synchronous_commit = off;
		PERFORM pg_logical_emit_message(true, prefix, body);
		COMMIT;
	END LOOP;
	PERFORM pg_logical_emit_message(true, 'flush', '');
END $$`

// cdcBroker has no server if it is the user's own.
type cdcBroker struct {
	server *testenv.Postgres
	url    string
}

// NewCDC starts a Postgres with logical decoding, or uses BELFRY_TEST_CDC_URL.
func NewCDC() (Broker, error) {
	if url := os.Getenv("BELFRY_TEST_CDC_URL"); url != "" {
		return &cdcBroker{url: url}, nil
	}
	server, err := testenv.NewPostgres(testenv.PostgresOptions{Settings: []string{"wal_level=logical"}})
	if err != nil {
		return nil, err
	}
	return &cdcBroker{server: server, url: server.URL()}, nil
}

// NewLog makes the slot itself, since a slot has only what is sent after it was made.
func (b *cdcBroker) NewLog(ctx context.Context, _ int) (Log, error) {
	log := &cdcLog{url: b.url, name: "belfry_test_" + strings.ToLower(rand.Text()[:8])}
	return log, log.execute(ctx,
		"CREATE PUBLICATION "+log.name,
		"SELECT pg_create_logical_replication_slot('"+log.name+"', 'pgoutput')")
}

func (b *cdcBroker) Restart() error {
	if b.server == nil {
		return fmt.Errorf("restart the Postgres at BELFRY_TEST_CDC_URL: %w", errors.ErrUnsupported)
	}
	b.server.Stop()
	return b.server.Start()
}

func (b *cdcBroker) Close() {
	if b.server != nil {
		b.server.Close()
	}
}

// cdcLog has one name for its slot, its publication and its prefix.
type cdcLog struct{ url, name string }

func (l *cdcLog) Settings() string {
	return fmt.Sprintf("cdc: {url: %q, slot: %[2]s, publication: %[2]s, prefix: %[2]s}", l.url, l.name)
}

func (l *cdcLog) Send(ctx context.Context, messages ...Message) error {
	conn, err := pgx.Connect(ctx, l.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, cdcSend); err != nil {
		return err
	}
	for chunk := range slices.Chunk(messages, 10_000) {
		bodies := make([][]byte, len(chunk))
		for i, message := range chunk {
			bodies[i] = append([]byte{}, message.Body...) // Never nil, which would be NULL.
		}
		if _, err := conn.Exec(ctx, "CALL pg_temp.send($1, $2)", l.name, bodies); err != nil {
			return err
		}
	}
	return nil
}

// Close tries for a while, because a slot is in use until Postgres notices that its reader has gone.
func (l *cdcLog) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	drop := "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '" + l.name + "'"
	for l.execute(ctx, drop, "DROP PUBLICATION IF EXISTS "+l.name) != nil && routine.Sleep(ctx, 50*time.Millisecond) {
	}
}

func (l *cdcLog) execute(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, l.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}
