package stats

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/conn"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// shelf keeps the reports on the app shop.
type shelf struct {
	inbox.Overseer
	mu      sync.Mutex
	savedAt map[string]time.Time
	reports map[string][]byte
	writes  int
	down    bool
}

func newShelf() *shelf { return &shelf{savedAt: map[string]time.Time{}, reports: map[string][]byte{}} }

func (s *shelf) SaveReports(_ context.Context, replica string, byApp map[string][]byte, leaving bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return inbox.ErrUnavailable
	}
	if s.savedAt[replica] = time.Now(); leaving {
		delete(s.savedAt, replica)
	}
	if report, given := byApp["shop"]; given {
		s.reports[replica] = report
		s.writes++
	}
	return nil
}

func (*shelf) PruneReports(context.Context) error { return nil }

func (s *shelf) Overview(context.Context, string) (inbox.Overview, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	overview := inbox.Overview{Silent: map[string]time.Duration{}}
	for replica, at := range s.savedAt {
		overview.Silent[replica] = time.Since(at)
	}
	for _, replica := range slices.Sorted(maps.Keys(s.reports)) {
		overview.Reports = append(overview.Reports, inbox.ReplicaReport{Replica: replica, Report: s.reports[replica]})
	}
	return overview, nil
}

func (s *shelf) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

func start(t *testing.T, store *shelf, open conn.Census, orders SourceState) *Recorder {
	recorder := New(store, slog.New(slog.DiscardHandler))
	recorder.Start(func() map[string]conn.Census { return map[string]conn.Census{"shop": open, "blog": {SSE: 1000}} }, []Source{
		{App: "shop", Name: "orders", State: func() SourceState { return orders }},
		{App: "blog", Name: "posts", State: func() SourceState { return SourceState{} }},
	})
	t.Cleanup(recorder.Stop)
	return recorder
}

func count(recorder *Recorder, app string, past *inbox.Import, outcomes ...inbox.Outcome) {
	one := &event.Event{Event: inbox.Event{Tenant: identity.Tenant{App: app}, Import: past}}
	recorder.Count(slices.Repeat([]*event.Event{one}, len(outcomes)), outcomes)
}

func summary(t *testing.T, recorder *Recorder) model.Stats {
	t.Helper()
	synctest.Wait()
	got, err := recorder.Summary(t.Context(), "shop")
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

var stored = inbox.Outcome{Status: inbox.StatusStored}

func TestReplicasAddUpAndADeadOneKeepsOnlyItsPast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, began := newShelf(), time.Now().UTC()
		here := start(t, store, conn.Census{WebSocket: 1, Poll: 2}, SourceState{Kind: "kafka", Up: true, Reading: true, Lag: 3, Oldest: time.Second})
		there := start(t, store, conn.Census{WebSocket: 10}, SourceState{Kind: "kafka", Reading: true, Lag: 4, Oldest: time.Minute})
		count(here, "shop", nil, stored, inbox.Outcome{Status: inbox.StatusSent},
			inbox.Outcome{Status: inbox.StatusStored, Replayed: true}, inbox.Outcome{Status: inbox.StatusRetracted}, inbox.Outcome{Err: inbox.ErrExpired})
		count(here, "shop", &inbox.Import{}, stored)
		count(here, "blog", nil, stored)
		count(there, "shop", nil, stored)
		time.Sleep(time.Minute + saveInterval)

		got := summary(t, here)
		same(t, "replicas", got.Replicas, 2)
		same(t, "connections", got.Connections, model.ConnectionCounts{Websocket: 11, Poll: 2})
		same(t, "sources", [1]model.SourceStats(got.Sources), [1]model.SourceStats{{Name: "orders", Kind: "kafka", Readers: 2, Lag: 7, OldestSeconds: 60}})
		same(t, "the count of sources", len(got.Sources), 1)
		first := model.StatsMinute{At: began, Events: 3, Connections: 13}
		same(t, "the first minute", got.Minutes[58], first)

		there.tasks.Stop()
		time.Sleep(time.Minute)
		got = summary(t, here)
		same(t, "replicas after a death", got.Replicas, 1)
		same(t, "connections after a death", got.Connections, model.ConnectionCounts{Websocket: 1, Poll: 2})
		same(t, "the source after a death", got.Sources[0], model.SourceStats{Name: "orders", Kind: "kafka", Up: true, Readers: 1, Lag: 3, OldestSeconds: 1})
		same(t, "the first minute after a death", got.Minutes[57], first)
		same(t, "connections in the minute of the death", got.Minutes[58].Connections, 3)

		time.Sleep(57 * time.Minute)
		same(t, "the oldest minute", summary(t, here).Minutes[0], first)
		time.Sleep(time.Minute)
		same(t, "events after an hour", summary(t, here).Minutes[0].Events, 0)
		same(t, "the minutes held", len(here.reports(time.Now())["shop"].Minutes), shownMinutes)
	})
}

func TestNoEventIsLostToAnOutageOrAShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newShelf()
		here, there := start(t, store, conn.Census{}, SourceState{}), start(t, store, conn.Census{}, SourceState{})
		time.Sleep(5 * saveInterval)
		synctest.Wait()
		same(t, "writes while nothing changes", store.writes, 2)

		store.setDown(true)
		count(there, "shop", nil, stored)
		time.Sleep(2 * saveInterval)
		store.setDown(false)
		time.Sleep(saveInterval)
		same(t, "events after an outage", summary(t, here).Minutes[59].Events, 1)

		count(there, "shop", nil, stored)
		there.Stop()
		same(t, "events after a shutdown", summary(t, here).Minutes[59].Events, 2)
		same(t, "replicas after a shutdown", summary(t, here).Replicas, 1)
	})
}
