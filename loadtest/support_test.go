package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	"github.com/belfry-gateway/belfry/loadtest/internal/bench"
	"github.com/belfry-gateway/belfry/loadtest/internal/system"
)

var (
	supportEvents = flag.Int("support.events", 5_000_000, "events in BenchmarkSupport's larger store, in whole millions")
	supportRounds = flag.Int("support.rounds", 15, "rounds of BenchmarkSupport's parts, of which it reports the medians")
)

// Ten times the events may cost a view maxViewGrowth times as much.
const maxViewGrowth = 1.5

//go:embed testdata/support.sql
var supportFill string

// view is a page of the console. In its address and requests, {user} and {event}
// stand for any of the tenant's, and {middle} for a time halfway through its events.
type view struct {
	name, address string
	// requests says of each what its reply must hold.
	requests map[string]string
}

var views = []view{
	{"overview", "overview", map[string]string{"/v1/stats": `"backlogs"`}},
	{"users", "users?tenant=crowd", map[string]string{"/v1/tenants": `"tiny"`, "/v1/users?tenant=crowd": `"next"`}},
	{"users-by-prefix", "users?tenant=crowd&prefix=1", map[string]string{"/v1/users?tenant=crowd&prefix=1": `"next"`}},
	{"user", "user?tenant=crowd&user={user}", map[string]string{
		"/v1/users/history?tenant=crowd&user={user}":     `"retracted"`,
		"/v1/inbox?tenant=crowd&user={user}&peek=true":   `"next"`,
		"/v1/users/topics?tenant=crowd&user={user}":      `"topics"`,
		"/v1/inbox/preferences?tenant=crowd&user={user}": `"version"`,
	}},
	{"events", "events?tenant=crowd", map[string]string{"/v1/events/search?tenant=crowd": `"title"`}},
	{"events-of-a-tiny-tenant", "events?tenant=tiny", map[string]string{"/v1/events/search?tenant=tiny": `"title"`}},
	{"events-by-type", "events?tenant=crowd&type=kind.3", map[string]string{"/v1/events/search?tenant=crowd&type=kind.3": `"kind.3"`}},
	{"events-until", "events?tenant=crowd&until={middle}", map[string]string{"/v1/events/search?tenant=crowd&until={middle}": `"title"`}},
	{"scheduled", "scheduled?tenant=crowd", map[string]string{"/v1/events/search?tenant=crowd&status=scheduled": `"deliver_at"`}},
	{"event", "event?tenant=crowd&id={event}", map[string]string{
		"/v1/events?tenant=crowd&id={event}": `"stored"`, "/v1/events/search?tenant=crowd&id={event}": `"title"`,
	}},
	{"dead-letters", "dead-letters", map[string]string{"/v1/dead-letters": `"missing_field"`}},
}

// filledStore is a gateway whose store testdata/support.sql has filled.
type filledStore struct {
	*system.System
	events int
}

func fillStore(t testing.TB, events int) filledStore {
	gateway, err := system.StartBelfry(system.Belfry, 1, testgateway.Settings{"console": true})
	must(t, err)
	t.Cleanup(func() { must(t, gateway.Close()) })
	for _, statement := range []string{strings.ReplaceAll(supportFill, ":events", strconv.Itoa(events)), "VACUUM ANALYZE", "CHECKPOINT"} {
		must(t, gateway.SQL(t.Context(), statement))
	}
	t.Logf("filled a store with %d events", events)
	return filledStore{gateway, events}
}

// subject picks what a view is about.
func (s filledStore) subject() *strings.Replacer {
	user := 10 * rand.N(s.events/1000)
	middle := time.Now().AddDate(0, 0, -40).UTC().Format(time.RFC3339)
	return strings.NewReplacer("{user}", strconv.Itoa(user), "{event}", fmt.Sprint("e", user+1), "{middle}", middle)
}

// request makes a view's requests, one after another.
func (s filledStore) request(ctx context.Context, v view) error {
	subject := s.subject()
	for path, want := range v.requests {
		var reply json.RawMessage
		if _, err := s.Backend().Do(ctx, http.MethodGet, subject.Replace(path), nil, nil, &reply); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !strings.Contains(string(reply), want) {
			return fmt.Errorf("%s lacks %s: %.300s", path, want, reply)
		}
	}
	return nil
}

// The benchmark's SQL must keep up with the schema, and its requests with the routes.
func TestTheFilledStoreAnswersEveryView(t *testing.T) {
	t.Parallel()
	store := fillStore(t, 40_000)
	for _, v := range views {
		must(t, store.request(t.Context(), v))
	}
}

// BenchmarkSupport measures the reads behind the console, and what they cost publishing.
// Run it with -benchtime 1x. A pattern such as Support/views picks a part.
func BenchmarkSupport(b *testing.B) {
	b.Run("views", benchmarkViews)
	b.Run("beside-publishing", benchmarkBesidePublishing)
	b.Run("publish-cost", benchmarkPublishCost)
}

func benchmarkViews(b *testing.B) {
	const requestsARound = 20
	stores := [2]filledStore{fillStore(b, *supportEvents/bench.GrowthFactor), fillStore(b, *supportEvents)}
	for _, v := range views {
		b.Run("requests/"+v.name, func(b *testing.B) {
			compareSizes(b, requestsARound**supportRounds, func(size int) time.Duration {
				started := time.Now()
				must(b, stores[size].request(b.Context(), v))
				return time.Since(started)
			})
		})
	}
	tabs := [2]console{signIn(b, stores[0]), signIn(b, stores[1])}
	for _, v := range views {
		b.Run("page/"+v.name, func(b *testing.B) {
			compareSizes(b, *supportRounds, func(size int) time.Duration { return tabs[size].load(b, v) })
		})
	}
}

// compareSizes has the smaller store and the larger take turns, so that both meet the same noise.
func compareSizes(b *testing.B, turns int, measure func(size int) time.Duration) {
	var milliseconds [2][]float64
	for turn := range turns {
		for _, size := range []int{turn % 2, 1 - turn%2} {
			milliseconds[size] = append(milliseconds[size], measure(size).Seconds()*1000)
		}
	}
	small, large := median(milliseconds[0]), median(milliseconds[1])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small, "small-ms")
	b.ReportMetric(large, "large-ms")
	b.ReportMetric(large/small, "large/small")
	if large > maxViewGrowth*small {
		b.Errorf("it takes %.2f ms in the larger store, and %.2f ms in the smaller", large, small)
	}
}
