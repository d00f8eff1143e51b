package sqlstore

import (
	"context"
	"math"

	"github.com/belfry-gateway/belfry/inbox"
)

// Debris is what a removal leaves for later transactions: the rows of an inbox
// that has lost its head, which may be many, and events that may have lost their
// last holder, which whoever holds a head must not lock.

// The causes of debris, from the mildest. They decide what becomes of an event
// that nobody holds.
const (
	// causePruning wipes its content, and remembers its id.
	causePruning int64 = iota
	// causeUserErased removes it, unless its id is remembered as retracted, or
	// another inbox has had it: there a repeat must not store it again.
	causeUserErased
	// causeTenantErased removes it.
	causeTenantErased
)

// origin is the removal that left some debris. Its scope is the digest of the
// name erased, by which a repeated call finds out whether it is done.
type origin struct {
	cause int64
	scope []byte
}

var pruning = origin{causePruning, []byte{0}}

type debris struct{ rows arrays }

func (d *debris) addInbox(id int64, from origin) { d.rows.add(id, int64(0), from.cause, from.scope) }
func (d *debris) addEvent(id int64, from origin) { d.rows.add(int64(0), id, from.cause, from.scope) }
func (d *debris) save(tx Tx)                     { d.rows.exec(tx, "insert_debris") }

type debrisRow struct {
	id, inbox, event int64
	origin
}

// drainedAtOnce bounds the inboxes of one transaction, since each costs a round trip.
const drainedAtOnce = 200

// clearDebris does a chunk of the debris with a scope, or of any if that is nil.
// It says that there is more whenever it found some.
func (s *Store) clearDebris(ctx context.Context, scope []byte, size int64) (more bool, err error) {
	size *= rowsPerInbox
	statement, args := "lock_debris", []any{size}
	if scope != nil {
		statement, args = "lock_debris_of", []any{size, scope}
	}
	err = s.write(ctx, "clear_debris", func(tx Tx) error {
		rows, err := collect(tx, statement, func(d *debrisRow) []any { return []any{&d.id, &d.inbox, &d.event, &d.cause, &d.scope} }, args...)
		if more = len(rows) > 0; err != nil || !more {
			return err
		}
		var cleared []int64
		causes := map[int64]int64{}
		room, drained := size, 0
		for _, row := range rows {
			if row.event != 0 {
				causes[row.event] = max(causes[row.event], row.cause)
			} else if drained++; drained > drainedAtOnce {
				continue
			} else if room, err = drainInbox(tx, &row, room); err != nil {
				return err
			} else if room == 0 {
				continue
			}
			cleared = append(cleared, row.id)
		}
		tx.Exec("delete_debris", cleared)
		return dropUnheld(tx, causes)
	})
	return more, err
}

// drainInbox deletes up to room entries of an erased inbox, and returns the room
// left. If there is any, the inbox is gone.
func drainInbox(tx Tx, row *debrisRow, room int64) (int64, error) {
	if room == 0 {
		return 0, nil
	}
	entries, err := oldestEntries(tx, row.inbox, 0, room)
	if err != nil {
		return 0, err
	}
	var events debris
	for _, entry := range entries {
		if entry.event != 0 {
			events.addEvent(entry.event, row.origin)
		}
	}
	events.save(tx)
	if len(entries) > 0 {
		tx.Exec("delete_entries", row.inbox, int64(0), entries[len(entries)-1].seq)
	}
	if room -= int64(len(entries)); room > 0 {
		tx.Exec("delete_keys", row.inbox, int64(math.MaxInt64))
		tx.Exec("delete_categories", row.inbox)
	}
	return room, nil
}

type eventHold struct {
	id, dueAt int64
	status    string
	held      bool
	// logged says that some inbox's log has an entry for it, if only a tombstone.
	logged bool
}

// lockHolds locks events, so that none gains a holder, and says which have one.
func lockHolds(tx Tx, events []int64) ([]eventHold, error) {
	tx.Exec("lock_events", events)
	return collect(tx, "event_holds", func(e *eventHold) []any { return []any{&e.id, &e.status, &e.dueAt, &e.held, &e.logged} }, events)
}

func dropUnheld(tx Tx, causes map[int64]int64) error {
	var events, wipe, remove []int64
	for event := range causes {
		events = append(events, event)
	}
	holds, err := lockHolds(tx, sortedSet(events))
	for _, event := range holds {
		switch cause := causes[event.id]; {
		case event.held:
		case cause == causePruning, cause == causeUserErased && (event.logged || event.status == string(inbox.StatusRetracted)):
			wipe = append(wipe, event.id)
		default:
			remove = append(remove, event.id)
		}
	}
	tx.Exec("wipe_events", wipe)
	tx.Exec("delete_plans", remove)
	tx.Exec("delete_events", remove)
	return err
}
