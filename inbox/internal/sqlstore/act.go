package sqlstore

import (
	"context"
	"fmt"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// effect is what an action does to an item's marks, and where such items can be.
type effect struct {
	set, clear int64
	shelves    []int64
}

var effects = map[inbox.Action]effect{
	inbox.ActionSeen:      {set: markDelivered | markSeen, shelves: []int64{shelfUnread, shelfArchived}},
	inbox.ActionRead:      {set: markDelivered | markSeen | markRead, shelves: []int64{shelfUnread, shelfArchived}},
	inbox.ActionUnread:    {clear: markRead, shelves: []int64{shelfRead, shelfArchived}},
	inbox.ActionArchive:   {set: markArchived, shelves: []int64{shelfUnread, shelfRead}},
	inbox.ActionUnarchive: {clear: markArchived, shelves: []int64{shelfArchived}},
	inbox.ActionDelete:    {shelves: []int64{shelfUnread, shelfRead, shelfArchived}},
}

// itemState is an item without its content.
type itemState struct {
	inbox, seq, tag int64
	shelf, marks    int64
	category        []byte
}

func (i itemState) after(action inbox.Action) (next itemState, changed bool) {
	if i.shelf == shelfNone {
		return i, false
	}
	next = i
	next.marks = (i.marks | effects[action].set) &^ effects[action].clear
	if next.shelf = shelfOf(next.marks); action == inbox.ActionDelete {
		next.shelf = shelfNone
	}
	return next, next.marks != i.marks || next.shelf != i.shelf
}

func (i itemState) badges() (counts inbox.Counts) {
	if i.shelf == shelfUnread {
		counts.Unread = 1
		if i.marks&markSeen == 0 {
			counts.Unseen = 1
		}
	}
	return counts
}

// recount accounts for a number of like items that change their state.
func (l *ledger) recount(h *head, from, to itemState, items int64) {
	before, after := from.badges(), to.badges()
	l.count(h, from.category, "", inbox.Counts{
		Unread: items * (after.Unread - before.Unread), Unseen: items * (after.Unseen - before.Unseen),
	})
	if to.shelf == shelfNone {
		h.items -= items
	}
}

// restate applies an action to an item, at most once in a ledger, and reports
// whether that changed it. Its caller appends the entry.
func (l *ledger) restate(h *head, item itemState, action inbox.Action) bool {
	next, changed := item.after(action)
	if changed {
		// A later ack does not deliver an item that is gone, so settle that now.
		if item.seq <= h.acked {
			next.marks |= markDelivered
		}
		l.recount(h, item, next, 1)
		l.restated.add(h.id, item.seq, next.shelf, next.marks)
	}
	return changed
}

// itemStates reads items of locked inboxes, given as arrays of inbox and seq.
func (l *ledger) itemStates(items arrays) ([]itemState, error) {
	if len(items) == 0 {
		return nil, nil
	}
	return collect(l.tx, "item_states", func(i *itemState) []any {
		return []any{&i.inbox, &i.seq, &i.tag, &i.shelf, &i.marks, &i.category}
	}, items.args()...)
}

// Act implements inbox.Actor.
func (s *Store) Act(ctx context.Context, id identity.Inbox, action inbox.Action, selection inbox.Selection) (inbox.Head, error) {
	if _, known := effects[action]; !known {
		return inbox.Head{}, RolledBack(fmt.Errorf("unknown action %q", action))
	}
	var result inbox.Head
	err := s.change(ctx, "act", func(book *ledger) (err error) {
		result = inbox.Head{}
		if err := book.lock(id.Key()); err != nil || len(book.heads) == 0 {
			return err
		}
		h := book.heads[0]
		if len(selection.Seqs) > 0 {
			err = book.actOn(h, action, selection.Seqs)
		} else {
			err = book.actUpTo(h, action, min(selection.UpTo, h.Seq))
		}
		result = h.Head
		return err
	})
	return result, err
}

func (l *ledger) actOn(h *head, action inbox.Action, seqs []int64) error {
	var wanted arrays
	for _, seq := range sortedSet(seqs) {
		wanted.add(h.id, seq)
	}
	items, err := l.itemStates(wanted)
	if err != nil {
		return err
	}
	var changed []int64
	for _, item := range items {
		if l.restate(h, item, action) {
			changed = append(changed, item.seq)
		}
	}
	if len(changed) > 0 {
		l.appendState(h, action, inbox.Selection{Seqs: sortedSet(changed)})
	}
	return nil
}

// actUpTo works on classes of like items, so that no item travels to this process.
func (l *ledger) actUpTo(h *head, action inbox.Action, upTo int64) error {
	type class struct {
		itemState
		items int64
	}
	changed := false
	for _, shelf := range effects[action].shelves {
		classes, err := collect(l.tx, "tally_shelf", func(c *class) []any { return []any{&c.marks, &c.category, &c.items} },
			shelfKey(h.id, shelf), upTo)
		if err != nil {
			return err
		}
		var marked []int64
		for _, c := range classes {
			c.shelf = shelf
			next, changes := c.after(action)
			if !changes {
				continue
			}
			changed = true
			l.recount(h, c.itemState, next, c.items)
			if !slices.Contains(marked, c.marks) {
				marked = append(marked, c.marks)
				l.tx.Exec("mark_shelf", shelfKey(h.id, shelf), upTo, c.marks, next.shelf, next.marks, h.acked)
			}
		}
	}
	if changed {
		l.appendState(h, action, inbox.Selection{UpTo: upTo})
	}
	return nil
}
