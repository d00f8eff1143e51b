package removal

import (
	"context"
	"maps"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// leastDrain is the fewest entries that an erased inbox loses in a chunk.
const leastDrain = 8

type debrisRow struct {
	id, inbox, event int64
	ledger.Origin
	// An inbox loses up to slice entries, and is gone if it has no more.
	slice   int64
	entries []ledger.ItemState
}

// clearDebris does a chunk of debris, with scopes in the place of tenants.
func (s Store) clearDebris(ctx context.Context, turn *tasks.Turn) error {
	// Payloads that nobody holds have a deadline.
	turn.Urgent = slices.Contains(turn.Tenants, string(ledger.Pruning.Scope))
	limit := rowsPerInbox * turn.Share
	return s.DB.TryWrite(ctx, "clear_debris", func(tx sqldb.Tx) error {
		claimed := make([][]debrisRow, len(turn.Tenants))
		for i, scope := range turn.Tenants {
			tx.Queue("claim_debris", sqldb.Into(&claimed[i], func(d *debrisRow) []any {
				return []any{&d.id, &d.inbox, &d.event, &d.Cause, &d.Scope}
			}), []byte(scope), limit)
		}
		if err := tx.Flush(); err != nil {
			return err
		}
		causes := map[int64]int64{}
		for _, rows := range claimed {
			queueDrains(tx, rows, limit)
			for _, row := range rows {
				causes[row.event] = max(causes[row.event], row.Cause)
			}
		}
		delete(causes, 0)
		locked, err := dropUnheld(tx, causes)
		var (
			cleared []int64
			next    ledger.Debris
		)
		for i, scope := range turn.Tenants {
			before, drained := len(cleared), false
			for _, row := range claimed[i] {
				drained = drained || row.slice > 0
				if row.slice > 0 && row.drain(tx, &next) || row.event != 0 && !locked[row.event] {
					cleared = append(cleared, row.id)
				}
			}
			turn.More[scope] = drained || len(cleared) > before && int64(len(claimed[i])) == limit
		}
		tx.Exec("delete_debris", cleared)
		next.Save(tx)
		return err
	})
}

// queueDrains reads the oldest entries of as many erased inboxes as fit the limit.
func queueDrains(tx sqldb.Tx, rows []debrisRow, limit int64) {
	var inboxes []*debrisRow
	for i := range rows {
		if rows[i].inbox != 0 && int64(len(inboxes))*leastDrain < limit {
			inboxes = append(inboxes, &rows[i])
		}
	}
	for _, row := range inboxes {
		row.slice = max(leastDrain, limit/int64(len(inboxes)))
		tx.Queue("oldest_entries", sqldb.Into(&row.entries, (*ledger.ItemState).Fields), row.inbox, int64(0), row.slice)
	}
}

// drain deletes the entries that were read, and reports whether the inbox is gone.
func (d *debrisRow) drain(tx sqldb.Tx, next *ledger.Debris) (gone bool) {
	for _, entry := range d.entries {
		if entry.Event != 0 {
			next.AddEvent(entry.Event, d.Origin)
		}
	}
	if gone = int64(len(d.entries)) < d.slice; gone {
		ledger.DeleteRest(tx, d.inbox)
	} else {
		tx.Exec("delete_entries", d.inbox, int64(0), d.entries[d.slice-1].Seq)
	}
	return gone
}

type eventHold struct {
	id, dueAt int64
	status    string
	held      bool
	// logged says that some inbox's log has an entry for it, if only a tombstone.
	logged bool
}

// lockHolds locks events, so that none gains a holder, and says which have one.
// It passes over those that are locked by another.
func lockHolds(tx sqldb.Tx, events []int64) (holds []eventHold, locked map[int64]bool, err error) {
	var free []int64
	tx.Queue("lock_free_event_ids", sqldb.IntoColumn(&free), events)
	tx.Queue("event_holds", sqldb.Into(&holds, func(e *eventHold) []any { return []any{&e.id, &e.status, &e.dueAt, &e.held, &e.logged} }), events)
	err = tx.Flush()
	locked = map[int64]bool{}
	slices.Sort(free)
	return slices.DeleteFunc(holds, func(e eventHold) bool {
		_, found := slices.BinarySearch(free, e.id)
		locked[e.id] = !found
		return !found
	}), locked, err
}

// dropUnheld returns the events that it had to pass over.
func dropUnheld(tx sqldb.Tx, causes map[int64]int64) (locked map[int64]bool, err error) {
	var wipe, anonymous, remove []int64
	holds, locked, err := lockHolds(tx, slices.Sorted(maps.Keys(causes)))
	for _, event := range holds {
		switch cause := causes[event.id]; {
		case event.held:
		case cause == ledger.CausePruning, cause == ledger.CauseUserErased && event.logged:
			wipe = append(wipe, event.id)
		case cause == ledger.CauseUserErased && event.status == string(inbox.StatusRetracted):
			// It is in nobody's history, so only its id stays.
			wipe, anonymous = append(wipe, event.id), append(anonymous, event.id)
		default:
			remove = append(remove, event.id)
		}
	}
	tx.Exec("wipe_events", wipe)
	tx.Exec("forget_types", anonymous)
	deleteEvents(tx, remove)
	return locked, err
}

func deleteEvents(tx sqldb.Tx, events []int64) {
	tx.Exec("delete_plans", events)
	tx.Exec("delete_events", events)
}
