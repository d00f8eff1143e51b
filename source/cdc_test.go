package source_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

func TestCDC(t *testing.T) {
	t.Parallel()
	broker, err := testbroker.NewCDC()
	must(t, err)
	t.Cleanup(broker.Close)
	runSuite(t, func(t *testing.T) log { return slotLog{newBrokerLog(t, broker)} })
}

// slotLog is freezable, because a reader answers the server's keepalives by itself.
type slotLog struct{ brokerLog }

func (l slotLog) openFreezable(t *testing.T, limits source.Limits) (opened source.Source, freeze, thaw func()) {
	var settings config.Source
	must(t, yaml.Unmarshal([]byte(l.Settings()), &settings))
	server, err := url.Parse(settings.CDC.URL)
	must(t, err)
	link := testenv.Proxy(t, net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "5432")))
	server.Host = link.Addr()
	opened = openBroker(t, strings.Replace(l.Settings(), settings.CDC.URL, server.String(), 1), limits)
	return opened, func() { must(t, link.Blackhole()) }, func() { must(t, link.Restore()) }
}

// shop is a producer's database, with no slot or publication until a source makes them.
type shop struct {
	*pgx.Conn
	url, slot string
}

func startLogicalPostgres(t *testing.T, certificate *testenv.Certificate) *testenv.Postgres {
	server, err := testenv.NewPostgres(testenv.PostgresOptions{TLS: certificate, Settings: []string{"wal_level=logical", "max_replication_slots=50"}})
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func newShop(t *testing.T, server *testenv.Postgres) *shop {
	url, err := server.NewDatabase()
	must(t, err)
	return connectShop(t, url)
}

func connectShop(t *testing.T, url string) *shop {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	// A name that starts with a digit needs quotes in the replication protocol.
	return &shop{Conn: conn, url: url, slot: "1_" + strings.ToLower(rand.Text()[:8])}
}

func (s *shop) open(t *testing.T, limits source.Limits, more ...string) source.Source {
	return openBroker(t, fmt.Sprintf("cdc: {url: %q, slot: %q, %s}", s.url, s.slot, strings.Join(more, ", ")), limits)
}

func (s *shop) do(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := s.Exec(t.Context(), statement)
		must(t, err)
	}
}

func emit(payload string) string {
	return "SELECT pg_logical_emit_message(true, 'belfry', '" + payload + "');"
}

func (s *shop) ask(t *testing.T, query string) (answer string) {
	t.Helper()
	must(t, s.QueryRow(t.Context(), "SELECT ("+query+")::text").Scan(&answer))
	return answer
}

// awaitSlot renews the reader's lease, if there is one, until a condition on pg_replication_slots holds.
func (s *shop) awaitSlot(t *testing.T, reader source.Reader, condition string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for s.ask(t, "SELECT "+condition+" FROM pg_replication_slots WHERE slot_name = '"+s.slot+"'") != "true" {
		if reader != nil {
			must(t, reader.Renew(ctx))
		}
		if !routine.Sleep(ctx, 10*time.Millisecond) {
			t.Fatalf("gave up waiting for %s", condition)
		}
	}
}

func TestCDCReading(t *testing.T) {
	t.Parallel()
	server := startLogicalPostgres(t, nil)
	for _, behaviours := range []map[string]func(*testing.T, *shop){slotBehaviours, rowBehaviours} {
		for name, behaviour := range behaviours {
			t.Run(name, func(t *testing.T) { behaviour(t, newShop(t, server)) })
		}
	}
}

var slotBehaviours = map[string]func(*testing.T, *shop){
	"messages with the prefix come in commit order": func(t *testing.T, s *shop) {
		s.do(t, emit("before the slot"))
		reader, slow := acquire(t, s.open(t, roomy, "start: latest")), connectShop(t, s.url)
		slow.do(t, "BEGIN", emit("late"))
		s.do(t, "BEGIN", emit("rolled back"), "ROLLBACK", "SELECT pg_logical_emit_message(true, 'belfry2', 'foreign')", emit("early"))
		slow.do(t, emit("later"), "COMMIT")
		expect(t, reader, "early", "late", "later")
	},
	"a message outside a transaction comes once, whatever becomes of that": func(t *testing.T, s *shop) {
		opened := s.open(t, roomy)
		reader := acquire(t, opened)
		s.do(t, "BEGIN", "SELECT pg_logical_emit_message(false, 'belfry', 'at once')", "ROLLBACK", emit("next"))
		entries := expect(t, reader, "at once", "next")
		must(t, reader.Ack(t.Context(), entries[:1]))
		must(t, reader.Release(t.Context()))
		if again := expect(t, acquire(t, opened), "next")[0]; again.Position != entries[1].Position || again.Position == entries[0].Position {
			t.Errorf("%s follows %+v", again.Position, entries)
		}
	},
	"a large transaction is held in part, and acknowledged only whole": func(t *testing.T, s *shop) {
		const messages = 20_000
		limits := roomy
		limits.Lease = 2 * time.Second
		opened := s.open(t, limits)
		reader := acquire(t, opened)
		s.do(t, fmt.Sprintf("SELECT count(pg_logical_emit_message(true, 'belfry', rpad(i::text, 1000))) FROM generate_series(1, %d) AS i", messages))
		first, err := reader.Fetch(t.Context())
		must(t, err)
		must(t, reader.Ack(t.Context(), first))

		// So it is while the store is away: nothing is fetched, and the socket is full.
		for range 30 {
			must(t, reader.Renew(t.Context()))
			routine.Sleep(t.Context(), limits.Lease/20)
		}
		if backlog := expectBacklog(t, reader, int64(limits.BatchEntries)); backlog.Age < limits.Lease || backlog.Bytes < 1000*messages {
			t.Errorf("the backlog is %+v", backlog)
		}
		must(t, reader.Release(t.Context()))

		reader = acquire(t, s.open(t, roomy))
		positions := map[string]bool{}
		for len(positions) < messages {
			batch, err := reader.Fetch(t.Context())
			must(t, err)
			if len(positions) == 0 && (batch[0].Position != first[0].Position || batch[0].Scope != first[0].Scope || !batch[0].Inherited) {
				t.Fatalf("%+v comes again as %+v", first[0], batch[0])
			}
			for _, entry := range batch {
				if positions[entry.Position] = true; strings.TrimSpace(string(entry.Payload)) != fmt.Sprint(len(positions)) {
					t.Fatalf("message %d is %.10s, at %s", len(positions), entry.Payload, entry.Position)
				}
			}
			must(t, reader.Ack(t.Context(), batch))
		}
		s.do(t, emit("next"))
		expect(t, reader, "next")
		must(t, reader.Release(t.Context()))
		expect(t, acquire(t, s.open(t, roomy)), "next")
	},
	"an idle slot follows other writes, but passes nothing unacknowledged": func(t *testing.T, s *shop) {
		opened := s.open(t, roomy)
		reader := acquire(t, opened)
		s.do(t, "CREATE TABLE other AS SELECT generate_series(1, 1000)")
		s.awaitSlot(t, reader, "confirmed_flush_lsn >= '"+s.ask(t, "pg_current_wal_lsn()")+"'")

		s.do(t, emit("held"), "INSERT INTO other VALUES (1)")
		written := s.ask(t, "pg_current_wal_lsn()")
		expect(t, reader, "held")
		s.awaitSlot(t, reader, "(SELECT sent_lsn >= '"+written+"' FROM pg_stat_replication WHERE pid = active_pid)")
		must(t, reader.Release(t.Context()))

		reader = acquire(t, opened)
		must(t, reader.Ack(t.Context(), expect(t, reader, "held")))
		s.awaitSlot(t, reader, "confirmed_flush_lsn >= '"+written+"'")
	},
	"of replicas that start together, one reads and the others stand by": func(t *testing.T, s *shop) {
		const replicas = 4
		results := make(chan error)
		for range replicas {
			opened := s.open(t, roomy)
			go func() {
				reader, err := opened.Acquire(t.Context())
				if err == nil {
					t.Cleanup(func() { _ = reader.Release(context.Background()) })
				}
				results <- err
			}()
		}
		outcomes := map[error]int{}
		for range replicas {
			outcomes[<-results]++
		}
		if outcomes[nil] != 1 || outcomes[source.ErrTaken] != replicas-1 {
			t.Errorf("the outcomes are %v", outcomes)
		}
	},
}
