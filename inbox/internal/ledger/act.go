package ledger

import (
	"context"
	"fmt"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Act implements inbox.Actor.
func (s *Store) Act(ctx context.Context, id identity.Inbox, action inbox.Action, selection inbox.Selection) (inbox.Head, error) {
	if _, known := effects[action]; !known {
		return inbox.Head{}, sqldb.RolledBack(fmt.Errorf("unknown action %q", action))
	}
	return s.changeInbox(ctx, "act", id, func(book *Book, h *Head) error {
		if len(selection.Seqs) > 0 {
			return book.actOn(h, action, selection.Seqs)
		}
		return book.actUpTo(h, action, min(selection.UpTo, h.Seq))
	})
}

// changeInbox commits work on one inbox, unless that does not exist, and returns its head.
func (s *Store) changeInbox(ctx context.Context, operation string, id identity.Inbox, work func(*Book, *Head) error) (inbox.Head, error) {
	var result inbox.Head
	err := s.Change(ctx, operation, func(book *Book) error {
		result = inbox.Head{}
		book.LockWith("lock_head", id.Key())
		if err := book.Tx.Flush(); err != nil || len(book.heads) == 0 {
			return err
		}
		h := book.heads[0]
		err := work(book, h)
		result = inbox.Head{Position: h.Position, Floor: h.floor, Counts: h.counts}
		return err
	})
	return result, err
}

func (b *Book) actOn(h *Head, action inbox.Action, seqs []int64) error {
	items, err := b.itemsOf(h, seqs)
	if err != nil {
		return err
	}
	var changed, woken, events []int64
	for _, item := range items {
		if b.Restate(h, item, action) {
			changed = append(changed, item.Seq)
		}
		if item.Marks&stateEventOf[action].mark == 0 {
			events = append(events, item.Event)
		}
		if item.snoozed() && action == inbox.ActionUnarchive {
			woken = append(woken, item.Seq)
		}
	}
	if len(changed) > 0 {
		b.AppendState(h, action, inbox.Selection{Seqs: changed})
		b.postState(h, stateEventOf[action].event, events, "")
	}
	return b.show(map[*Head][]int64{h: woken})
}

// actUpTo works on classes of like items, so that no item travels to this process.
func (b *Book) actUpTo(h *Head, action inbox.Action, upTo int64) error {
	type class struct {
		ItemState
		items int64
	}
	changed := false
	var woken, events []int64
	for _, shelf := range effects[action].shelves {
		key := shelfKey(h.ID, shelf)
		b.queueUnmarked(h, action, key, upTo, &events)
		classes, err := sqldb.Collect(b.Tx, "tally_shelf",
			func(c *class) []any { return []any{&c.Marks, &c.category, &c.Event, &c.items} }, key, upTo)
		if err != nil {
			return err
		}
		if action == inbox.ActionDelete && len(classes) > 0 {
			b.Tx.Exec("shelf_to_debris", key, upTo, Pruning.Cause, Pruning.Scope)
		}
		snoozes := slices.ContainsFunc(classes, func(c class) bool { return c.Marks&marksOfSnooze == marksOfSnooze })
		if snoozes && action == inbox.ActionUnarchive {
			if woken, err = sqldb.Column[int64](b.Tx, "snoozed_items", key, upTo); err != nil {
				return err
			}
		}
		if snoozes && (action == inbox.ActionUnarchive || action == inbox.ActionDelete) {
			cancelSnoozes(b.Tx, h.ID, 0, upTo)
		}
		var marked []int64
		for _, c := range classes {
			c.shelf = shelf
			next, changes := c.after(action)
			if !changes {
				continue
			}
			changed = true
			b.recount(h, c.ItemState, next, c.items)
			if !slices.Contains(marked, c.Marks) {
				marked = append(marked, c.Marks)
				b.Tx.Exec("mark_shelf", key, upTo, c.Marks, next.shelf, next.Marks, h.acked, b.Tx.Now())
			}
		}
	}
	if changed {
		b.AppendState(h, action, inbox.Selection{UpTo: upTo})
		b.postState(h, stateEventOf[action].event, events, "")
	}
	return b.show(map[*Head][]int64{h: woken})
}
