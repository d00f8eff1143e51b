package ledger

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// An item says whether it is snoozed, and until when. Its task only says when to
// look, so one that outlives its snooze does no harm.

const marksOfSnooze = markArchived | markSnoozed

func (i ItemState) snoozed() bool { return !i.Gone() && i.Marks&marksOfSnooze == marksOfSnooze }

// snoozedUntil is 0 unless the item is snoozed.
func (i ItemState) snoozedUntil() int64 {
	if !i.snoozed() {
		return 0
	}
	return unpackDetails(i.details).snoozedUntil
}

// cancelSnoozes deletes the tasks of an inbox's items from first to last.
func cancelSnoozes(tx sqldb.Tx, inboxID, first, last int64) {
	tx.Exec("cancel_snoozes", inboxID, first, last)
}

// Snooze implements inbox.Responder.
func (s *Store) Snooze(ctx context.Context, id identity.Inbox, seqs []int64, until time.Time) (inbox.Head, error) {
	dueAt := max(until.UnixMicro(), 1)
	return s.changeInbox(ctx, "snooze", id, func(book *Book, h *Head) error {
		items, err := book.itemsOf(h, seqs)
		if err != nil {
			return err
		}
		var changed []int64
		for _, item := range items {
			if item.snoozedUntil() == dueAt {
				continue
			}
			next := item.with(func(d *details) { d.snoozedUntil = dueAt })
			next.Marks, next.shelf = item.Marks|marksOfSnooze, shelfArchived
			book.update(h, item, next)
			book.Tasks.Add(&tasks.Task{
				Queue: tasks.Snoozes, Tenant: TenantDigest(id.Owner()), DueAt: dueAt, Event: item.Event, Inbox: h.ID, Seq: item.Seq,
			})
			changed = append(changed, item.Seq)
		}
		return book.show(map[*Head][]int64{h: changed})
	})
}

// EndSnoozes replaces each item whose snooze is over with a new, unread one. Their
// inboxes are locked, and so are their events, which are given by id: a retraction
// that had read the old item's number would miss the new one.
func (b *Book) EndSnoozes(items []ItemState, events map[int64]*Event) {
	var detached, keys sqldb.Arrays
	for _, item := range items {
		h, event := b.Head(item.Inbox), events[item.Event]
		switch {
		case item.Gone() || event == nil:
		case !item.snoozed() && item.Marks&markSnoozed != 0:
			// An older replica has unarchived it, and might archive it again.
			next := item
			next.Marks &^= markSnoozed
			b.update(h, item, next)
		case item.snoozed() && item.snoozedUntil() <= b.Tx.Now():
			b.bringBack(h, item, event)
			// Receipts and revisions rely on one entry for an event in an inbox.
			detached.Add(h.ID, item.Seq)
			if event.keyDigest != nil {
				keys.Add(h.ID, event.keyDigest, h.Seq)
			}
		}
	}
	b.Tx.Exec("detach_items", detached.Args()...)
	b.Tx.Exec("move_keys", keys.Args()...)
}

func (b *Book) bringBack(h *Head, old ItemState, event *Event) {
	receipts := old.Marks & (markDelivered | markSeenBefore | markReadBefore)
	if old.Seq <= h.acked {
		receipts |= markDelivered
	}
	if old.Marks&markSeen != 0 {
		receipts |= markSeenBefore
	}
	if old.Marks&markRead != 0 {
		receipts |= markReadBefore
	}
	// Its task is being finished and its event stays held, so it leaves nothing to clear.
	old.Event, old.Marks = 0, old.Marks&^markSnoozed
	b.Remove(h, old, inbox.RemovedReplaced)
	item := b.nextItem(h, event, receipts)
	item.details = old.with(func(d *details) { d.snoozedUntil, d.anchor, d.anchorTag, d.anchorUnless = 0, 0, 0, 0 }).details
	// It returns as a new one, also if it was imported, and awaits no step.
	b.appendItem(h, event, item.with(func(d *details) { d.createdAt, d.steps = 0, stepState{} }), old.Seq)
}
