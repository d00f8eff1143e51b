package support

import (
	"cmp"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// eventRow is an event, with the audience and topic of its plan if it has one.
type eventRow struct {
	ledger.Payload
	id, createdAt, dueAt, recipients int64
	status, firstStatus, eventType   string
	audience, topic                  string
}

func (e *eventRow) fields() []any {
	return append([]any{&e.id, &e.status, &e.firstStatus, &e.createdAt, &e.dueAt, &e.recipients, &e.eventType, &e.audience, &e.topic}, e.Fields()...)
}

func (e *eventRow) stored() inbox.StoredEvent {
	_, id := ledger.SplitName(e.Name)
	event := inbox.StoredEvent{
		Content: inbox.Content{Type: e.eventType}, Wiped: true, ID: id, Status: inbox.Status(e.status),
		StoredAt: ledger.Instant(e.createdAt), Recipients: e.recipients, Everyone: e.audience == ledger.AudienceEveryone,
	}
	// A retraction counts before its wipe, and puts its own time in due_at.
	if event.Status == inbox.StatusRetracted {
		return event
	}
	if e.firstStatus == string(inbox.StatusScheduled) {
		event.DeliverAt = ledger.Instant(e.dueAt)
	}
	if !e.Wiped() {
		// An older release kept the topic in the plan alone.
		_, planned := ledger.SplitName(e.topic)
		event.Content, event.Wiped, event.Topic = *e.Content(), false, cmp.Or(e.Topic(), planned)
	}
	return event
}

// readEvents keeps the order of ids.
func readEvents(reader sqldb.Reader, ids []int64) ([]eventRow, error) {
	places := make(map[int64]int, len(ids))
	for i, id := range ids {
		places[id] = i
	}
	rows, err := sqldb.Collect(reader, "stored_events", (*eventRow).fields, ids)
	slices.SortFunc(rows, func(a, b eventRow) int { return cmp.Compare(places[a.id], places[b.id]) })
	return rows, err
}

// readEventsWithUsers also reads whom each event has yet to reach.
func readEventsWithUsers(tx sqldb.Snapshot, ids []int64) ([]inbox.StoredEvent, error) {
	rows, err := readEvents(tx, ids)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	events := make([]inbox.StoredEvent, len(rows))
	for i := range rows {
		event := &events[i]
		if *event = rows[i].stored(); rows[i].audience != ledger.AudienceUsers {
			continue
		}
		tx.Queue("first_recipients", func(row sqldb.Row) error {
			var name string
			err := row.Scan(&name)
			if event.MoreUsers = len(event.Users) == inbox.ShownRecipients; !event.MoreUsers {
				event.Users = append(event.Users, ledger.InboxNamed(name).User)
			}
			return err
		}, rows[i].id, int64(inbox.ShownRecipients)+1)
	}
	return events, tx.Flush()
}
