package crowd

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// userStride is a prime, so that stepping by it visits every user once a round
// without following the order in which a store holds them.
const userStride = 1_000_003

// maxBacklog is how many requests may be overdue before the beat itself waits.
const maxBacklog = 1 << 16

// MaxUsers is the most users that a feed can address.
const MaxUsers = userStride - 1

// Feed publishes numbered events, one to each user in turn. Its numbering goes on
// from one Run to the next.
type Feed struct {
	// Endpoints are replicas of one system. A publisher moves on after a failure.
	Endpoints []Endpoint
	Protocol  Protocol
	// Users is how many there are, or Everyone for live broadcasts.
	Users        int
	PayloadBytes int

	mu       sync.Mutex
	next     int64
	accepted atomic.Int64
	retries  atomic.Int64
}

// Pace says how fast a run publishes, and how much.
type Pace struct {
	// Publishers each have a connection, and one request under way.
	Publishers int
	// Batch is the events in a request.
	Batch int
	// Rate, unless 0, fixes the events per second. Latency then runs from when an
	// event should have been sent, so that a stalled server cannot hide it.
	Rate int
	// Events, unless 0, ends the run.
	Events int64
}

// Accepted returns how many events the system has acknowledged.
func (f *Feed) Accepted() int64 { return f.accepted.Load() }

// Retries returns how many requests had to be repeated.
func (f *Feed) Retries() int64 { return f.retries.Load() }

// Run publishes until stop is closed, which may be nil if the pace counts events.
// Every event that was due by then is acknowledged before it returns nil.
func (f *Feed) Run(ctx context.Context, pace Pace, stop <-chan struct{}) error {
	end := int64(math.MaxInt64)
	if pace.Events > 0 {
		end = f.Accepted() + pace.Events
	}
	if pace.Rate == 0 {
		return f.publish(ctx, pace, end, func() (time.Duration, bool) { return Now(), !closed(stop) })
	}
	times, beaten := make(chan time.Duration, maxBacklog), make(chan error, 1)
	beating, cancel := context.WithCancel(ctx)
	interval := time.Second * time.Duration(pace.Batch) / time.Duration(pace.Rate)
	go func() { beaten <- beat(beating, interval, times, stop) }()
	err := f.publish(ctx, pace, end, func() (time.Duration, bool) {
		at, open := <-times
		return at, open
	})
	cancel()
	return errors.Join(err, <-beaten)
}

// During publishes for as long as work takes.
func (f *Feed) During(ctx context.Context, pace Pace, work func(ctx context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	stop := make(chan struct{})
	group.Go(func() error { return f.Run(ctx, pace, stop) })
	group.Go(func() error {
		defer close(stop)
		return work(ctx)
	})
	return group.Wait()
}

func (f *Feed) publish(ctx context.Context, pace Pace, end int64, due func() (time.Duration, bool)) error {
	group, ctx := errgroup.WithContext(ctx)
	for number := range pace.Publishers {
		group.Go(func() error {
			sender := publisher{feed: f, number: number}
			defer sender.hangUp()
			events := make([]Event, pace.Batch)
			for ctx.Err() == nil {
				sent, more := due()
				if !more {
					break
				}
				batch := f.fill(events, end, sent)
				if len(batch) == 0 {
					break
				}
				if err := sender.publish(ctx, batch); err != nil {
					return err
				}
				f.accepted.Add(int64(len(batch)))
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// fill writes the next events into the buffers of events, up to the number end.
func (f *Feed) fill(events []Event, end int64, sent time.Duration) []Event {
	f.mu.Lock()
	first := f.next
	events = events[:min(int64(len(events)), end-first)]
	f.next += int64(len(events))
	f.mu.Unlock()

	for i := range events {
		number := int(first) + i
		stamp := Stamp{User: Everyone, Round: number, Sent: sent}
		if f.Users != Everyone {
			stamp.User, stamp.Round = number*userStride%f.Users, number/f.Users
		}
		event := &events[i]
		event.User, event.ID, event.Payload = stamp.User, appendRandomID(event.ID[:0]), stamp.AppendPayload(event.Payload[:0], f.PayloadBytes)
	}
	return events
}

// appendRandomID gives ids no order for an index to profit from, like UUIDs.
func appendRandomID(dst []byte) []byte {
	for range 2 {
		for bits, i := rand.Uint64(), 0; i < 16; bits, i = bits>>4, i+1 {
			dst = append(dst, "0123456789abcdef"[bits&0xf])
		}
	}
	return dst
}

// beat sends the time of each beat as it comes, and closes times at the end.
func beat(ctx context.Context, interval time.Duration, times chan<- time.Duration, stop <-chan struct{}) error {
	defer close(times)
	clock, err := newAlarm()
	if err != nil {
		return err
	}
	defer clock.close()
	for at := Now(); !closed(stop) && ctx.Err() == nil; at += interval {
		if err := clock.sleep(at - Now()); err != nil {
			return err
		}
		select {
		case times <- at:
		case <-ctx.Done():
		}
	}
	return nil
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
