package source_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
	"github.com/belfry-gateway/belfry/source/outbox"
)

type table struct {
	url, name string
	conn      *pgx.Conn
}

func newTable(t *testing.T, url, name string) *table {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return &table{url: url, name: name, conn: conn}
}

func (o *table) open(t *testing.T, limits source.Limits) source.Source {
	opened, err := outbox.New(o.url, o.name, limits)
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened
}

func (o *table) add(t *testing.T, payloads ...string) {
	name := pgx.Identifier(strings.Split(o.name, ".")).Sanitize()
	_, err := o.conn.Exec(t.Context(), "INSERT INTO "+name+" (event) SELECT unnest($1::text[])::json", pgx.QueryExecModeExec, payloads)
	must(t, err)
}

func (o *table) do(t *testing.T, statements string) {
	t.Helper()
	_, err := o.conn.Exec(t.Context(), statements)
	must(t, err)
}

func (o *table) readAsNewRole(t *testing.T) (role string) {
	role = "reader_" + strings.ToLower(rand.Text())
	o.do(t, "CREATE ROLE "+role+" LOGIN")
	address, err := url.Parse(o.url)
	must(t, err)
	address.User = url.User(role)
	o.url = address.String()
	return role
}

func TestOutbox(t *testing.T) {
	t.Parallel()
	url := os.Getenv("BELFRY_TEST_OUTBOX_URL")
	if url == "" {
		url = testenv.PostgresURL(t)
	}
	runSuite(t, func(t *testing.T) log {
		name := "belfry_test_" + rand.Text()
		o := newTable(t, url, "public."+name)
		t.Cleanup(func() {
			_, err := o.conn.Exec(context.Background(), `DROP TABLE public."`+name+`"`)
			must(t, err)
		})
		return o
	})
}

func TestOutboxBehindPgBouncer(t *testing.T) {
	t.Parallel()
	url := testenv.StartPgBouncer(t, testenv.PostgresURL(t)).URL()
	runSuite(t, func(t *testing.T) log { return newTable(t, url, "T"+rand.Text()) })
}

func TestOutboxNameIsNeverSQL(t *testing.T) {
	t.Parallel()
	url := testenv.PostgresURL(t)
	for _, name := range []string{"order", `a"; SELECT '$1`} {
		o := newTable(t, url, name)
		reader := acquire(t, o.open(t, roomy))
		o.add(t, "1")
		must(t, reader.Ack(t.Context(), expect(t, reader, "1")))
		expectBacklog(t, reader, 0)
	}
}

func TestOutboxNeverSkipsALateCommit(t *testing.T) {
	t.Parallel()
	o := newTable(t, testenv.PostgresURL(t), "events")
	reader := acquire(t, o.open(t, roomy))
	slow := newTable(t, o.url, o.name)
	slow.do(t, "BEGIN; INSERT INTO events (event) VALUES ('1')")
	o.do(t, "BEGIN; INSERT INTO events (event) VALUES ('2'); ROLLBACK")
	o.add(t, "3")
	later := expect(t, reader, "3")
	slow.do(t, "COMMIT")
	must(t, reader.Ack(t.Context(), later))
	expect(t, reader, "1")
}

func TestOutboxAsksForMoreRowsOnlyAsItGetsThem(t *testing.T) {
	t.Parallel()
	o := newTable(t, testenv.PostgresURL(t), "events")
	limits := roomy
	limits.BatchEntries = 100
	reader := acquire(t, o.open(t, limits))
	o.do(t, "INSERT INTO events (event) SELECT to_json(n) FROM generate_series(1, 300) AS n")
	for _, want := range []int{32, 64, 100, 100} {
		if entries, err := reader.Fetch(t.Context()); err != nil || len(entries) != want {
			t.Fatalf("got %d rows and %v, want %d", len(entries), err, want)
		}
	}
}

func TestOutboxThatIsMadeAnewLosesNoRow(t *testing.T) {
	t.Parallel()
	o := newTable(t, testenv.PostgresURL(t), "events")
	reader := acquire(t, o.open(t, roomy))
	o.add(t, "1")
	old := expect(t, reader, "1")
	o.do(t, "TRUNCATE events RESTART IDENTITY")
	o.add(t, "2")
	must(t, reader.Ack(t.Context(), old))
	if entry := expect(t, reader, "2")[0]; entry.Position != old[0].Position {
		t.Errorf("the positions %s and %s differ, so this shows nothing", entry.Position, old[0].Position)
	}
}

func TestOutboxNeedsOnlyToSelectAndDelete(t *testing.T) {
	t.Parallel()
	o := newTable(t, testenv.PostgresURL(t), "events")
	role := o.readAsNewRole(t)
	o.do(t, "CREATE TABLE events (id serial PRIMARY KEY, event jsonb, added timestamptz); GRANT SELECT ON events TO "+role)
	o.do(t, "INSERT INTO events (event) VALUES ('1'), (NULL)")

	opened := o.open(t, roomy)
	if _, err := opened.Acquire(t.Context()); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Fatalf("without DELETE: %v", err)
	}
	o.do(t, "GRANT DELETE ON events TO "+role)
	reader := acquire(t, opened)
	expectBacklog(t, reader, 2)
	entries := expect(t, reader, "1", "")
	if expectBacklog(t, reader, 2).Age <= 0 {
		t.Error("rows that were seen before have no age")
	}
	must(t, reader.Ack(t.Context(), entries))
	expectBacklog(t, reader, 0)
}
