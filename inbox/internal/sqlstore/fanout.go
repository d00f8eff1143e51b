package sqlstore

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/belfry-gateway/belfry/inbox"
)

// The audiences of a plan.
const (
	audienceUsers    = "users"
	audienceTopic    = "topic"
	audienceEveryone = "everyone"
)

// fanoutTurn is how long a fan-out keeps a worker before the next has a turn.
const fanoutTurn = 2 * time.Second

// fanoutJob takes a queued event to its inboxes.
type fanoutJob struct {
	Event int64 `json:"event"`
}

func (fanoutJob) Kind() string { return "belfry_fanout" }

func (l *ledger) enqueueFanout(event int64) {
	l.jobs = append(l.jobs, river.InsertManyParams{
		Args: fanoutJob{Event: event}, InsertOpts: &river.InsertOpts{Queue: fanoutQueue, MaxAttempts: maxAttempts},
	})
}

// planner gathers the plans of a group's events that are delivered later.
type planner struct{ plans, recipients arrays }

func (p *planner) add(book *ledger, id int64, c *candidate) {
	audience, topic := audienceUsers, ""
	if c.Everyone {
		audience = audienceEveryone
	} else if c.Topic != "" {
		audience, topic = audienceTopic, nameIn(c.Tenant, c.Topic)
	}
	escalation := escalationOf(c.Event)
	p.plans.add(id, c.rank(book.now).dueAt, audience, topic, escalation.after, escalation.Unless, escalation.Traceparent)
	for _, name := range namesIn(c.Tenant, c.Users) {
		p.recipients.add(id, name)
	}
	if c.status == inbox.StatusQueued {
		book.enqueueFanout(id)
	}
}

func (p *planner) save(tx Tx) {
	p.plans.exec(tx, "insert_plans")
	p.recipients.exec(tx, "insert_recipients")
}

// endPlans takes locked events to no further inbox.
func endPlans(tx Tx, events []int64) {
	tx.Exec("delete_plans", events)
	tx.Exec("delete_all_recipients", events)
	tx.Exec("finish_events", events)
}

// plan is what remains to do for an event. reached is the name of the last inbox done.
type plan struct {
	audience, topic, reached string
	escalation               escalation
}

func readPlans(tx Tx, events []eventRow) (map[int64]*plan, error) {
	ids := make([]int64, len(events))
	for i := range events {
		ids[i] = events[i].id
	}
	plans := map[int64]*plan{}
	err := tx.Query("plans", func(row Row) error {
		var id int64
		p := &plan{}
		err := row.Scan(&id, &p.audience, &p.topic, &p.reached, &p.escalation.after, &p.escalation.Unless, &p.escalation.Traceparent)
		plans[id] = p
		return err
	}, ids)
	return plans, err
}

// next returns the names of a plan's next inboxes, in order.
func (p *plan) next(tx Tx, event *eventRow, size int64) ([]string, error) {
	switch p.audience {
	case audienceUsers:
		return column[string](tx, "lock_recipients", event.id, p.reached, size)
	case audienceTopic:
		return column[string](tx, "members", p.topic, p.reached, size)
	}
	tenant, _ := splitName(event.name)
	low, high := namesOf(tenant)
	return column[string](tx, "inboxes_between", max(low, p.reached), high, size)
}

func (s *Store) workFanout(ctx context.Context, job fanoutJob) error {
	done, err := s.inChunks(ctx, fanoutTurn, func(size int64) (more bool, err error) {
		var step fanoutStep
		err = s.change(ctx, "fanout", func(book *ledger) error {
			events, err := lockEvents(book.tx, "lock_event_by_id", job.Event)
			if err == nil {
				step, err = book.fanOut(events, size)
			}
			return err
		})
		if err == nil {
			s.metrics.fannedOut.Add(float64(step.added))
		}
		return len(step.unfinished) > 0, err
	})
	if err != nil || done {
		return err
	}
	return river.JobSnooze(0)
}

// deliverSchedules takes the events that are due to their first inboxes, many in
// each transaction, and queues those that have more. It has a deadline to meet,
// so it takes no rests.
func (s *Store) deliverSchedules(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		var step fanoutStep
		err = s.change(ctx, "schedules", func(book *ledger) error {
			events, err := lockEvents(book.tx, "lock_due_schedules", book.now, int64(gentleChunk))
			if err != nil {
				return err
			}
			more = len(events) > 0
			step, err = book.fanOut(events, gentleChunk)
			for _, event := range step.unfinished {
				book.enqueueFanout(event)
			}
			return err
		})
		if err == nil {
			s.metrics.fannedOut.Add(float64(step.added))
		}
	}
	return err
}

type fanoutStep struct {
	added int64
	// unfinished are the events that had a chunk, and may have more.
	unfinished []int64
}

// fanoutChunk is the next inboxes of one event.
type fanoutChunk struct {
	event *storedEvent
	names []string
	// named says that the event names its recipients.
	named bool
}

// fanOut commits a chunk of items with its checkpoint for the first of some locked
// events, and for as many more as fit. So each inbox gets one item, however many
// workers hold the job.
func (l *ledger) fanOut(events []eventRow, size int64) (step fanoutStep, err error) {
	chunks, ended, err := l.lockChunks(events, size)
	if err != nil {
		return step, err
	}
	var deliveries []delivery
	for _, chunk := range chunks {
		for _, name := range chunk.names {
			deliveries = append(deliveries, delivery{name, chunk.event})
		}
	}
	if err := l.deliver(deliveries); err != nil {
		return step, err
	}
	var unheld debris
	for _, chunk := range chunks {
		event := chunk.event
		step.added += event.added
		l.tx.Exec("count_recipients", event.id, event.added)
		if int64(len(chunk.names)) == size {
			if chunk.named {
				l.tx.Exec("delete_recipients", event.id, chunk.names)
			}
			l.tx.Exec("save_plan", event.id, chunk.names[size-1])
			step.unfinished = append(step.unfinished, event.id)
			continue
		}
		ended = append(ended, event.id)
		if event.keyDigest != nil || event.added == 0 {
			// It may be in no inbox, where no erasure would find it.
			unheld.addEvent(event.id, pruning)
		}
	}
	endPlans(l.tx, ended)
	unheld.save(l.tx)
	return step, nil
}

// lockChunks locks the next inboxes of events, and says which events go no further.
// Only named recipients get a new inbox: any other that is missing was erased. One
// statement locks them all, so it takes only events that are like the first in that.
func (l *ledger) lockChunks(events []eventRow, size int64) (chunks []fanoutChunk, ended []int64, err error) {
	plans, err := readPlans(l.tx, events)
	if err != nil {
		return nil, nil, err
	}
	var (
		inboxes []string
		named   bool
	)
	for i := 0; i < len(events) && len(inboxes) < urgentChunk; i++ {
		row, p := &events[i], plans[events[i].id]
		// The sweep may have begun after this transaction read the clock.
		if p == nil || row.expired(l.now) || row.sweep == sweepRemove || row.wiped() {
			ended = append(ended, row.id)
			continue
		}
		if len(chunks) > 0 && named != (p.audience == audienceUsers) {
			continue
		}
		names, err := p.next(l.tx, row, size)
		if err != nil {
			return nil, nil, err
		}
		_, id := splitName(row.name)
		event := newStoredEvent(row.id, id, row.content(), row.rank)
		event.escalation, named = p.escalation, p.audience == audienceUsers
		chunks, inboxes = append(chunks, fanoutChunk{event, names, named}), append(inboxes, names...)
	}
	if named {
		return chunks, ended, l.lockOrCreate(inboxes)
	}
	return chunks, ended, l.lock(inboxes...)
}
