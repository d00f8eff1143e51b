package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/testkit/testbroker"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

const (
	backlogUsers = 1000
	backlogLanes = 4
	httpBatch    = 1000
	drainTimeout = 5 * time.Minute
)

const backlogMap = `select(.kind == "assigned")
| {id: .ref, type: "t", users: [.assignee],
   title: "\(.by) assigned you \(.ref)", data: .text}`

// backlog is the messages that wait, and the settings that the source needs for them.
type backlog struct {
	events int
	// format takes a message's number and its user. Go, Lua and SQL all apply it.
	format   string
	settings testgateway.Settings
}

func plainBacklog(events int) backlog {
	return backlog{events: events, format: `{"id":"e%s","type":"t","users":["%s"],"data":"` + strings.Repeat("x", 256) + `"}`}
}

func mappedBacklog(events int) backlog {
	format := `{"kind":"assigned","ref":"e%s","by":"7","assignee":"%s","text":"` + strings.Repeat("x", 256) + `"}`
	return backlog{events: events, format: format, settings: testgateway.Settings{"map": backlogMap}}
}

func (w backlog) message(number int) (user, body string) {
	user = strconv.Itoa(number % backlogUsers)
	return user, fmt.Sprintf(w.format, strconv.Itoa(number), user)
}

// drainer has a new gateway, on new stores, drain a backlog.
type drainer func(*testing.B, backlog) drain

// drain counts the processes that run maps as part of the gateway.
type drain struct {
	rate float64
	// mebibytes is the gateway's peak RSS.
	mebibytes float64
	// cpu is that of the gateway and its stores, for each event.
	cpu time.Duration
}

func (d drain) String() string {
	return fmt.Sprintf("%.0f/s, %d µs of CPU each, %.0f MiB", d.rate, d.cpu.Microseconds(), d.mebibytes)
}

func drainHTTP(b *testing.B, events, clients int) drain {
	waiting, bodies := plainBacklog(events), make(chan string, events/httpBatch)
	for first := 0; first < events; first += httpBatch {
		batch := make([]string, httpBatch)
		for i := range batch {
			_, batch[i] = waiting.message(first + i)
		}
		bodies <- `{"events":[` + strings.Join(batch, ",") + `]}`
	}
	close(bodies)
	gateway := startForBacklog(b)
	return measureDrain(b, gateway, events, func(ctx context.Context) error {
		var senders errgroup.Group
		for range clients {
			senders.Go(func() (err error) {
				for body := range bodies {
					_, failed := gateway.Backend().Do(ctx, http.MethodPost, "/v1/events/batch", nil, body, nil)
					err = errors.Join(err, failed)
				}
				return err
			})
		}
		return senders.Wait()
	})
}

func drainStream(b *testing.B, waiting backlog) drain {
	server := testenv.StartRedis(b)
	defer server.Close()
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: time.Minute, MaxRetries: -1})
	defer client.Close()
	gateway := startForBacklog(b, waiting.settings.With(testgateway.Settings{"stream": "events", "redis_url": server.URL()}))
	// One script, so that the reader finds the whole backlog at once.
	const fill = `for i = 0, ARGV[2] - 1 do redis.call('XADD', KEYS[1], '*', 'event', ARGV[1]:format(i, i % ARGV[3])) end return 1`
	must(b, client.Eval(b.Context(), fill, []string{"events"}, waiting.format, waiting.events, backlogUsers).Err())
	return measureDrain(b, gateway, waiting.events, until(func(ctx context.Context) (bool, error) {
		groups, err := client.XInfoGroups(ctx, "events").Result()
		return err == nil && groups[0].EntriesRead == int64(waiting.events) && groups[0].Pending == 0, err
	}))
}

func drainOutbox(b *testing.B, waiting backlog) drain {
	server, err := testenv.NewPostgres(testenv.PostgresOptions{Fsync: true})
	must(b, err)
	defer server.Close()
	gateway := startForBacklog(b, waiting.settings.With(testgateway.Settings{"outbox_url": server.URL()}))
	conn, err := pgx.Connect(b.Context(), server.URL())
	must(b, err)
	defer conn.Close(b.Context())
	const fill = "INSERT INTO belfry_outbox (event) SELECT format($1, i, i % $3)::json FROM generate_series(0, $2 - 1) AS i"
	_, err = conn.Exec(b.Context(), fill, waiting.format, waiting.events, backlogUsers)
	must(b, err)
	return measureDrain(b, gateway, waiting.events, until(func(ctx context.Context) (empty bool, err error) {
		err = conn.QueryRow(ctx, "SELECT max(id) IS NULL FROM belfry_outbox").Scan(&empty)
		return empty, err
	}))
}

func throughBroker(start func() (testbroker.Broker, error)) func(*testing.B) drainer {
	return func(b *testing.B) drainer {
		broker, err := start()
		must(b, err)
		b.Cleanup(broker.Close)
		return func(b *testing.B, waiting backlog) drain { return drainBroker(b, broker, waiting) }
	}
}

// drainBroker sends the backlog before the gateway starts, and starts the clock once that is the reader.
func drainBroker(b *testing.B, broker testbroker.Broker, waiting backlog) drain {
	ctx, cancel := context.WithTimeout(b.Context(), drainTimeout)
	defer cancel()
	log, err := broker.NewLog(ctx, backlogLanes)
	must(b, err)
	defer log.Close()
	messages := make([]testbroker.Message, waiting.events)
	for i := range messages {
		user, body := waiting.message(i)
		messages[i] = testbroker.Message{Key: user, Body: []byte(body)}
	}
	must(b, log.Send(ctx, messages...))

	var section testgateway.Settings
	must(b, yaml.Unmarshal([]byte(log.Settings()), &section))
	gateway := startForBacklog(b, waiting.settings.With(section))
	must(b, until(func(ctx context.Context) (bool, error) {
		metrics, err := gateway.Gateways[0].Metrics(ctx)
		return metrics.Sum("belfry_source_active") > 0, err
	})(ctx))
	return measureDrain(b, gateway, waiting.events, until(func(ctx context.Context) (bool, error) {
		stored, err := storedItems(ctx, gateway)
		return stored >= waiting.events, err
	}))
}

func startForBacklog(b *testing.B, sources ...testgateway.Settings) *system.System {
	gateway, err := system.StartBelfry(system.Belfry, 1, testgateway.Settings{"sources": sources})
	must(b, err)
	b.Cleanup(func() { _ = gateway.Close() }) // It is closed already, unless the benchmark has failed.
	return gateway
}

func storedItems(ctx context.Context, gateway *system.System) (items int, err error) {
	err = gateway.SQL(ctx, "SELECT coalesce(sum(seq), 0)::bigint FROM belfry_heads", &items)
	return items, err
}

func until(check func(context.Context) (bool, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			if done, err := check(ctx); done || err != nil {
				return err
			}
			if !routine.Sleep(ctx, 20*time.Millisecond) {
				return ctx.Err()
			}
		}
	}
}

// measureDrain leaves out what was stored before its clock started, and closes the gateway.
func measureDrain(b *testing.B, gateway *system.System, events int, work func(context.Context) error) drain {
	ctx, cancel := context.WithTimeout(b.Context(), drainTimeout)
	defer cancel()
	before, err := gateway.Usage(ctx)
	must(b, err)
	started := time.Now()
	early, err := storedItems(ctx, gateway)
	must(b, err)
	if early > events/2 {
		b.Fatalf("%d of %d events were stored before the clock started; give a larger -backlog", early, events)
	}
	must(b, work(ctx))
	took := time.Since(started)
	after, err := gateway.Usage(ctx)
	must(b, err)

	// The counter follows the commit.
	var stored float64
	err = until(func(ctx context.Context) (bool, error) {
		metrics, err := gateway.Gateways[0].Metrics(ctx)
		stored = metrics.Sum("belfry_events_published_total", `outcome="stored"`)
		return int(stored) >= events, err
	})(ctx)
	if int(stored) != events {
		b.Fatalf("%v of %d events were stored: %v", stored, events, err)
	}
	must(b, gateway.Close())
	timed := events - early
	return drain{
		rate:      float64(timed) / took.Seconds(),
		mebibytes: float64(after.PeakRSS) / (1 << 20),
		cpu:       (after.CPU - before.CPU) / time.Duration(timed),
	}
}
