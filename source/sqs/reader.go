package sqs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const releaseTimeout = 1500 * time.Millisecond

// reader is a source.Holder.
type reader struct {
	*queue
	receives *routine.Group
	// answered receives when a receive has ended.
	answered chan struct{}

	mu  sync.Mutex
	err error
	// held are the messages that were received and not deleted, by their receipts.
	held map[string]*message
	// waiting are those that Fetch has not returned.
	waiting []source.Entry
	// open is the number of receives under way, and width how many there may be.
	open, width int
}

// message is what a reader must know of one that it holds.
type message struct {
	sentAt time.Time
	// visibleAt is when SQS may give it to another reader.
	visibleAt time.Time
	deleting  bool
}

func newReader(q *queue) *reader {
	return &reader{queue: q, receives: routine.NewGroup(q.log), answered: make(chan struct{}, 1), held: map[string]*message{}, width: 1}
}

// HoldThroughOutages is because each receive counts toward a redrive policy's maxReceiveCount.
func (r *reader) HoldThroughOutages() {}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	for ctx.Err() == nil {
		if entries, err := r.take(); len(entries) > 0 || err != nil {
			return entries, err
		}
		select {
		case <-r.answered:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// take returns the next batch, or else asks for more.
func (r *reader) take() ([]source.Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	for ; len(r.waiting) == 0 && r.open < r.width; r.open++ {
		r.receives.Go("sqs", r.receive)
	}
	count := 0
	for size := 0; count < min(len(r.waiting), r.limits.BatchEntries) && size < r.limits.BatchBytes; count++ {
		size += weigh(r.waiting[count])
	}
	batch := slices.Clone(r.waiting[:count])
	r.waiting = slices.Delete(r.waiting, 0, count)
	return batch, nil
}

// checkLocked asks this process's clock, since SQS may honour a receipt that has expired.
func (r *reader) checkLocked() error {
	now := time.Now()
	for _, m := range r.held {
		if r.err == nil && !m.deleting && now.After(m.visibleAt) {
			r.err = fmt.Errorf("%w: a message's visibility timeout has passed", source.ErrTaken)
		}
	}
	return r.err
}

func (r *reader) Ack(ctx context.Context, entries []source.Entry) error {
	receipts := make([]string, len(entries))
	r.mu.Lock()
	for i, entry := range entries {
		if receipts[i] = entry.Receipt; r.held[entry.Receipt] != nil {
			r.held[entry.Receipt].deleting = true
		}
	}
	r.mu.Unlock()

	failures := r.inBatches(ctx, receipts, r.delete)
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	for _, receipt := range receipts {
		if failure := failures[receipt]; failure == nil {
			delete(r.held, receipt)
		} else {
			err = fmt.Errorf("delete a message from %s: %w", r.name, failure)
		}
	}
	return err
}

func (r *reader) Renew(ctx context.Context) error {
	r.mu.Lock()
	receipts, err := slices.Collect(maps.Keys(r.held)), r.checkLocked()
	r.mu.Unlock()
	if err != nil {
		return err
	}

	visibleAt := time.Now().Add(r.limits.Lease)
	failures := r.inBatches(ctx, receipts, r.hideFor(r.leaseSeconds()))
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, receipt := range receipts {
		switch m := r.held[receipt]; {
		case m == nil || m.deleting: // An Ack has overtaken this call.
		case failures[receipt] != nil:
			err = fmt.Errorf("extend a message's visibility timeout in %s: %w", r.name, failures[receipt])
		default:
			m.visibleAt = visibleAt
		}
	}
	return err
}

// Backlog has the age of the oldest message that this reader holds. Only CloudWatch knows the queue's.
func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	entries, err := r.length(ctx)
	backlog := source.Backlog{Entries: entries}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.held {
		backlog.Age = max(backlog.Age, time.Since(m.sentAt))
	}
	return backlog, err
}

// Release lets open receives end first. SQS may answer one whose caller has hung
// up, which would hide those messages for a lease and count against them.
func (r *reader) Release(ctx context.Context) error {
	r.awaitReceives(ctx)
	r.receives.Stop()
	// Another reader may have the messages whose time has passed.
	now := time.Now()
	maps.DeleteFunc(r.held, func(_ string, m *message) bool { return now.After(m.visibleAt) })
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	for _, err := range r.inBatches(ctx, slices.Collect(maps.Keys(r.held)), r.hideFor(0)) {
		if !errors.Is(err, source.ErrTaken) {
			return fmt.Errorf("give a message back to %s: %w", r.name, err)
		}
	}
	return nil
}
