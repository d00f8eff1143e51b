package ingest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/tracing"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// maxAttempts bounds the tries of an event that fails for no known reason.
	maxAttempts = 5
	// stallLimit is how long a reader that cannot store keeps the source from
	// replicas that perhaps can.
	stallLimit = 20 * time.Second
)

var errStalled = errors.New("the store has been unavailable for too long")

// settle gives every item an outcome, and writes the dead letters.
func (t *turn) settle(ctx context.Context, b *batch) (err error) {
	if tracing.On() {
		end := t.trace(b)
		defer func() { end(err == nil) }()
	}
	waiting := make([]*item, 0, len(b.items))
	for i := range b.items {
		if b.items[i].outcome == outcomeNone {
			waiting = append(waiting, &b.items[i])
		}
	}
	for len(waiting) > 0 {
		run := waiting[:runLength(waiting)]
		waiting = waiting[len(run):]
		err := t.persist(ctx, func() (err error) {
			run, err = t.publish(ctx, run)
			return err
		})
		if err != nil {
			return err
		}
	}
	b.conclude()
	if err := t.bury(ctx, b); err != nil {
		return err
	}
	t.report(b)
	return nil
}

// runLength keeps a live event apart, as the publisher would let it overtake
// events that are to be tried again.
func runLength(items []*item) int {
	if live := slices.IndexFunc(items, func(it *item) bool { return it.Live }); live >= 0 {
		return max(live, 1)
	}
	return len(items)
}

// persist repeats try until it succeeds, while this replica is the reader.
func (t *turn) persist(ctx context.Context, try func() error) error {
	started, pauses := time.Now(), newBackOff()
	for tries := 1; ctx.Err() == nil; tries++ {
		if !t.holdsLease() {
			return source.ErrTaken
		}
		err := try()
		if err == nil {
			return nil
		}
		if tries == 1 && ctx.Err() == nil {
			t.log.Warn("a source is paused until its events can be stored", "error", err)
		}
		if _, holds := t.reader.(source.Holder); !holds && time.Since(started) > stallLimit {
			return errStalled
		}
		t.metrics.retries.Inc()
		routine.Sleep(ctx, pauses.NextBackOff())
	}
	return context.Cause(ctx)
}

// publish returns the items to try again, and the error of one of them.
func (t *turn) publish(ctx context.Context, items []*item) (again []*item, err error) {
	events := make([]*event.Event, len(items))
	for i, it := range items {
		events[i] = it.Event.Event
	}
	for i, result := range t.options.Publisher.Publish(ctx, events) {
		if items[i].note(result); items[i].outcome == outcomeNone {
			again, err = append(again, items[i]), result.Err
		}
	}
	return again, err
}

func (it *item) note(result inbox.Outcome) {
	switch {
	case result.Err == nil && (result.Replayed || result.Status == inbox.StatusRetracted):
		it.outcome = outcomeRepeated
	case result.Err == nil:
		it.outcome = outcomePublished
	case it.Derived && errors.Is(result.Err, inbox.ErrIDConflict):
		// The same message has been stored, through an earlier map or one that reads the clock.
		it.outcome = outcomeRepeated
	case !publish.IsTransient(result.Err):
		it.attempts, it.err = it.attempts+1, result.Err
		if it.attempts == maxAttempts || failure.Explain(it.err).Kind.Status < http.StatusInternalServerError {
			it.outcome = outcomeDead
		}
	}
}
