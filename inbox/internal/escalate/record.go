package escalate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// Outcomes reach their items by way of a task, so that settling a message waits
// for no item's lock, and costs one row however many items the message has.

// lockedPause puts off what has met a lock.
const lockedPause = 200 * time.Millisecond

// note is an inbox.Attempt as a task's detail.
type note struct {
	Via     inbox.Via          `json:"via"`
	Outcome inbox.ReachOutcome `json:"outcome"`
	At      int64              `json:"at"`
}

// notes has the inbox and number of each item that is to get a note.
type notes map[note][]int64

func (n notes) add(each note, items ...ledger.ItemState) {
	for _, item := range items {
		n[each] = append(n[each], item.Inbox, item.Seq)
	}
}

func (n notes) enqueue(changes *tasks.Changes, dueAt int64) {
	for each, items := range n {
		detail, _ := json.Marshal(each) // Numbers and strings always encode.
		changes.Add(&tasks.Task{Queue: tasks.Outcomes, Tenant: []byte{}, DueAt: dueAt, Detail: detail, Items: ledger.PackNumbers(items)})
	}
}

// Recording returns the work that writes outcomes to their items.
func Recording(db *sqldb.Client, interval time.Duration) tasks.Kind {
	return tasks.OfQueue(tasks.Outcomes, interval, func(ctx context.Context, turn *tasks.Turn) error {
		turn.Urgent = true
		return db.TryWrite(ctx, "record_outcomes", func(tx sqldb.Tx) error {
			var changes tasks.Changes
			due := map[itemKey][]note{}
			err := takeItems(tx, turn, tasks.Outcomes, &changes, func(each note, item itemKey) { due[item] = append(due[item], each) })
			if err != nil {
				return err
			}
			missed, err := record(tx, due)
			missed.enqueue(&changes, tx.Now()+lockedPause.Microseconds())
			changes.Save(tx)
			return err
		})
	})
}

// record returns the notes whose items another transaction holds.
func record(tx sqldb.Tx, due map[itemKey][]note) (missed notes, err error) {
	var wanted, saved sqldb.Arrays
	for item := range due {
		wanted.Add(item.inbox, item.seq)
	}
	held := map[itemKey]bool{}
	tx.Queue("lock_attempts", func(row sqldb.Row) error {
		var item itemKey
		var locked bool
		err := row.Scan(&item.inbox, &item.seq, &locked)
		held[item] = locked
		return err
	}, wanted.Args()...)
	missed = notes{}
	err = tx.Query("attempts", func(row sqldb.Row) error {
		var item itemKey
		var exists bool
		var packed []byte
		if err := row.Scan(&item.inbox, &item.seq, &exists, &packed); err != nil || !exists {
			return err
		}
		for _, each := range due[item] {
			if held[item] {
				packed = ledger.WithAttempt(packed, inbox.Attempt{Via: each.Via, At: ledger.Instant(each.At), Outcome: each.Outcome})
			} else {
				missed[each] = append(missed[each], item.inbox, item.seq)
			}
		}
		if held[item] {
			saved.Add(item.inbox, item.seq, packed)
		}
		return nil
	}, wanted.Args()...)
	tx.Exec("save_attempts", saved.Args()...)
	return missed, err
}
