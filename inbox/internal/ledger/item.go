package ledger

import (
	"cmp"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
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
	inbox.ActionUnarchive: {clear: marksOfSnooze, shelves: []int64{shelfArchived}},
	inbox.ActionDelete:    {set: markDeleted, shelves: []int64{shelfUnread, shelfRead, shelfArchived}},
}

// ItemState is an item without its content, or an entry that is no item.
type ItemState struct {
	Inbox, Seq, Tag, Event int64
	shelf, Marks           int64
	category, details      []byte
}

// Fields lists the columns in the order in which statements select them.
func (i *ItemState) Fields() []any {
	return []any{&i.Inbox, &i.Seq, &i.Tag, &i.Event, &i.shelf, &i.Marks, &i.category, &i.details}
}

// Gone is also true of what never was an item.
func (i ItemState) Gone() bool { return i.shelf == shelfNone }

func (i ItemState) with(change func(*details)) ItemState {
	d := unpackDetails(i.details)
	change(&d)
	i.details = d.pack()
	return i
}

var receiptMarks = map[inbox.Receipt]int64{inbox.ReceiptDelivered: markDelivered, inbox.ReceiptSeen: markSeen, inbox.ReceiptRead: markRead}

// Awaits reports whether the item is current and short of a receipt, in an inbox that is acked so far.
func (i ItemState) Awaits(receipt inbox.Receipt, acked int64) bool {
	return i.awaitsMark(receiptMarks[receipt], acked)
}

func (i ItemState) awaitsMark(mark, acked int64) bool {
	if i.Seq <= acked {
		i.Marks |= markDelivered
	}
	return !i.Gone() && i.shelf != shelfArchived && i.Marks&mark == 0
}

func (i ItemState) after(action inbox.Action) (next ItemState, changed bool) {
	if i.Gone() {
		return i, false
	}
	next = i
	next.Marks = (i.Marks | effects[action].set) &^ effects[action].clear
	if action == inbox.ActionArchive && i.shelf != shelfArchived {
		next.Marks &^= markSnoozed
	}
	if next.shelf = shelfOf(next.Marks); action == inbox.ActionDelete {
		next.shelf = shelfNone
	}
	if next.shelf == shelfUnread && i.shelf != shelfUnread {
		next.Marks |= markReopened
	}
	return next, next.Marks != i.Marks || next.shelf != i.shelf
}

func (i ItemState) badges() (counts inbox.Counts) {
	if i.shelf == shelfUnread {
		counts.Unread = 1
		if i.Marks&markSeen == 0 {
			counts.Unseen = 1
		}
	}
	return counts
}

// recount accounts for a number of like items that change their state.
func (b *Book) recount(h *Head, from, to ItemState, items int64) {
	before, after := from.badges(), to.badges()
	b.count(h, from.category, categoryChange{event: from.Event, Counts: inbox.Counts{
		Unread: items * (after.Unread - before.Unread), Unseen: items * (after.Unseen - before.Unseen),
	}})
	if to.Gone() {
		h.items -= items
	}
}

// Restate applies an action to an item, at most once after reading it, and reports
// whether that changed it. Its caller appends the entry.
func (b *Book) Restate(h *Head, item ItemState, action inbox.Action) bool {
	next, changed := item.after(action)
	if changed {
		b.update(h, item, next)
	}
	return changed
}

var removalMarks = map[inbox.RemovalReason]int64{
	inbox.RemovedDeleted: markDeleted, inbox.RemovedReplaced: markReplaced,
	inbox.RemovedExpired: markExpired, inbox.RemovedRetracted: markRetracted,
}

// Remove is Restate for a deletion that is not the user's doing.
func (b *Book) Remove(h *Head, item ItemState, reason inbox.RemovalReason) bool {
	if item.Gone() {
		return false
	}
	next := item
	next.shelf, next.Marks = shelfNone, item.Marks|removalMarks[reason]
	b.update(h, item, next)
	return true
}

// update saves the next state of an item, at most once after reading it.
func (b *Book) update(h *Head, item, next ItemState) {
	// A later ack does not deliver an item that is gone, so settle that now.
	if item.Seq <= h.acked {
		next.Marks |= markDelivered
	}
	if next.Gone() {
		b.MayBeUnheld(item.Event)
	}
	if item.snoozed() && item.snoozedUntil() != next.snoozedUntil() {
		cancelSnoozes(b.Tx, h.ID, item.Seq, item.Seq)
	}
	b.recount(h, item, next, 1)
	b.restated.Add(h.ID, item.Seq, next.shelf, next.Marks, next.details)
}

// itemsOf is ItemStates for one inbox, in order, and without the items that are gone.
func (b *Book) itemsOf(h *Head, seqs []int64) ([]ItemState, error) {
	var wanted sqldb.Arrays
	for _, seq := range sqldb.SortedSet(seqs) {
		wanted.Add(h.ID, seq)
	}
	items, err := b.ItemStates(wanted)
	slices.SortFunc(items, func(a, b ItemState) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.DeleteFunc(items, ItemState.Gone), err
}

// ItemStates reads items, given as arrays of inbox and seq. It comes after the
// locks, and sees the book's own changes.
func (b *Book) ItemStates(items sqldb.Arrays) (states []ItemState, err error) {
	b.saveEntries()
	b.Tx.Queue("item_states", sqldb.Into(&states, (*ItemState).Fields), items.Args()...)
	err = b.Tx.Flush()
	return states, err
}
