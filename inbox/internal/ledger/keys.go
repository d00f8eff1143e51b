package ledger

import (
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

type holderKey struct{ inbox, digest string }

// keyHolder is the latest item with a key in an inbox. It is remembered when the
// item is gone, so that a slow broadcast cannot bring an older one in its place.
type keyHolder struct {
	item    ItemState
	rank    Rank
	changed bool
	// joined counts the late events of its group that the item has yet to show.
	joined int64
}

// Prepare queues the reads that Deliver needs. It comes after the locks.
func (b *Book) Prepare(deliveries []Delivery) {
	var keys sqldb.Arrays
	for _, d := range deliveries {
		if d.Event.keyDigest != nil {
			keys.Add(d.Inbox, d.Event.keyDigest)
		}
	}
	b.holders = map[holderKey]*keyHolder{}
	b.Tx.Queue("key_holders", func(row sqldb.Row) error {
		var name string
		var key []byte
		holder := &keyHolder{}
		err := row.Scan(append([]any{&name, &key, &holder.rank.DueAt, &holder.rank.CreatedAt}, holder.item.Fields()...)...)
		b.holders[holderKey{name, string(key)}] = holder
		return err
	}, keys.Args()...)
}

// replace adds an item in place of a key's holder, unless the holder is later. It
// reports whether it did, and whether the item's group has a timer already.
func (b *Book) replace(h *Head, event *Event, holder *keyHolder) (added, timed bool) {
	marks, old := event.marksIn(h), holder.item
	joins := event.content.GroupTitle != "" && old.shelf == shelfUnread
	inTurn := event.Rank.Compare(holder.rank) >= 0
	if !inTurn && !event.immediate || event.predates(old) {
		// Had it come in its turn, the holder would have counted it.
		if joins && shelfOf(marks) == shelfUnread && unpackDetails(old.details).count > 0 {
			holder.joined++
		}
		b.appendOvertaken(h, event)
		return false, false
	}
	if inTurn {
		holder.rank = event.Rank
	}
	var replaces int64
	if b.Remove(h, old, inbox.RemovedReplaced) {
		replaces = old.Seq
	}
	item := b.nextItem(h, event, marks)
	if event.content.GroupTitle != "" {
		group := details{count: 1, createdAt: event.shownAt}
		if joins {
			before := unpackDetails(old.details)
			group.count += max(before.count, 1) + holder.joined
			// If the items so far were ever not owed, their timer may have ended without a post.
			if event.importMarks == 0 && old.Marks&markReopened == 0 && old.awaitsMark(before.anchorUnless, h.acked) {
				group.anchor, group.anchorTag, group.anchorUnless = before.anchor, before.anchorTag, before.anchorUnless
			}
		}
		if timed = group.anchor != 0; !timed && event.Escalation.Unless != "" && marks == 0 {
			group.anchor, group.anchorTag, group.anchorUnless = item.Seq, item.Tag, receiptMarks[inbox.Receipt(event.Escalation.Unless)]
		}
		item.details = group.pack()
	}
	var joined ItemState
	if joins && event.importMarks == 0 {
		joined = old
	}
	item = b.startSteps(h, event, item, joined)
	b.appendItem(h, event, item, replaces)
	holder.item, holder.changed, holder.joined = item, true, 0
	return true, timed
}

// appendOvertaken leaves a tombstone for an event that was replaced before it arrived, so
// that history can tell it from one that was never sent. To a reader it deletes its own item.
func (b *Book) appendOvertaken(h *Head, event *Event) {
	at := b.advance(h)
	h.appended = append(h.appended, inbox.Entry{
		Position: at, Kind: inbox.EntryState, Action: inbox.ActionDelete, Selection: inbox.Selection{Seqs: []int64{at.Seq}},
	})
	b.items.Add(h.ID, at.Seq, at.Tag, event.ID, at.Seq, shelfNone, markReplaced|event.importMarks, []byte(nil), event.itemDetails)
	if event.immediate {
		// No broadcast's end will look for its holders.
		b.MayBeUnheld(event.ID)
	}
}

// saveHolders also shows the counts that late events have raised.
func (b *Book) saveHolders() error {
	var keys sqldb.Arrays
	var raised map[*Head][]int64
	for key, holder := range b.holders {
		item := holder.item
		if holder.changed {
			keys.Add(item.Inbox, []byte(key.digest), item.Seq, holder.rank.DueAt, holder.rank.CreatedAt)
		}
		if holder.joined == 0 {
			continue
		}
		if raised == nil {
			raised = map[*Head][]int64{}
		}
		h := b.Head(item.Inbox)
		b.update(h, item, item.with(func(d *details) { d.count += holder.joined }))
		raised[h] = append(raised[h], item.Seq)
	}
	b.Tx.Exec("save_keys", keys.Args()...)
	return b.show(raised)
}

// EscalatedSince returns the time from which the timer that was written for the
// item numbered seq counts, if that timer is this item's.
func (i ItemState) EscalatedSince(seq int64) (tag int64, timed bool) {
	if d := unpackDetails(i.details); d.anchor == seq {
		return d.anchorTag, true
	}
	return i.Tag, i.Seq == seq
}
