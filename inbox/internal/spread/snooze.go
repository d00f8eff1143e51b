package spread

import (
	"context"
	"slices"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// endSnoozes brings back the snoozed items that are due, unless their events are over.
func (s Store) endSnoozes(ctx context.Context, turn *tasks.Turn) error {
	turn.Urgent = true
	return s.Ledger.ChangePatiently(ctx, "end_snoozes", func(book *ledger.Book, patient bool) error {
		claimed, err := tasks.ClaimQueue(book.Tx, turn, tasks.Snoozes)
		if err != nil {
			return err
		}
		due := slices.Concat(claimed...)
		// A wide broadcast holds its event almost without a pause.
		if i := slices.IndexFunc(due, func(task tasks.Task) bool { return task.Attempts > 0 }); patient && i >= 0 {
			book.Tx.Exec("await_event", due[i].Event)
		}
		visits, err := lockVisits(book, due, patient)
		if err != nil {
			return err
		}
		var wanted sqldb.Arrays
		events, taken := map[int64]*ledger.Event{}, map[[2]int64]bool{}
		for _, v := range visits {
			if item := [2]int64{v.Inbox, v.Seq}; v.head != nil && v.event != nil && !v.event.over(book.Tx.Now()) && !taken[item] {
				events[v.Event], taken[item] = v.event.event(), true
				wanted.Add(v.Inbox, v.Seq)
			}
		}
		items, err := book.ItemStates(wanted)
		book.EndSnoozes(items, events)
		return err
	})
}
