package publish

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// One weight bounds events, rows and bytes together: an event weighs its
	// bytes, and this much more for itself and for each recipient.
	eventWeight     = 512
	recipientWeight = 256
	groupWeight     = 4 << 20
	queueWeight     = 64 << 20

	// queuePatience bounds the wait for room in the queue, and again for a writer.
	queuePatience = 2 * time.Second
	// writerPatience is how long the next group waits for a slow one before it
	// starts beside it. Waiting makes groups larger, and so events cheaper.
	writerPatience = 20 * time.Millisecond
	// patiencePerEvent is added while two groups run, since a large one is not slow.
	patiencePerEvent = 100 * time.Microsecond
	// overlapEvents make a group worth its fixed cost, so it starts beside one
	// other: Postgres then has work while that one waits for the disk.
	overlapEvents = 20
)

var errPanicked = errors.New("the store panicked")

// submission is one caller's events, which stay together and in order.
type submission struct {
	events   []*inbox.Event
	weight   int
	queuedAt time.Time

	// The rest is the writer's until it closes done.
	outcomes []inbox.Outcome
	err      error
	done     chan struct{}
}

// groupCommitter puts whatever has gathered into one transaction. It has no
// timer for that: an idle gateway commits at once.
type groupCommitter struct {
	store       inbox.Appender
	groupEvents int
	log         *slog.Logger
	metrics     *metrics
	tasks       *routine.Group

	room *semaphore.Weighted
	// Groups and the parts of split ones have writers of their own, so that a
	// locked inbox cannot take them all.
	writers, apartWriters *semaphore.Weighted
	arrived               chan struct{}

	mu      sync.Mutex
	queue   []*submission
	queued  int // events
	stopped bool
	taken   sync.WaitGroup
}

func newGroupCommitter(options Options, metrics *metrics) *groupCommitter {
	g := &groupCommitter{
		store:        options.Store,
		groupEvents:  options.GroupEvents,
		log:          options.Logger,
		metrics:      metrics,
		tasks:        routine.NewGroup(options.Logger),
		room:         semaphore.NewWeighted(queueWeight),
		writers:      semaphore.NewWeighted(int64(options.Writers)),
		apartWriters: semaphore.NewWeighted(int64(max(1, options.Writers/2))),
		arrived:      make(chan struct{}, 1),
	}
	g.tasks.Loop("publish", g.dispatch)
	return g
}

func weigh(event *inbox.Event) int {
	return eventWeight + event.Size() + recipientWeight*len(event.Users)
}

// leadingRun returns the first durable events, as many as one group takes.
func (g *groupCommitter) leadingRun(events []*event.Event) []*inbox.Event {
	run := make([]*inbox.Event, 0, min(len(events), g.groupEvents))
	weight := 0
	for _, event := range events[:cap(run)] {
		if weight += weigh(&event.Event); event.Live || weight > groupWeight && len(run) > 0 {
			break
		}
		run = append(run, &event.Event)
	}
	return run
}

// submit waits until events have been committed with a group, or have failed with it.
func (g *groupCommitter) submit(ctx context.Context, events []*inbox.Event) ([]inbox.Outcome, error) {
	s := &submission{events: events, done: make(chan struct{})}
	for _, event := range events {
		s.weight += weigh(event)
	}
	room := int64(min(s.weight, queueWeight))
	if err := acquire(ctx, g.room, room); err != nil {
		return nil, err
	}
	defer g.room.Release(room)

	s.queuedAt = time.Now()
	g.mu.Lock()
	if g.stopped {
		g.mu.Unlock()
		return nil, ErrStopped
	}
	g.queue = append(g.queue, s)
	wakes := g.queued == 0 || g.queued < overlapEvents && g.queued+len(events) >= overlapEvents
	g.queued += len(events)
	g.taken.Add(1)
	g.mu.Unlock()
	defer g.taken.Done()

	if wakes {
		select {
		case g.arrived <- struct{}{}:
		default:
		}
	}
	// The store's deadline bounds this wait. Leaving early would let the
	// caller's next events overtake these.
	<-s.done
	return s.outcomes, s.err
}

func acquire(ctx context.Context, limit *semaphore.Weighted, amount int64) error {
	if limit.TryAcquire(amount) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queuePatience)
	defer cancel()
	if limit.Acquire(ctx, amount) != nil {
		return ErrOverloaded
	}
	return nil
}

func (g *groupCommitter) dispatch(ctx context.Context) {
	patience := time.NewTimer(writerPatience)
	earlier := make(chan struct{})
	close(earlier)
	for g.writers.Acquire(ctx, 1) == nil {
		group, full := g.takeGroup()
		if len(group) == 0 {
			g.writers.Release(1)
			select {
			case <-g.arrived:
			case <-ctx.Done():
			}
			continue
		}
		committed := make(chan struct{})
		g.tasks.Go("publish", func(ctx context.Context) {
			defer close(committed)
			defer g.writers.Release(1)
			g.commitGroup(ctx, group)
		})
		if !full {
			g.gather(earlier, committed, countEvents(group), patience)
		}
		earlier = committed
	}
}

// gather lets the next group grow until the latest one has committed, or has
// taken too long, or runs alone while enough events wait.
func (g *groupCommitter) gather(earlier, latest <-chan struct{}, latestEvents int, patience *time.Timer) {
	started := time.Now()
	patience.Reset(writerPatience + time.Duration(latestEvents)*patiencePerEvent)
	for earlier != nil || !g.worthOverlapping() {
		select {
		case <-latest:
			return
		case <-patience.C:
			return
		case <-earlier:
			earlier = nil
			patience.Reset(writerPatience - time.Since(started))
		case <-g.arrived:
		}
	}
}

func (g *groupCommitter) worthOverlapping() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queued >= overlapEvents
}

// takeGroup also reports whether waiting could not have made the group larger.
func (g *groupCommitter) takeGroup() (group []*submission, full bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	events, weight, taken := 0, 0, 0
	for _, s := range g.queue {
		if now.Sub(s.queuedAt) > queuePatience {
			s.err = ErrOverloaded
			close(s.done)
			taken++
			continue
		}
		events, weight = events+len(s.events), weight+s.weight
		if len(group) > 0 && (events > g.groupEvents || weight > groupWeight) {
			break
		}
		group = append(group, s)
		taken++
	}
	g.queued -= countEvents(g.queue[:taken])
	g.queue = slices.Delete(g.queue, 0, taken)
	return group, events >= g.groupEvents || weight >= groupWeight
}

func countEvents(group []*submission) (events int) {
	for _, s := range group {
		events += len(s.events)
	}
	return events
}

func (g *groupCommitter) commitGroup(ctx context.Context, group []*submission) {
	events := make([]*inbox.Event, 0, countEvents(group))
	for _, s := range group {
		events = append(events, s.events...)
	}
	outcomes, err := g.commit(ctx, events)
	for _, s := range group {
		if s.err = err; err == nil {
			s.outcomes, outcomes = outcomes[:len(s.events)], outcomes[len(s.events):]
		}
		close(s.done)
	}
}

// commitApart commits events in a transaction of their own.
func (g *groupCommitter) commitApart(ctx context.Context, events []*inbox.Event) ([]inbox.Outcome, error) {
	if err := acquire(ctx, g.apartWriters, 1); err != nil {
		return nil, err
	}
	defer g.apartWriters.Release(1)
	return g.commit(ctx, events)
}

func (g *groupCommitter) commit(ctx context.Context, events []*inbox.Event) (outcomes []inbox.Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			routine.Report(g.log, "publish", cause)
			// Splitting finds the event, and its id keeps the others from repeating.
			outcomes, err = nil, errors.Join(errPanicked, inbox.ErrRolledBack)
		}
	}()
	started := time.Now()
	outcomes, err = g.store.Append(ctx, events)
	g.metrics.commitSeconds.Observe(time.Since(started).Seconds())
	g.metrics.groupEvents.Observe(float64(len(events)))
	return outcomes, err
}

func (g *groupCommitter) stop() {
	g.mu.Lock()
	g.stopped = true
	g.mu.Unlock()
	g.taken.Wait()
	g.tasks.Stop()
}
