// Package ingest takes the entries of a source to the publisher, at least once
// and in order, and makes dead letters of those that can never be stored.
//
// Order does not rest on the lease. Every reader starts at the oldest entry that
// is not acknowledged, passes over none, and publishes an event only after the
// earlier ones for its inboxes are settled. Each event has the same id for every
// reader. So whoever stores an event first finds the earlier ones stored, and
// what a reader publishes after waking from a freeze is either next or a repeat.
// Live events have no such memory: only the first reader of one sends it.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// standbyPause is how often a replica asks for a source that is taken.
	standbyPause = time.Second
	// finishGrace bounds the time for what is in hand at a shutdown.
	finishGrace = 5 * time.Second
)

// Publisher is as publish.Publisher.
type Publisher interface {
	Publish(ctx context.Context, events []*event.Event) []inbox.Outcome
}

// LetterAdder is the part of inbox.DeadLetters that sources need.
type LetterAdder interface {
	AddDeadLetters(ctx context.Context, letters []inbox.DeadLetter) error
}

// Options configures a Consumer.
type Options struct {
	Source source.Source
	// Lease is the one that Source was given.
	Lease    time.Duration
	Settings config.Source
	App      *config.App
	// Reloaded, unless nil, gives App as the last reload left it.
	Reloaded func() *config.App

	Limits *config.Limits
	// Maps has the source's map, if it has one.
	Maps        *translate.Maps
	Publisher   Publisher
	DeadLetters LetterAdder
	Logger      *slog.Logger
	Metrics     prometheus.Registerer
}

// Consumer reads one source whenever no other replica does. Its methods may be
// called concurrently.
type Consumer struct {
	options    Options
	log        *slog.Logger
	metrics    *metrics
	translator *translate.Translator
	tasks      *routine.Group

	streak          streak
	warnOfAnonymous sync.Once

	health atomic.Int32
	// downUntil keeps the lanes that work from hiding one that keeps failing.
	downUntil atomic.Pointer[time.Time]
	// probed is closed once health is known.
	probed chan struct{}
	once   sync.Once
}

const (
	healthUnknown = iota
	healthUp
	healthDown
)

// Start starts consuming. A source that is broken is tried until it works.
func Start(options Options) *Consumer {
	log := options.Logger.With("source", options.Settings.Name)
	c := &Consumer{
		options:    options,
		log:        log,
		metrics:    newMetrics(options.Metrics, options.Settings.Name),
		tasks:      routine.NewGroup(log),
		translator: cmp.Or(options.Maps.Of(options.Settings.App, options.Settings.Name), translate.New(options.Settings, options.Limits, log)),
		probed:     make(chan struct{}),
	}
	c.tasks.Loop("ingest", c.run)
	return c
}

// Probed is closed when the source has been tried once.
func (c *Consumer) Probed() <-chan struct{} { return c.probed }

// Up reports whether this replica reads the source, or stands by for one that
// does. An outage of the store does not count against the source.
func (c *Consumer) Up() bool { return c.health.Load() == healthUp }

// Stop stops fetching, finishes what is in hand and gives the source up. It is
// safe to repeat.
func (c *Consumer) Stop() { c.tasks.Stop() }

func (c *Consumer) run(ctx context.Context) {
	if lanes, ok := c.options.Source.(source.Lanes); ok {
		c.runLanes(ctx, lanes)
		return
	}
	for pauses := newBackOff(); ; {
		t, err := c.begin(ctx)
		if err == nil {
			err = t.work(ctx)
			t.release(ctx, err)
		}
		if !routine.Sleep(ctx, c.pauseAfter(ctx, err, pauses)) {
			return
		}
	}
}

// pauseAfter notes what ended or refused a turn, and returns the wait before the next.
func (c *Consumer) pauseAfter(ctx context.Context, err error, pauses *backoff.ExponentialBackOff) time.Duration {
	switch {
	case ctx.Err() != nil, errors.Is(err, errRevoked):
	case errors.Is(err, errStalled):
		// Long enough for a replica that can reach the store to come first.
		return 2 * standbyPause
	case errors.Is(err, source.ErrTaken):
		c.noteUp()
	default:
		if c.noteDown(err) {
			pauses.Reset()
		}
		return pauses.NextBackOff()
	}
	return standbyPause
}

func (c *Consumer) noteUp() {
	if until := c.downUntil.Load(); until != nil && time.Now().Before(*until) {
		return
	}
	if c.health.Swap(healthUp) == healthDown {
		c.log.Info("a source is back")
	}
	c.once.Do(func() { close(c.probed) })
}

// noteDown reports whether this is news.
func (c *Consumer) noteDown(err error) bool {
	if _, ok := c.options.Source.(source.Lanes); ok {
		c.downUntil.Store(new(time.Now().Add(c.options.Lease / 2)))
	}
	news := c.health.Swap(healthDown) != healthDown
	if news {
		c.log.Error("a source is broken", "error", err)
	}
	c.metrics.errors.Inc()
	c.once.Do(func() { close(c.probed) })
	return news
}

func newBackOff() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = 100*time.Millisecond, 2, 2*time.Second
	return pauses
}
