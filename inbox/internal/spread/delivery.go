package spread

import (
	"slices"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// delivery is the items that one transaction makes of events that were stored earlier.
type delivery struct {
	book       *ledger.Book
	deliveries []ledger.Delivery
	// events says of each whether it has now been offered to its last inbox.
	events map[*ledger.Event]bool
	added  int64
}

func (d *delivery) add(row *eventRow, escalation ledger.Escalation, inboxes []string, last bool) {
	event := row.event()
	event.Escalation = escalation
	if d.events == nil {
		d.events = map[*ledger.Event]bool{}
	}
	d.events[event] = last
	for _, name := range inboxes {
		d.deliveries = append(d.deliveries, ledger.Delivery{Inbox: name, Event: event})
	}
}

// deliver comes after the locks of the heads.
func (d *delivery) deliver() (missed []ledger.Delivery, err error) {
	slices.SortStableFunc(d.deliveries, func(a, b ledger.Delivery) int { return a.Event.Rank.Compare(b.Event.Rank) })
	d.book.Prepare(d.deliveries)
	if err := d.book.Tx.Flush(); err != nil {
		return nil, err
	}
	return d.book.Deliver(d.deliveries)
}

// finish saves each event's count and status, which depends on the tasks left.
func (d *delivery) finish() {
	var counts sqldb.Arrays
	for event, last := range d.events {
		d.added += event.Added
		counts.Add(event.ID, event.Added)
		if last && event.MayBeInNoInbox() {
			d.book.MayBeUnheld(event.ID)
		}
	}
	d.book.Finally(func() { d.book.Tx.Exec("count_recipients", counts.Args()...) })
}
