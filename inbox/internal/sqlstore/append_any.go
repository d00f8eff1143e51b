package sqlstore

import (
	"github.com/belfry-gateway/belfry/inbox"
)

// firstStatus is what becomes of a new event at once.
func (c *candidate) firstStatus(now int64) inbox.Status {
	switch {
	case c.DeliverAt.UnixMicro() > now:
		return inbox.StatusScheduled
	case len(c.Users) == 0:
		return inbox.StatusQueued
	}
	return inbox.StatusStored
}

// rank gives the events of a group the times that they would have had one by one.
func (c *candidate) rank(now int64) rank {
	created := now + int64(c.index)
	return rank{dueAt: max(created, c.DeliverAt.UnixMicro()), createdAt: created}
}

// store is the way to store any group: lock first, read afterwards.
func (g *group) store(book *ledger) error {
	ids, err := g.insertEvents(book)
	if err != nil {
		return err
	}
	var (
		deliveries []delivery
		inboxes    []string
		later      planner
	)
	for _, c := range g.candidates {
		id, fresh := ids[c.name]
		if !fresh {
			continue
		}
		if c.status = c.firstStatus(book.now); c.status != inbox.StatusStored {
			later.add(book, id, c)
			continue
		}
		event := newStoredEvent(id, c.ID, &c.Content, c.rank(book.now))
		event.immediate, event.escalation = true, escalationOf(c.Event)
		for _, name := range namesIn(c.Tenant, c.Users) {
			deliveries = append(deliveries, delivery{name, event})
			inboxes = append(inboxes, name)
		}
	}
	later.save(book.tx)
	if err := book.lockOrCreate(inboxes); err != nil {
		return err
	}
	return book.deliver(deliveries)
}

// insertEvents returns the ids of the events that were new, by name.
func (g *group) insertEvents(book *ledger) (map[string]int64, error) {
	var timing arrays
	for _, c := range g.sorted {
		rank := c.rank(book.now)
		timing.add(string(c.firstStatus(book.now)), rank.dueAt, rank.createdAt)
	}
	rows := eventArrays(g.sorted, func(c *candidate) int64 {
		if c.firstStatus(book.now) != inbox.StatusStored {
			return 0
		}
		return int64(len(c.Users))
	})
	ids := map[string]int64{}
	err := book.tx.Query("insert_events", func(row Row) error {
		var name string
		var id int64
		err := row.Scan(&name, &id)
		ids[name] = id
		return err
	}, rows.args(timing.args()...)...)
	return ids, err
}
