package publish

import (
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/gather"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const (
	// One weight bounds events, rows and bytes together: an event weighs its
	// bytes, and this much more for itself and for each recipient.
	eventWeight     = 512
	recipientWeight = 256
	// groupWeight bounds a heavy group, and what one tenant has in the store at a time.
	groupWeight      = 4 << 20
	lightGroupWeight = 512 << 10
	// lightWeight is the most that a tenant can have under way and still be light.
	lightWeight = 128 << 10
	// clashPatience is how long a light submission lets others pass while its inbox is being written.
	clashPatience = 50 * time.Millisecond
)

func weigh(event *inbox.Event) int {
	return eventWeight + event.Size() + recipientWeight*(len(event.Users)+len(event.Except))
}

// submission is one caller's events, which stay together and in order.
type submission struct {
	events   []*inbox.Event
	weight   int
	queuedAt time.Time
	account  *account
	// turn is its place in its queue.
	turn int64

	// The rest is the writer's until it closes done.
	outcomes []inbox.Outcome
	err      error
	done     chan struct{}
}

// account is what one tenant has under way. Batches for several tenants share
// one that is their app's.
type account struct {
	owner identity.Tenant
	// underWay is the weight that is queued or writing.
	underWay, writing int
	lastTurn          [2]int64
}

// queue is the submissions that are light, or those that are heavy. Each is in the
// place where it would end if its tenants were served at one rate, by weight.
type queue struct {
	index       int
	groupWeight int
	ready       gather.Signal

	// These are guarded by queues.mu.
	waiting []*submission
	events  int
	turn    int64
	// idle says that the last look found nothing to take.
	idle bool
	// writing counts the events under way for each inbox, in the light queue.
	writing map[identity.Inbox]int
}

// queues keeps a tenant with little under way apart from those with much, so
// that it never waits for a heavy group's commit.
type queues struct {
	light, heavy *queue
	groupEvents  int
	stuck        *stuckInboxes

	mu       sync.Mutex
	accounts map[identity.Tenant]*account
	stopped  bool
	open     sync.WaitGroup
}

func newQueues(groupEvents int, stuck *stuckInboxes) *queues {
	return &queues{
		light:       &queue{index: 0, groupWeight: lightGroupWeight, ready: gather.NewSignal(), writing: map[identity.Inbox]int{}},
		heavy:       &queue{index: 1, groupWeight: groupWeight, ready: gather.NewSignal()},
		groupEvents: groupEvents, stuck: stuck, accounts: map[identity.Tenant]*account{},
	}
}

// add returns nil after close.
func (qs *queues) add(events []*inbox.Event) *submission {
	s := &submission{events: events, queuedAt: time.Now(), done: make(chan struct{})}
	owner := events[0].Tenant
	for _, event := range events {
		if s.weight += weigh(event); event.Tenant != owner {
			owner.Name = ""
		}
	}
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.stopped {
		return nil
	}
	qs.open.Add(1)
	if s.account = qs.accounts[owner]; s.account == nil {
		s.account = &account{owner: owner}
		qs.accounts[owner] = s.account
	}
	q := qs.light
	if s.account.underWay += s.weight; s.account.underWay > lightWeight {
		q = qs.heavy
	}
	s.turn = max(q.turn, s.account.lastTurn[q.index]) + int64(s.weight)
	s.account.lastTurn[q.index] = s.turn
	place := len(q.waiting)
	for place > 0 && q.waiting[place-1].turn > s.turn {
		place--
	}
	q.waiting = slices.Insert(q.waiting, place, s)
	if q.idle || q.events < overlapEvents && q.events+len(events) >= overlapEvents {
		q.ready.Raise()
	}
	q.events += len(events)
	return s
}

// takeGroup also reports whether waiting could not have made the group larger.
func (qs *queues) takeGroup(q *queue) (group []*submission, full bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	events, weight, now := 0, 0, time.Now()
	qs.removeLocked(q, func(s *submission) bool {
		switch {
		case full:
			return false
		case qs.stuck.any(s.events):
			qs.finishLocked(s, errStuck)
			return true
		case q == qs.heavy && s.account.writing > lightWeight && s.account.writing+s.weight > groupWeight:
			// Its groups would only wait for each other's locks, on connections that others need.
			return false
		case q.clashes(s) && now.Sub(s.queuedAt) < clashPatience:
			// Its whole group would wait for that inbox's lock.
			return false
		}
		events, weight = events+len(s.events), weight+s.weight
		full = events >= qs.groupEvents || weight >= q.groupWeight
		if len(group) > 0 && (events > qs.groupEvents || weight > q.groupWeight) {
			return false
		}
		s.account.writing += s.weight
		group, q.turn = append(group, s), max(q.turn, s.turn)
		return true
	})
	q.countWriting(group, 1)
	q.idle = len(group) == 0
	return group, full
}

func (q *queue) clashes(s *submission) bool {
	if len(q.writing) == 0 {
		return false
	}
	for id := range inboxesOf(s.events) {
		if q.writing[id] > 0 {
			return true
		}
	}
	return false
}

func (q *queue) countWriting(group []*submission, by int) {
	if q.writing == nil {
		return
	}
	for _, s := range group {
		for id := range inboxesOf(s.events) {
			if q.writing[id] += by; q.writing[id] == 0 {
				delete(q.writing, id)
			}
		}
	}
}

func (qs *queues) removeLocked(q *queue, remove func(*submission) bool) {
	q.waiting = slices.DeleteFunc(q.waiting, func(s *submission) bool {
		removed := remove(s)
		if removed {
			q.events -= len(s.events)
		}
		return removed
	})
}

// shed refuses what has waited since before a time.
func (qs *queues) shed(before time.Time) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range []*queue{qs.light, qs.heavy} {
		qs.removeLocked(q, func(s *submission) bool {
			late := s.queuedAt.Before(before)
			if late {
				qs.finishLocked(s, ErrOverloaded)
			}
			return late
		})
	}
}

// finish gives a group's submissions their parts of its result.
func (qs *queues) finish(q *queue, group []*submission, outcomes []inbox.Outcome, err error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.countWriting(group, -1)
	for _, s := range group {
		if s.account.writing -= s.weight; err == nil {
			s.outcomes, outcomes = outcomes[:len(s.events)], outcomes[len(s.events):]
		}
		qs.finishLocked(s, err)
	}
	if len(q.waiting) > 0 {
		q.ready.Raise()
	}
}

func (qs *queues) finishLocked(s *submission, err error) {
	if s.account.underWay -= s.weight; s.account.underWay == 0 {
		delete(qs.accounts, s.account.owner)
	}
	s.err = err
	close(s.done)
	qs.open.Done()
}

func (qs *queues) worthOverlapping(q *queue) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return q.events >= overlapEvents
}

// close waits for what has been added.
func (qs *queues) close() {
	qs.mu.Lock()
	qs.stopped = true
	qs.mu.Unlock()
	qs.open.Wait()
}
