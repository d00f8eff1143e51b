package escalate

import (
	"context"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/gather"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// postLease is how long a message stays with a replica that does not renew it.
	postLease    = 5 * time.Second
	leaseRenewal = time.Second
	// lastWrite bounds the saving of outcomes at a stop.
	lastWrite = 2 * time.Second
)

// post is a message that this replica holds the lease of.
type post struct {
	task tasks.Task
	job  job
	// items are those that the message is about.
	items     []ledger.ItemState
	message   *inbox.Message
	claimedAt int64
}

// outcome is what is to become of a post's row.
type outcome struct {
	*post
	// result is empty if the attempt was cut short. unnoted keeps it out of the items' history.
	result   inbox.ReachOutcome
	unnoted  bool
	finished bool
	pause    time.Duration
	gone     []string
}

// poster sends one route's messages, up to its Workers at a time. Their rows are
// claimed, renewed and settled many at a time.
type poster struct {
	db       *sqldb.Client
	books    *ledger.Store
	settings inbox.Background
	route    inbox.Route
	queue    string
	group    *routine.Group
	outcomes *gather.Queue[outcome]
	freed    gather.Signal
	// givingUp keeps dead letters from taking more than one connection.
	givingUp sync.Mutex

	mu sync.Mutex
	// leases has that of each post under way, by its task's id.
	leases map[int64]int64
}

// Posts returns the work that sends the messages of one of Routes. They end with the group.
func Posts(books *ledger.Store, group *routine.Group, settings inbox.Background, route inbox.Route) tasks.Kind {
	p := &poster{
		db: books.DB, books: books, settings: settings, route: route, queue: tasks.Messages(route.App, route.Via), group: group,
		outcomes: gather.NewQueue[outcome](), freed: gather.NewSignal(), leases: map[int64]int64{},
	}
	// A rate sees a series' first step only if it starts at zero.
	for _, each := range []inbox.ReachOutcome{inbox.ReachSent, inbox.ReachFailed, inbox.ReachDeadLetter, inbox.ReachPostponed} {
		p.db.Metrics.Attempts.WithLabelValues(route.App, string(route.Via), string(each))
	}
	p.db.Metrics.AttemptDuration.WithLabelValues(route.App, string(route.Via))
	group.Loop("store: settle posts", p.settleUntilStop)
	kind := tasks.OfQueue(p.queue, settings.Interval, p.start)
	kind.Capacity = p.freeWorkers
	return kind
}

func (p *poster) freeWorkers(ctx context.Context) int64 {
	for {
		if free := p.route.Workers - p.holding(); free > 0 {
			return int64(free)
		}
		select {
		case <-p.freed:
		case <-ctx.Done():
			return 1
		}
	}
}

// start leases the messages that are due and still owed, and begins an attempt at each.
func (p *poster) start(ctx context.Context, turn *tasks.Turn) error {
	turn.Urgent = true
	var chunk *claim
	err := p.db.TryWrite(ctx, "claim_posts", func(tx sqldb.Tx) error {
		chunk = &claim{changes: newChanges(tx), poster: p}
		return chunk.run(turn)
	})
	if err != nil {
		return err
	}
	chunk.committed(p.books)
	p.db.Metrics.Rescued.Add(float64(chunk.rescued))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, next := range chunk.leased {
		// After a stall this replica may have claimed a post that it is still making.
		_, making := p.leases[next.task.ID]
		if p.leases[next.task.ID] = next.task.Lease; !making {
			p.group.Go("store: post", func(ctx context.Context) {
				result := outcome{post: next, pause: p.settings.FirstRetry}
				defer func() { p.outcomes.Push(result) }()
				result = p.attempt(ctx, next)
			})
		}
	}
	return nil
}
