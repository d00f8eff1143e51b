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

// fanoutJob takes an event that was scheduled or queued to its inboxes.
type fanoutJob struct {
	Event int64 `json:"event"`
}

func (fanoutJob) Kind() string { return "belfry_fanout" }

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
	options := &river.InsertOpts{Queue: fanoutQueue, MaxAttempts: maxAttempts}
	if c.status == inbox.StatusScheduled {
		options.ScheduledAt = jobTime(c.DeliverAt.UnixMicro())
	}
	book.jobs = append(book.jobs, river.InsertManyParams{Args: fanoutJob{Event: id}, InsertOpts: options})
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

func (s *Store) workFanout(ctx context.Context, job fanoutJob) error {
	var early time.Duration
	done, err := s.inChunks(ctx, fanoutTurn, func(size int64) (more bool, err error) {
		var step fanoutStep
		err = s.change(ctx, "fanout", func(book *ledger) (err error) {
			step, err = book.fanOut(job.Event, size)
			return err
		})
		if err == nil {
			s.metrics.fannedOut.Add(float64(step.added))
		}
		early = step.early
		return step.more, err
	})
	if err != nil || done && early == 0 {
		return err
	}
	return river.JobSnooze(early)
}

type fanoutStep struct {
	added int64
	more  bool
	// early is the time until the event is due, if it is not yet.
	early time.Duration
}

// fanOut commits a chunk of items with its checkpoint, under the event's lock,
// so each inbox gets one item however many workers hold the job.
func (l *ledger) fanOut(eventID, size int64) (step fanoutStep, err error) {
	events, err := lockEvents(l.tx, "lock_event_by_id", eventID)
	if err != nil || len(events) == 0 {
		return step, err
	}
	row := &events[0]
	plans, err := collect(l.tx, "plan", func(p *plan) []any {
		return []any{&p.audience, &p.topic, &p.reached, &p.escalation.after, &p.escalation.Unless, &p.escalation.Traceparent}
	}, eventID)
	switch {
	case err != nil || len(plans) == 0:
		return step, err
	case row.status == string(inbox.StatusScheduled) && row.rank.dueAt > l.now:
		return fanoutStep{early: age(l.now, row.rank.dueAt)}, nil
	case row.expired(l.now) || row.sweep == sweepRemove || row.wiped():
		// The sweep may have begun after this transaction read the clock.
		endPlans(l.tx, []int64{eventID})
		return step, nil
	}

	names, err := l.lockAudience(row, &plans[0], size)
	if err != nil {
		return step, err
	}
	_, id := splitName(row.name)
	event := newStoredEvent(eventID, id, row.content(), row.rank)
	event.escalation = plans[0].escalation
	deliveries := make([]delivery, len(names))
	for i, name := range names {
		deliveries[i] = delivery{name, event}
	}
	if step.added, err = l.deliver(deliveries); err != nil {
		return step, err
	}
	l.tx.Exec("count_recipients", eventID, step.added)
	if step.more = int64(len(names)) == size; step.more {
		l.tx.Exec("save_plan", eventID, names[size-1])
		return step, nil
	}
	endPlans(l.tx, []int64{eventID})
	if event.keyDigest != nil || step.added == 0 {
		// It may be in no inbox, where no erasure would find it.
		var unheld debris
		unheld.addEvent(eventID, pruning)
		unheld.save(l.tx)
	}
	return step, nil
}

// lockAudience locks a plan's next inboxes, and returns their names in order.
// Only named recipients get a new inbox: any other that is missing was erased.
func (l *ledger) lockAudience(event *eventRow, p *plan, size int64) (names []string, err error) {
	switch p.audience {
	case audienceUsers:
		if names, err = column[string](l.tx, "lock_recipients", event.id, p.reached, size); err != nil {
			return nil, err
		}
		l.tx.Exec("delete_recipients", event.id, names)
		return names, l.lockOrCreate(names)
	case audienceTopic:
		names, err = column[string](l.tx, "members", p.topic, p.reached, size)
	default:
		tenant, _ := splitName(event.name)
		low, high := namesOf(tenant)
		names, err = column[string](l.tx, "inboxes_between", max(low, p.reached), high, size)
	}
	if err != nil {
		return nil, err
	}
	return names, l.lock(names...)
}
