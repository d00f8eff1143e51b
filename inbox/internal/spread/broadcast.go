package spread

import (
	"context"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

const (
	// leastSlice is the fewest inboxes that a plan is offered in a chunk.
	leastSlice = 8
	// urgentRecipients of each event are reached without rests.
	urgentRecipients = 100
	// eventPause puts off a plan whose event is locked.
	eventPause = 50 * time.Millisecond
)

// plan is what remains to do for an event. reached is the name of the last inbox done.
type plan struct {
	event, recipients              int64
	audience, topic, reached, name string
	escalation                     ledger.Escalation
	// leftOut is a ledger.NameSet.
	leftOut []byte

	// slice is how many inboxes the chunk offers it. names has them, and one more if it is to go on.
	slice int64
	names []string
}

func (p *plan) fields() []any {
	e := &p.escalation
	return []any{&p.event, &p.audience, &p.topic, &p.reached, &e.After, &e.Unless, &e.Traceparent, &e.Tracestate, &e.Steps, &p.leftOut, &p.recipients, &p.name}
}

func (p *plan) queueNames(tx sqldb.Tx) {
	into := sqldb.IntoColumn(&p.names)
	switch p.audience {
	case ledger.AudienceUsers:
		tx.Queue("lock_recipients", into, p.event, p.reached, p.slice+1)
	case ledger.AudienceTopic:
		tx.Queue("members", into, p.topic, p.reached, p.slice+1)
	default:
		tenant, _ := ledger.SplitName(p.name)
		low, high := ledger.NamesOf(tenant)
		tx.Queue("inboxes_between", into, max(low, p.reached), high, p.slice+1)
	}
}

// offer divides a tenant's share. A plan that has just begun gets a small slice,
// since most end there, and a wider one for each that it has filled.
func offer(plans []plan, share int64) (offered []*plan) {
	left := share
	for i := 0; i < len(plans) && left > 0; i++ {
		p := &plans[i]
		p.slice = max(leastSlice, min(left, max(2*p.recipients, share/int64(len(plans)))))
		if left--; p.reached != "" {
			left -= p.slice - 1
		}
		offered = append(offered, p)
	}
	return offered
}

// broadcast commits a chunk of items with the checkpoints of their plans, so
// each inbox gets one item, however many replicas work on an event.
func (s Store) broadcast(ctx context.Context, turn *tasks.Turn) error {
	var chunk broadcastChunk
	started := time.Now()
	err := s.Ledger.TryChange(ctx, "fanout", func(book *ledger.Book) error {
		chunk = broadcastChunk{delivery: delivery{book: book}}
		claimed, err := tasks.Claim(book.Tx, turn, "claim_plans", (*plan).fields)
		if err != nil {
			return err
		}
		offered := make([][]*plan, len(claimed))
		var ids []int64
		for i := range claimed {
			offered[i] = offer(claimed[i], turn.Share)
			for _, p := range offered[i] {
				ids = append(ids, p.event)
			}
		}
		events := lockFree(book.Tx, ids)
		for _, p := range slices.Concat(offered...) {
			p.queueNames(book.Tx)
		}
		if err := book.Tx.Flush(); err != nil {
			return err
		}
		for i, tenant := range turn.Tenants {
			left := turn.Share
			for _, p := range offered[i] {
				if left <= 0 {
					break
				}
				left -= max(1, int64(len(p.names)))
				turn.Urgent = turn.Urgent || p.recipients < urgentRecipients
				chunk.take(p, events[p.event])
			}
			turn.More[tenant] = left <= 0 || len(offered[i]) < len(claimed[i]) || slices.ContainsFunc(offered[i], (*plan).goesOn)
		}
		return chunk.commit()
	})
	if err == nil {
		s.Ledger.DB.Metrics.FannedOut.Add(float64(chunk.added))
		chunk.trace(started)
	}
	return err
}

func (p *plan) goesOn() bool { return int64(len(p.names)) > p.slice }

type broadcastChunk struct {
	delivery
	checkpoints sqldb.Arrays
	// named has the inboxes of events that name their recipients. Only those get a
	// new inbox: any other that is missing was erased.
	named []string
	ended []int64
}

// take gets a nil event if another transaction holds it.
func (c *broadcastChunk) take(p *plan, row *eventRow) {
	tx := c.book.Tx
	if row == nil {
		c.checkpoints.Add(p.event, p.reached, tx.Now()+eventPause.Microseconds())
		return
	}
	if row.over(tx.Now()) {
		p.names = nil
	}
	names := p.names[:min(int64(len(p.names)), p.slice)]
	c.add(row, p.escalation, slices.DeleteFunc(slices.Clone(names), ledger.NameSet(p.leftOut).Has), !p.goesOn())
	if p.audience == ledger.AudienceUsers {
		c.named = append(c.named, names...)
	}
	if !p.goesOn() {
		c.ended = append(c.ended, p.event)
		return
	}
	last := names[len(names)-1]
	c.checkpoints.Add(p.event, last, tx.Now())
	if p.audience == ledger.AudienceUsers {
		tx.Exec("delete_recipients", p.event, p.reached, last)
	}
}

func (c *broadcastChunk) commit() error {
	tx := c.book.Tx
	var names []string
	for _, d := range c.deliveries {
		names = append(names, d.Inbox)
	}
	tx.Exec("create_heads", sqldb.SortedSet(c.named), tx.Now())
	c.book.LockWith("lock_free_heads", sqldb.SortedSet(names))
	missed, err := c.deliver()
	if err == nil {
		err = c.revisitLater(missed)
	}
	tx.Exec("save_plans", c.checkpoints.Args()...)
	deletePlans(tx, c.ended)
	c.finish()
	return err
}

// revisitLater leaves a task for each inbox that was missed and still exists.
func (c *broadcastChunk) revisitLater(missed []ledger.Delivery) error {
	var names []string
	for _, d := range missed {
		names = append(names, d.Inbox)
	}
	ids := map[string]int64{}
	err := c.book.Tx.Query("inbox_ids", func(row sqldb.Row) error {
		var name string
		var id int64
		err := row.Scan(&name, &id)
		ids[name] = id
		return err
	}, sqldb.SortedSet(names))
	for _, d := range missed {
		if id := ids[d.Inbox]; id != 0 {
			tenant := ledger.TenantDigest(ledger.InboxNamed(d.Inbox).Owner())
			addRevisit(c.book, &tasks.Task{Tenant: tenant, Event: d.Event.ID, Inbox: id, Detail: d.Event.Escalation.Detail()})
			c.events[d.Event] = false
		}
	}
	return err
}

func deletePlans(tx sqldb.Tx, events []int64) {
	tx.Exec("delete_plans", events)
	tx.Exec("delete_all_recipients", events)
}

// Cancel takes locked events to no further inbox.
func Cancel(tx sqldb.Tx, events []int64) {
	deletePlans(tx, events)
	tx.Exec("cancel_revisits", events)
	tx.Exec("count_recipients", events, make([]int64, len(events)))
}
