package ledger

import (
	"math"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// othersPerItem bounds the entries of a log that are not items, by the retention of items.
const othersPerItem = 2

// surplus counts the entries, other than items, by which a log is past its bound.
func (b *Book) surplus(h *Head) int64 {
	if b.besideSchema2 && h.items > b.maxItems/2 {
		// That replica cannot see spared items, and would prune newer ones in their place.
		return 0
	}
	return h.others() - othersPerItem*b.maxItems
}

// logStart is the old end of a log.
type logStart struct {
	entries, others []ItemState
	// snoozed has all of the inbox's snoozed items, if entries has any.
	snoozed []int64
}

// Trim removes from each locked log up to page entries that are older than before
// or past a bound. It returns how many, and whether some log has more.
func (b *Book) Trim(before, page int64) (removed int64, more bool, err error) {
	starts, err := b.readStarts(page)
	if err != nil {
		return 0, false, err
	}
	for i, h := range b.heads {
		count, reached := b.dropOldest(h, &starts[i], before, page)
		removed += count + b.dropOthers(h, starts[i].others, reached)
		more = more || count == page || int64(len(starts[i].others)) == page
	}
	return removed, more, nil
}

// readStarts reads of each log a page and one more entry, beside its snoozed items.
func (b *Book) readStarts(page int64) ([]logStart, error) {
	starts := make([]logStart, len(b.heads))
	for i, h := range b.heads {
		b.Tx.Queue("oldest_entries", sqldb.Into(&starts[i].entries, (*ItemState).Fields), h.ID, h.beforeOldest(), page+1)
		if surplus := b.surplus(h); surplus > 0 {
			b.Tx.Queue("oldest_others", sqldb.Into(&starts[i].others, (*ItemState).Fields), h.ID, h.beforeOldest(), min(surplus, page))
		}
	}
	if err := b.Tx.Flush(); err != nil {
		return nil, err
	}
	for i, h := range b.heads {
		if slices.ContainsFunc(starts[i].entries, ItemState.snoozed) {
			b.Tx.Queue("snoozed_items", sqldb.IntoColumn(&starts[i].snoozed), shelfKey(h.ID, shelfArchived), h.Seq)
		}
	}
	if err := b.Tx.Flush(); err != nil {
		return nil, err
	}
	for i, h := range b.heads {
		if start := &starts[i]; len(start.snoozed) > 0 {
			last := start.entries[len(start.entries)-1].Seq
			b.Tx.Queue("oldest_entries", sqldb.Into(&start.entries, (*ItemState).Fields), h.ID, last, int64(len(start.snoozed)))
		}
	}
	return starts, b.Tx.Flush()
}

func (h *Head) beforeOldest() int64 {
	if h.spared > 0 {
		return 0
	}
	return h.floor.Seq
}

// dropOldest applies the retention by age and by count, and returns how far that
// went. It spares snoozed items, but in a full inbox only as many as fill half of it.
func (b *Book) dropOldest(h *Head, start *logStart, before, page int64) (count, reached int64) {
	var (
		// items are those dropped, and runs the first and last entry of each unbroken stretch.
		items []int64
		runs  [][2]int64
		// spared says that an item was passed over, and gap that it was the entry before.
		spared, gap bool
		amongSpared bool
	)
	snoozed := int64(len(start.snoozed))
	h.oldest = 0
	for _, entry := range start.entries {
		if entry.snoozed() && (h.items <= b.maxItems || snoozed <= b.maxItems/2) {
			spared, gap = true, true
			continue
		}
		if entry.Tag >= before && h.items <= b.maxItems || count == page {
			h.oldest = entry.Tag
			break
		}
		h.drop(entry)
		if count == 0 || gap {
			runs = append(runs, [2]int64{entry.Seq})
		}
		count, reached, runs[len(runs)-1][1], gap = count+1, entry.Seq, entry.Seq, false
		if entry.snoozed() {
			snoozed--
			cancelSnoozes(b.Tx, h.ID, entry.Seq, entry.Seq)
		}
		if gone, changed := entry.after(inbox.ActionDelete); changed {
			b.recount(h, entry, gone, 1)
			items, amongSpared = append(items, entry.Seq), spared
		}
		// An event that is too old itself goes whole, by its own retention.
		if entry.Tag >= before {
			b.MayBeUnheld(entry.Event)
		}
	}
	deleteEntries(b.Tx, h.ID, runs...)
	if amongSpared {
		b.AppendState(h, inbox.ActionDelete, inbox.Selection{Seqs: items})
	} else if len(items) > 0 {
		b.AppendState(h, inbox.ActionDelete, inbox.Selection{UpTo: items[len(items)-1]})
	}
	return count, reached
}

// dropOthers applies the log's bound to the entries after those that are gone already.
func (b *Book) dropOthers(h *Head, entries []ItemState, after int64) (count int64) {
	var last int64
	for _, entry := range entries {
		if entry.Seq > after && b.surplus(h) > 0 {
			h.drop(entry)
			b.MayBeUnheld(entry.Event)
			count, last = count+1, entry.Seq
		}
	}
	if count > 0 {
		b.Tx.Exec("delete_others", h.ID, entries[0].Seq, last)
		b.Tx.Exec("delete_keys", h.ID, last)
	}
	return count
}

// drop accounts for an entry that goes. Whatever the floor passes on its way there is spared.
func (h *Head) drop(entry ItemState) {
	if entry.Seq > h.floor.Seq {
		h.spared += entry.Seq - h.floor.Seq
		h.floor = inbox.Position{Seq: entry.Seq, Tag: entry.Tag}
	}
	h.spared--
}

// deleteEntries deletes stretches of a log, each given by its first and last entry.
func deleteEntries(tx sqldb.Tx, inboxID int64, runs ...[2]int64) {
	for _, run := range runs {
		tx.Exec("delete_entries", inboxID, run[0], run[1])
	}
	if len(runs) > 0 {
		tx.Exec("delete_keys", inboxID, runs[len(runs)-1][1])
	}
}

// DeleteRest deletes all that is left of an inbox without a head.
func DeleteRest(tx sqldb.Tx, inboxID int64) {
	deleteEntries(tx, inboxID, [2]int64{0, math.MaxInt64})
	cancelSnoozes(tx, inboxID, 0, math.MaxInt64)
	tx.Exec("delete_categories", inboxID)
}
