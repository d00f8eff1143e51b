package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const (
	renewalsPerLease = 5
	backlogInterval  = 2 * time.Second
)

var errPanicked = errors.New("the reader panicked")

// turn is one spell as the reader of a source, or of one of its lanes. Fetching,
// settling and acknowledging each work on a batch of their own, so that the store
// never waits for the source and no more than three batches are in hand.
type turn struct {
	*Consumer
	reader source.Reader
	// laneLog names the lane, if the reader is one, and revoked is its channel.
	laneLog *slog.Logger
	revoked <-chan struct{}
	// end abandons what is in hand, which the next turn fetches again.
	end context.CancelCauseFunc
	// renewedAt is when the last successful renewal was sent.
	renewedAt atomic.Pointer[time.Time]
}

// begin acquires a reader. Its turn must be worked, and then released.
func (c *Consumer) begin(running context.Context) (*turn, error) {
	asked := time.Now()
	reader, err := c.options.Source.Acquire(running)
	if err != nil {
		return nil, err
	}
	t := &turn{Consumer: c, reader: reader, laneLog: c.log}
	if lane, ok := reader.(source.Lane); ok {
		t.laneLog, t.revoked = c.log.With("lane", lane.Name()), lane.Revoked()
	}
	t.renewedAt.Store(&asked)
	t.laneLog.Info("reading a source")
	c.metrics.measured(t, &source.Backlog{})
	// A source that was broken must first outlast a renewal, or it could flap.
	if c.health.Load() == healthUnknown {
		c.noteUp()
	}
	return t, nil
}

func (t *turn) release(running context.Context, cause error) {
	t.metrics.measured(t, nil)
	if err := t.reader.Release(context.WithoutCancel(running)); err != nil {
		t.laneLog.Debug("a source's lease is left to expire", "error", err)
	}
	t.laneLog.Info("stopped reading a source", "cause", cause)
}

// work reads until running ends, the lane is revoked or something fails, and says which.
func (t *turn) work(running context.Context) error {
	var ctx context.Context
	ctx, t.end = context.WithCancelCause(context.WithoutCancel(running))
	fetching, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	fetched, settled := make(chan *batch), make(chan []source.Entry)

	var stages sync.WaitGroup
	stage := func(work func() error) {
		stages.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					routine.Report(t.log, "ingest", cause)
					t.end(errPanicked)
				}
			}()
			if err := work(); err != nil {
				t.end(err)
			}
		})
	}
	stage(func() error { return t.fetch(ctx, fetching, fetched) })
	stage(func() error { return t.settleAll(ctx, fetched, settled) })
	stage(func() error { return t.acknowledge(ctx, settled) })
	stage(func() error { return t.renew(ctx) })
	stage(func() error { return t.measure(ctx) })

	select {
	case <-ctx.Done():
	case <-running.Done():
		stopFetching()
		routine.Sleep(ctx, finishGrace)
		t.end(errUnfinished)
	case <-t.revoked:
		stopFetching()
		routine.Sleep(ctx, source.RevokeGrace)
		t.end(errRevoked)
	}
	stages.Wait()
	select {
	case <-t.revoked:
		return errRevoked // Whatever failed meanwhile is no fault of the source.
	default:
		return context.Cause(ctx)
	}
}

var (
	errFinished   = errors.New("the replica is shutting down")
	errUnfinished = errors.New("the replica is shutting down, and leaves entries to the next reader")
)

func (t *turn) fetch(ctx, fetching context.Context, fetched chan<- *batch) error {
	for fetching.Err() == nil {
		entries, err := t.reader.Fetch(fetching)
		if err != nil && fetching.Err() == nil {
			return err
		}
		if err != nil {
			break
		}
		if err := t.parse(ctx, entries, func(b *batch) bool { return send(ctx, fetched, b) }); err != nil || ctx.Err() != nil {
			return err
		}
	}
	close(fetched)
	return nil
}

func (t *turn) settleAll(ctx context.Context, fetched <-chan *batch, settled chan<- []source.Entry) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case b, open := <-fetched:
			if !open {
				close(settled)
				return nil
			}
			if err := t.settle(ctx, b); err != nil || !send(ctx, settled, b.entries) {
				return err
			}
		}
	}
}

func (t *turn) acknowledge(ctx context.Context, settled <-chan []source.Entry) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case entries, open := <-settled:
			if !open {
				return errFinished
			}
			if err := t.reader.Ack(ctx, entries); err != nil {
				return err
			}
		}
	}
}

func send[T any](ctx context.Context, channel chan<- T, value T) bool {
	select {
	case channel <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t *turn) renew(ctx context.Context) error {
	for routine.Sleep(ctx, t.options.Lease/renewalsPerLease) {
		if !t.holdsLease() {
			return source.ErrTaken
		}
		sent := time.Now()
		if err := t.reader.Renew(ctx); err != nil {
			return err
		}
		t.renewedAt.Store(&sent)
		t.noteUp()
	}
	return nil
}

// holdsLease asks only this process's clock, which runs on through a freeze.
func (t *turn) holdsLease() bool {
	return time.Since(*t.renewedAt.Load()) < t.options.Lease
}

func (t *turn) measure(ctx context.Context) error {
	for routine.Sleep(ctx, backlogInterval) {
		backlog, err := t.reader.Backlog(ctx)
		if err != nil {
			// No reason to stop reading: what breaks the source fails the other calls too.
			t.log.Debug("a source's backlog is unknown", "error", err)
			continue
		}
		t.metrics.measured(t, &backlog)
	}
	return nil
}
