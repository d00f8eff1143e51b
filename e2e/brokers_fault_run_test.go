package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.yaml.in/yaml/v3"

	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

const (
	faultLanes = 4
	// gatesPerWave is enough keys to reach every lane.
	gatesPerWave = 32
	gateEvent    = `{"type": "t", "users": ["gate"]}`
)

// runSize splits the messages evenly into waves.
type runSize struct{ messages, users, batch, waves int }

// faultRun sends a wave of messages for each fault. A third of the way into a
// wave come messages for an inbox, the gate, which the run keeps locked until the
// fault has struck. So a fault always finds a reader with a backlog, and with a
// batch in hand that it has begun to store.
type faultRun struct {
	*deployment
	t        *testing.T
	size     runSize
	broker   testbroker.Broker
	log      testbroker.Log
	postgres *testenv.Postgres
	store    *pgxpool.Pool
	shared   settings

	wavesSent int
	// gate holds the lock, and backlog is what waited when a reader met it.
	gate    *pgx.Conn
	backlog int
}

func startFaultRun(t *testing.T, kind faultedBroker, size runSize) *faultRun {
	r := &faultRun{deployment: &deployment{}, t: t, size: size, postgres: testenv.StartPostgres(t)}
	var err error
	r.broker, err = kind.start()
	must(t, err)
	t.Cleanup(r.broker.Close)
	r.log, err = r.broker.NewLog(t.Context(), faultLanes)
	must(t, err)
	t.Cleanup(r.log.Close)
	r.store, err = pgxpool.New(t.Context(), r.postgres.URL())
	must(t, err)
	t.Cleanup(r.store.Close)

	source := settings{"app": mainApp.Name, "batch_size": size.batch}
	must(t, yaml.Unmarshal([]byte(r.log.Settings()), &source))
	r.shared = clusterSettings(t, settings{"postgres.url": r.postgres.URL(), "sources": []settings{source}})
	r.addReplica()
	r.addReplica()
	r.extendPatience(t)
	// The gate is the first inbox.
	r.publish(t, 0, gateEvent)
	return r
}

// addReplica names the replica's connections to Postgres by its number.
func (r *faultRun) addReplica() (number int) {
	number = len(r.replicas)
	named := settings{"postgres.url": r.postgres.URL() + "&application_name=" + strconv.Itoa(number)}
	r.replicas = append(r.replicas, prepareGateway(r.t, testgateway.Options{Settings: r.shared.With(named)}))
	must(r.t, r.replicas[number].Start())
	return number
}

// sendHeldWave returns one of the replicas, once it waits at the gate.
func (r *faultRun) sendHeldWave(replicas ...int) (reader int) {
	r.t.Helper()
	r.extendPatience(r.t)
	var err error
	r.gate, err = pgx.Connect(r.ctx, r.postgres.URL())
	must(r.t, err)
	_, err = r.gate.Exec(r.ctx, "BEGIN; SELECT FROM belfry_heads ORDER BY id LIMIT 1 FOR UPDATE")
	must(r.t, err)
	r.sendWave()

	const waiter = `SELECT application_name::int FROM pg_stat_activity
		WHERE application_name = ANY($1::int[]::text[]) AND $2 = ANY(pg_blocking_pids(pid))`
	r.eventually(r.t, func() error {
		if err := r.store.QueryRow(r.ctx, waiter, replicas, r.gate.PgConn().PID()).Scan(&reader); err != nil {
			return fmt.Errorf("find which of the replicas %v waits at the gate: %w", replicas, err)
		}
		return nil
	})
	if r.backlog, err = r.unstored(); err != nil || r.backlog < gatesPerWave {
		r.t.Fatalf("the backlog before a fault is %d: %v", r.backlog, err)
	}
	return reader
}

func (r *faultRun) sendWave() {
	r.t.Helper()
	var wave, gates []testbroker.Message
	for number := r.numbered(r.wavesSent); number < r.numbered(r.wavesSent+1); number++ {
		user := number % r.size.users
		body := fmt.Appendf(nil, `{"type": "t", "users": [%d], "title": "%d"}`, user, number)
		wave = append(wave, testbroker.Message{Key: strconv.Itoa(user), Body: body})
	}
	for i := range gatesPerWave {
		gates = append(gates, testbroker.Message{Key: "gate-" + strconv.Itoa(i), Body: []byte(gateEvent)})
	}
	must(r.t, r.log.Send(r.ctx, slices.Insert(wave, len(wave)/3, gates...)...))
	r.wavesSent++
}

// numbered returns how many messages for the users are in so many waves.
func (r *faultRun) numbered(waves int) int { return waves * r.size.messages / r.size.waves }

// unstored is negative if there are more items than messages.
func (r *faultRun) unstored() (count int, err error) {
	err = r.store.QueryRow(r.ctx, "SELECT sum(items) FROM belfry_heads").Scan(&count)
	return 1 + r.numbered(r.wavesSent) + r.wavesSent*gatesPerWave - count, err
}

// drain opens the gate, and waits until all that was sent is stored.
func (r *faultRun) drain(fault string) {
	r.t.Helper()
	started := time.Now()
	r.gate.Close(context.WithoutCancel(r.ctx))
	r.eventually(r.t, func() error {
		waiting, err := r.unstored()
		if err == nil && waiting > 0 {
			err = fmt.Errorf("%d messages are not stored since %s", waiting, fault)
		}
		return err
	})
	r.t.Logf("%s with %d messages waiting; all were stored %s later", fault, r.backlog, time.Since(started).Round(100*time.Millisecond))
}

func (r *faultRun) expectAllOnceAndInOrder() {
	t, size := r.t, r.size
	for i := range 2 {
		r.eventually(t, func() error {
			metrics, err := r.replica(i).Metrics(r.ctx)
			if lag := metrics.Sum("belfry_source_lag_entries"); err == nil && lag > 0 {
				err = fmt.Errorf("replica %d has left %v messages unacknowledged", i, lag)
			}
			return err
		})
		must(t, r.replica(i).AwaitUp())
	}
	if letters := r.sourceLetters(t); len(letters) > 0 {
		t.Errorf("the letters are %+v", letters)
	}
	for user := range size.users {
		page, err := r.client(user%2, mainApp.User(strconv.Itoa(user))).ListAll(r.ctx)
		must(t, err)
		if len(page.Items) != size.messages/size.users {
			t.Fatalf("user %d has %d items, want %d", user, len(page.Items), size.messages/size.users)
		}
		for i, item := range page.Items {
			if want := strconv.Itoa(size.messages - (i+1)*size.users + user); item.Title != want {
				t.Fatalf("user %d has message %s where %s belongs", user, item.Title, want)
			}
		}
	}
	// The gate's messages are all alike, so only their places in the log tell them apart.
	if missing, err := r.unstored(); missing != 0 || err != nil {
		t.Errorf("the gate has %d items too many: %v", -missing, err)
	}
}
