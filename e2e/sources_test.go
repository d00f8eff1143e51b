package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

// producer adds to a stream of its own.
type producer struct {
	*redis.Client
	url, stream string
}

func newProducer(t *testing.T, url string) *producer {
	options, err := redis.ParseURL(url)
	must(t, err)
	options.MaxRetries, options.ReadTimeout = -1, patience
	p := &producer{Client: redis.NewClient(options), url: url, stream: "events-" + rand.Text()[:8]}
	t.Cleanup(func() { p.Close() })
	return p
}

// source returns the settings of a source that reads the stream.
func (p *producer) source(extra settings) settings {
	return settings{"stream": p.stream, "redis_url": p.url, "app": mainApp.Name}.With(extra)
}

func (p *producer) add(t *testing.T, payloads ...string) {
	t.Helper()
	pipe := p.Pipeline()
	for _, payload := range payloads {
		pipe.XAdd(t.Context(), &redis.XAddArgs{Stream: p.stream, Values: []string{"event", payload}})
	}
	_, err := pipe.Exec(t.Context())
	must(t, err)
}

// group has an empty name until a reader has created it.
func (p *producer) group(t *testing.T) redis.XInfoGroup {
	t.Helper()
	groups, err := p.XInfoGroups(t.Context(), p.stream).Result()
	must(t, err)
	if len(groups) == 0 {
		return redis.XInfoGroup{}
	}
	return groups[0]
}

func (p *producer) awaitDrained(t *testing.T, d *deployment) {
	t.Helper()
	d.eventually(t, func() error {
		if group := p.group(t); group.Name == "" || group.Pending != 0 || group.Lag != 0 {
			return fmt.Errorf("the group is %+v", group)
		}
		return nil
	})
}

func connectProducer(t *testing.T, url string) (execute func(statements string)) {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return func(statements string) {
		t.Helper()
		_, err := conn.Exec(t.Context(), statements)
		must(t, err)
	}
}

func eventFor42(id string) string {
	return fmt.Sprintf(`{"id": %q, "type": "t", "users": ["42"]}`, id)
}

type sourceLetter struct {
	ID, Source, Payload, Reason string
	Attempts                    int
}

func (d *deployment) sourceLetters(t *testing.T) []sourceLetter {
	t.Helper()
	var page struct{ Items []sourceLetter }
	d.call(t, http.MethodGet, "/v1/dead-letters", "").expect(t, http.StatusOK).decode(t, &page)
	return page.Items
}

func TestOutboxFollowsTheProducersTransactions(t *testing.T) {
	t.Parallel()
	database := testenv.PostgresURL(t)
	d := startCluster(t, 2, settings{"sources": []settings{
		{"outbox_url": testenv.StartPgBouncer(t, database).URL(), "app": mainApp.Name, "required": true},
	}})
	user := mainApp.User("42")
	stream := d.connect(t, 0, user, testclient.WebSocket)
	insert := func(id string) string { return "INSERT INTO belfry_outbox (event) VALUES ('" + eventFor42(id) + "');" }
	slow, quick := connectProducer(t, database), connectProducer(t, database)

	slow("BEGIN;" + insert("late"))
	quick("BEGIN;" + insert("rolled-back") + "ROLLBACK")
	quick(insert("early"))
	d.expectEvents(t, stream, "early")
	slow("COMMIT")
	d.expectEvents(t, stream, "late")

	reader := d.awaitReader(t, 0, 1)
	must(t, d.replica(reader).Stop())
	quick(insert("handed-over"))
	d.replicas = slices.Delete(d.replicas, reader, reader+1)
	d.eventually(t, func() error { return contains(d.listed(t, user), "handed-over") })
	d.expectListed(t, user, "early late handed-over")
}

// awaitReader returns the one of these replicas that reads the source.
func (d *deployment) awaitReader(t *testing.T, replicas ...int) (reader int) {
	t.Helper()
	d.eventually(t, func() error {
		readers := slices.DeleteFunc(slices.Clone(replicas), func(i int) bool { return d.metric(t, i, "belfry_source_active") == 0 })
		if len(readers) != 1 {
			return fmt.Errorf("the readers are %v", readers)
		}
		reader = readers[0]
		return nil
	})
	return reader
}

func TestSourcesLettersAreReplayedOnceAndErased(t *testing.T) {
	t.Parallel()
	p := newProducer(t, testenv.RedisURL(t))
	d := startSingle(t, settings{"sources": []settings{p.source(nil)}})
	huge := `{"type": "t", "users": ["7"], "body": "` + strings.Repeat("x", 9<<20) + `"}`
	p.add(t, `{"users": ["42"]}`, `{"type": "t", "users": "7"}`, huge, eventFor42("good"))
	must(t, p.XAdd(d.ctx, &redis.XAddArgs{Stream: p.stream, Values: []string{"user", "7"}}).Err())
	p.awaitDrained(t, d)
	if dead := d.metric(t, 0, "belfry_source_entries_total", `outcome="dead_letter"`); dead != 4 {
		t.Fatalf("%v dead letters were counted, want 4", dead)
	}

	d.eventually(t, func() error {
		if status := d.call(t, http.MethodDelete, "/v1/users?user=7", "").StatusCode; status != http.StatusNoContent {
			return fmt.Errorf("erasing answered %d", status)
		}
		return nil
	})
	letters := d.sourceLetters(t)
	if len(letters) != 1 || letters[0].Reason != "missing_field" {
		t.Fatalf("after the erasure the letters are %.100v", letters)
	}
	replay, corrected := "/v1/dead-letters/"+letters[0].ID+"/replay", `{"type": "t", "users": ["42"]}`
	var first testclient.Result
	d.call(t, http.MethodPost, replay, corrected).expect(t, http.StatusCreated).decode(t, &first)
	d.call(t, http.MethodPost, replay, corrected).expect(t, http.StatusCreated, `"replayed":true`)
	d.expectListed(t, mainApp.User("42"), "good "+first.ID)
}

func TestOnlyARequiredSourceFailsReadiness(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	required, optional, disabled := newProducer(t, server.URL()), newProducer(t, server.URL()), newProducer(t, server.URL())
	must(t, optional.Set(t.Context(), optional.stream, "not a stream", 0).Err())
	d := startSingle(t, settings{"sources": []settings{
		required.source(settings{"name": "required", "required": true}),
		optional.source(settings{"name": "optional"}),
		disabled.source(settings{"required": true, "enabled": false}),
	}})
	awaitReadiness := func(status int, fragments ...string) {
		t.Helper()
		d.eventually(t, func() error {
			got := d.send(t, http.MethodGet, "/readyz", nil)
			return contains(fmt.Sprint(got.StatusCode, got.body), append(fragments, fmt.Sprint(status))...)
		})
	}
	awaitReadiness(http.StatusOK, `"source:required":"up"`, `"source:optional":"down"`)
	if exists, err := disabled.Exists(d.ctx, disabled.stream).Result(); exists != 0 || err != nil {
		t.Errorf("a disabled source was touched: %d, %v", exists, err)
	}

	server.Kill()
	awaitReadiness(http.StatusServiceUnavailable, `"source:required":"down"`)
	must(t, server.Start())
	newcomer := newProducer(t, server.URL())
	newcomer.stream = required.stream
	newcomer.add(t, eventFor42("after"))
	awaitReadiness(http.StatusOK, `"source:required":"up"`, `"source:optional":"up"`)
	newcomer.awaitDrained(t, d)
	d.expectListed(t, mainApp.User("42"), "after")
}
