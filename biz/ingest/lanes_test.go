package ingest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/source"
)

// broker deals lanes, each of which reads the log of a world of its own.
type broker struct {
	mu    sync.Mutex
	free  []*lane
	dealt chan struct{}
}

type lane struct {
	source.Reader
	log     *world
	broker  *broker
	revoked chan struct{}
}

func withLanes(w *world) *broker {
	b := &broker{dealt: make(chan struct{}, 1)}
	w.source = b
	return b
}

func (b *broker) deal(payloads ...string) *lane {
	l := &lane{log: newWorld(payloads...), broker: b, revoked: make(chan struct{})}
	l.log.settings.BatchSize = 1
	b.offer(l)
	return l
}

func (b *broker) offer(l *lane) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free = append(b.free, l)
	select {
	case b.dealt <- struct{}{}:
	default:
	}
}

func (b *broker) Acquire(context.Context) (source.Reader, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.free) == 0 {
		return nil, source.ErrTaken
	}
	l := b.free[0]
	b.free = b.free[1:]
	l.log.with(func() { l.log.turns, l.Reader = l.log.turns+1, &reader{world: l.log, next: l.log.acked} })
	return l, nil
}

func (b *broker) Dealt() <-chan struct{} { return b.dealt }
func (*broker) Close() error             { return nil }

func (*lane) Name() string               { return "lane" }
func (*lane) HoldThroughOutages()        {}
func (l *lane) Revoked() <-chan struct{} { return l.revoked }

func (l *lane) Release(context.Context) error {
	select {
	case <-l.revoked:
	default:
		l.broker.offer(l)
	}
	return nil
}

func (l *lane) expect(t *testing.T, fetched, acked, turns int) {
	t.Helper()
	l.log.with(func() {
		if l.log.fetched != fetched || l.log.acked != acked || l.log.turns != turns {
			t.Errorf("fetched %d and acknowledged %d in %d turns, want %d, %d and %d", l.log.fetched, l.log.acked, l.log.turns, fetched, acked, turns)
		}
	})
}

func stuck(title string) string { return `{"type": "t", "users": ["7"], "title": "` + title + `"}` }

func TestASlowLaneHoldsUpNoOtherAndIsKeptThroughIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, back := newWorld(), time.Now().Add(time.Hour)
		w.beforeAppend = func(events []*inbox.Event) error {
			if events[0].Users[0] == "7" {
				return awayUntil(back)
			}
			return nil
		}
		b, consumer := withLanes(w), w.start(t)
		slow := b.deal(stuck("1"), stuck("2"), stuck("3"), stuck("4"))
		time.Sleep(time.Minute + time.Millisecond)
		quick := b.deal(durable("a"), durable("b"))
		w.expect(t, 100*time.Millisecond, "a b", 0)
		slow.expect(t, 2, 0, 1)
		quick.expect(t, 2, 2, 1)
		expectMetric(t, consumer.metrics.lanes, 2)
		expectMetric(t, consumer.metrics.active, 1)
		expectMetric(t, consumer.metrics.lag, 4)
		w.expect(t, time.Hour, "a b 1 2 3 4", 0)
		slow.expect(t, 4, 4, 1)
	})
}

func TestARevokedLaneAcknowledgesOnlyWhatWasStored(t *testing.T) {
	for name, c := range map[string]struct {
		storeErr  error
		delivered string
		acked     int
	}{"it finishes": {nil, "a b", 2}, "it drops": {inbox.ErrUnavailable, "", 0}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld()
				w.beforeAppend = func([]*inbox.Event) error {
					time.Sleep(100 * time.Millisecond)
					return c.storeErr
				}
				b, consumer := withLanes(w), w.start(t)
				l := b.deal(durable("a"), durable("b"), durable("c"))
				synctest.Wait()
				close(l.revoked)
				w.expect(t, source.RevokeGrace+200*time.Millisecond, c.delivered, 0)
				l.expect(t, 2, c.acked, 1)
				expectMetric(t, consumer.metrics.active, 0)
				expectMetric(t, consumer.metrics.errors, 0)
			})
		})
	}
}

func TestALaneThatKeepsFailingKeepsTheSourceDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		b, consumer := withLanes(w), w.start(t)
		b.deal(durable("a"))
		broken := b.deal()
		broken.log.with(func() { broken.log.sourceErr = errors.New("refused") })
		time.Sleep(time.Minute)
		if consumer.Up() || w.logged.count("is back") != 0 {
			t.Errorf("the log is %s", &w.logged.text)
		}
		broken.log.with(func() { broken.log.sourceErr = nil })
		w.expect(t, source.DefaultLease, "a", 0)
		if !consumer.Up() {
			t.Error("the source stays down")
		}
	})
}
