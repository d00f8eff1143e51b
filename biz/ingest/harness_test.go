package ingest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// world is a log and a store in memory, for tests that run on a fake clock. It
// grants every lease, unless sourceErr is set.
type world struct {
	settings config.Source
	// source, unless nil, is read in place of the world's own log.
	source source.Source
	logged lockedText

	mu             sync.Mutex
	entries        []source.Entry
	acked, fetched int
	turns          int
	sourceErr      error
	// beforeAppend and beforeLetters may block or fail. They run unlocked.
	beforeAppend  func(events []*inbox.Event) error
	beforeLetters func() error
	known         map[string]inbox.Fingerprint
	delivered     []string
	letters       []inbox.DeadLetter
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) count(fragment string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), fragment)
}

func newWorld(payloads ...string) *world {
	w := &world{
		settings:      config.NewSource(),
		known:         map[string]inbox.Fingerprint{},
		beforeAppend:  func([]*inbox.Event) error { return nil },
		beforeLetters: func() error { return nil },
	}
	w.settings.Name = "orders"
	for _, payload := range payloads {
		w.add(source.Entry{Payload: []byte(payload)})
	}
	return w
}

func durable(title string) string {
	return fmt.Sprintf(`{"type": "t", "users": ["42"], "title": %q}`, title)
}

func live(title string) string {
	return fmt.Sprintf(`{"type": "t", "users": ["42"], "title": %q, "delivery": "live"}`, title)
}

func (w *world) add(entry source.Entry) {
	entry.Position, entry.Size = strconv.Itoa(len(w.entries)), cmp.Or(entry.Size, len(entry.Payload))
	w.entries = append(w.entries, entry)
}

func (w *world) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// start starts one more replica.
func (w *world) start(t *testing.T) *Consumer {
	log := slog.New(slog.NewTextHandler(&w.logged, nil))
	metrics := prometheus.NewRegistry()
	publisher := publish.New(publish.Options{Store: w, Live: w, GroupEvents: 1000, Writers: 2, Logger: log, Metrics: metrics})
	t.Cleanup(publisher.Stop)
	consumer := Start(Options{
		Source: cmp.Or[source.Source](w.source, w), Lease: source.DefaultLease, Settings: w.settings, App: config.NewApp("shop"), Limits: &config.Default().Limits,
		Publisher: publisher, DeadLetters: w, Logger: log, Metrics: metrics,
	})
	t.Cleanup(consumer.Stop)
	return consumer
}

// expect lets a while pass, then requires the titles that users got and the entries acknowledged.
func (w *world) expect(t *testing.T, after time.Duration, delivered string, acked int) {
	t.Helper()
	time.Sleep(after)
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := strings.Join(w.delivered, " "); got != delivered || w.acked != acked {
		t.Fatalf("delivered %q and acknowledged %d, want %q and %d", got, w.acked, delivered, acked)
	}
}

func expectMetric(t *testing.T, metric prometheus.Collector, want float64) {
	t.Helper()
	if got := testutil.ToFloat64(metric); got != want {
		t.Errorf("a metric is %v, want %v", got, want)
	}
}

func (w *world) Append(_ context.Context, events []*inbox.Event) ([]inbox.Outcome, error) {
	if err := w.beforeAppend(events); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	outcomes := make([]inbox.Outcome, len(events))
	for i, event := range events {
		first, known := w.known[event.ID]
		outcomes[i] = inbox.Outcome{Status: inbox.StatusStored, Replayed: known}
		if !known {
			w.known[event.ID], w.delivered = event.Fingerprint, append(w.delivered, event.Title)
		} else if first != event.Fingerprint {
			outcomes[i] = inbox.Outcome{Err: inbox.ErrIDConflict}
		}
	}
	return outcomes, nil
}

func (w *world) SendLive(event *inbox.Event) bool {
	w.with(func() { w.delivered = append(w.delivered, event.Title) })
	return true
}

func (w *world) AddDeadLetters(_ context.Context, letters []inbox.DeadLetter) error {
	err := w.beforeLetters()
	if err == nil {
		w.with(func() { w.letters = append(w.letters, letters...) })
	}
	return err
}

func (w *world) Acquire(context.Context) (source.Reader, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sourceErr != nil {
		return nil, w.sourceErr
	}
	w.turns++
	return &reader{world: w, next: w.acked}, nil
}

func (*world) Close() error { return nil }

type reader struct {
	*world
	next int
}

func (r *reader) Fetch(ctx context.Context) (entries []source.Entry, err error) {
	for {
		r.with(func() {
			entries = slices.Clone(r.entries[r.next:min(r.next+r.settings.BatchSize, len(r.entries))])
			for i := range entries {
				entries[i].Redelivered = r.next+i < r.fetched
			}
			r.next += len(entries)
			r.fetched = max(r.fetched, r.next)
		})
		if len(entries) > 0 {
			return entries, nil
		}
		if !routine.Sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

func (r *reader) Ack(_ context.Context, entries []source.Entry) error {
	last, err := strconv.Atoi(entries[len(entries)-1].Position)
	r.with(func() { r.acked = max(r.acked, last+1) })
	return err
}

func (r *reader) Renew(context.Context) (err error) {
	r.with(func() { err = r.sourceErr })
	return err
}

func (r *reader) Backlog(context.Context) (backlog source.Backlog, err error) {
	r.with(func() { backlog.Entries = int64(len(r.entries) - r.acked) })
	return backlog, nil
}

func (*reader) Release(context.Context) error { return nil }
