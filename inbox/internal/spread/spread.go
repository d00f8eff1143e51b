// Package spread takes an event, or a change of it, to many inboxes, a chunk at
// a time. A broadcast adds its items, and a revision edits or removes them. Both
// pass over an inbox that is locked, and leave a revisit for it. The end of a
// snooze takes an event to one inbox again.
package spread

import (
	"embed"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// broadcastPolls is how often in an interval a replica looks for broadcasts.
const broadcastPolls = 5

// Store implements inbox.Editor.
type Store struct{ Ledger *ledger.Store }

// Kinds returns the package's background work.
func (s Store) Kinds(interval time.Duration) []tasks.Kind {
	dueBy := func(statement string) func(int64) (string, []any) {
		return func(now int64) (string, []any) { return statement, []any{now} }
	}
	return []tasks.Kind{
		{Name: ledger.Broadcasts, Every: interval / broadcastPolls, Survey: dueBy("tenants_with_plans"), Chunk: s.broadcast},
		{Name: "revision", Every: interval, Survey: dueBy("tenants_with_revisions"), Chunk: s.reviseDue},
		tasks.OfQueue(tasks.Revisits, interval/2, s.revisitDue),
		tasks.OfQueue(tasks.Snoozes, interval, s.endSnoozes),
		tasks.OfQueue(tasks.Actors, interval, s.removeActors),
	}
}

// What a revision does to an event's items, as the column sweep has it.
const (
	revisionNone int64 = iota
	revisionEdit
	revisionRemove
)

// eventRow is an event that a transaction has locked.
type eventRow struct {
	ledger.Payload
	id, recipients int64
	status         string
	rank           ledger.Rank
	// A revision goes through the inboxes by id, and has got to revisedTo. Background
	// work looks at it at reviseAt: the expiry, or when a caller has left it.
	revision, revisedTo, reviseAt int64

	made *ledger.Event
}

func (e *eventRow) fields() []any {
	return append([]any{&e.id, &e.status, &e.rank.CreatedAt, &e.rank.DueAt, &e.recipients, &e.revision, &e.revisedTo, &e.reviseAt}, e.Fields()...)
}

// event copies the content only once it is needed.
func (e *eventRow) event() *ledger.Event {
	if e.made == nil {
		e.made = ledger.NewEvent(e.id, &e.Payload, e.rank)
	}
	return e.made
}

func (e *eventRow) tenant() []byte {
	tenant, _ := ledger.SplitName(e.Name)
	return ledger.TenantDigest(tenant)
}

// over says that no inbox is to have the event. Its removal may have begun after
// the transaction read the clock.
func (e *eventRow) over(now int64) bool {
	return e.Expired(now) || e.revision == revisionRemove || e.Wiped()
}

// lockFree queues the locking of those events that nobody else holds.
func lockFree(tx sqldb.Tx, ids []int64) map[int64]*eventRow {
	events := map[int64]*eventRow{}
	tx.Queue("lock_free_events", func(row sqldb.Row) error {
		event := &eventRow{}
		err := row.Scan(event.fields()...)
		events[event.id] = event
		return err
	}, sqldb.SortedSet(ids))
	return events
}
