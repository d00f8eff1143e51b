package escalate

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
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
	// postLease is how long a post stays with a replica that does not renew it.
	postLease    = 5 * time.Second
	leaseRenewal = time.Second
	// lastWrite bounds the saving of outcomes at a stop.
	lastWrite = 2 * time.Second
)

// post is a task that this replica holds the lease of.
type post struct {
	id, lease, attempts int64
	job                 job
	event               int64
	webhook             *inbox.Webhook
	claimedAt           int64
}

// outcome is what is to become of a post's row.
type outcome struct {
	post
	finished bool
	pause    time.Duration
}

// poster makes one app's posts, up to inbox.WebhookWorkers at a time. Their rows
// are claimed, renewed and settled many at a time.
type poster struct {
	db       *sqldb.Client
	settings inbox.Background
	queue    string
	group    *routine.Group
	outcomes *gather.Queue[outcome]
	freed    gather.Signal
	// givingUp keeps dead letters from taking more than one connection.
	givingUp sync.Mutex

	mu   sync.Mutex
	held map[int64]post
}

// Posts returns the work that makes an app's posts. They end with the group.
func Posts(db *sqldb.Client, group *routine.Group, settings inbox.Background, app string) tasks.Kind {
	p := &poster{
		db: db, settings: settings, queue: tasks.Posts(app), group: group,
		outcomes: gather.NewQueue[outcome](), freed: gather.NewSignal(), held: map[int64]post{},
	}
	group.Loop("store: settle posts", p.settleUntilStop)
	kind := tasks.OfQueue(p.queue, settings.Interval, p.start)
	kind.Capacity = p.freeWorkers
	return kind
}

func (p *poster) freeWorkers(ctx context.Context) int64 {
	for {
		if free := inbox.WebhookWorkers - p.holding(); free > 0 {
			return int64(free)
		}
		select {
		case <-p.freed:
		case <-ctx.Done():
			return 1
		}
	}
}

// start leases the posts that are due and still owed, and begins an attempt at each.
func (p *poster) start(ctx context.Context, turn *tasks.Turn) error {
	turn.Urgent = true
	var posts []post
	var rescued int
	err := p.db.TryWrite(ctx, "claim_posts", func(tx sqldb.Tx) error {
		posts, rescued = nil, 0
		claimed, err := tasks.ClaimQueue(tx, turn, p.queue)
		due := slices.Concat(claimed...)
		jobs := make([]job, len(due))
		for i := 0; i < len(due) && err == nil; i++ {
			jobs[i], err = parse[job](due[i].Detail)
		}
		if err != nil {
			return err
		}
		subjects, err := readSubjects(tx, jobs, 1)
		var changes tasks.Changes
		for i, s := range subjects {
			task := &due[i]
			if !s.owed {
				changes.Finish(task)
				continue
			}
			if task.Lease != 0 {
				rescued++
			}
			task.Lease, task.DueAt = 1+rand.Int64N(1<<62), tx.Now()+postLease.Microseconds()
			changes.Move(task)
			posts = append(posts, post{task.ID, task.Lease, task.Attempts, jobs[i], s.item.Event, s.webhook(&jobs[i]), tx.Now()})
		}
		changes.Save(tx)
		return err
	})
	if err != nil {
		return err
	}
	p.db.Metrics.Rescued.Add(float64(rescued))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, next := range posts {
		// After a stall this replica may have claimed a post that it is still making.
		_, making := p.held[next.id]
		if p.held[next.id] = next; !making {
			p.group.Go("store: post", func(ctx context.Context) {
				result := outcome{post: next, pause: p.settings.FirstRetry}
				defer func() { p.outcomes.Push(result) }()
				result = p.attempt(ctx, next)
			})
		}
	}
	return nil
}

func (s *subject) webhook(j *job) *inbox.Webhook {
	return &inbox.Webhook{
		ID:    "msg_" + hex.EncodeToString(ledger.Digest(fmt.Sprintf("%d:%d:%s", j.Seq, j.DueAt, s.name))),
		Inbox: ledger.InboxNamed(s.name), Item: s.payload.Item(s.item),
		Traceparent: j.Traceparent, Tracestate: j.Tracestate, DueAt: ledger.Instant(j.DueAt),
	}
}
