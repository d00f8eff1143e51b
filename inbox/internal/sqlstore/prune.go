package sqlstore

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

// firstPrunePage is small since most inboxes have only an entry or two to prune.
const firstPrunePage = 8

// cutoff is the time before which things are too old. It is past crowded.
func cutoff(now int64, maxAge time.Duration) int64 {
	if maxAge == 0 {
		return crowded + 1
	}
	return max(now-maxAge.Microseconds(), crowded+1)
}

// oldEntry is an entry at the old end of a log.
type oldEntry struct {
	itemState
	event int64
}

func oldestEntries(reader Reader, inboxID, after, limit int64) ([]oldEntry, error) {
	return collect(reader, "oldest_entries", func(e *oldEntry) []any {
		return []any{&e.seq, &e.tag, &e.shelf, &e.marks, &e.category, &e.event}
	}, inboxID, after, limit)
}

// pruneInboxes raises the floors of inboxes with too many items or too old entries.
func (s *Store) pruneInboxes(ctx context.Context, maxAge time.Duration, size int64) (more bool, err error) {
	var pruned int64
	err = s.change(ctx, "prune", func(book *ledger) error {
		before := cutoff(book.now, maxAge)
		if err := book.lockWith("lock_heads_to_prune", before, size/rowsPerInbox); err != nil {
			return err
		}
		pruned = 0
		for _, h := range book.heads {
			count, err := book.prune(h, before, rowsPerInbox*size-pruned)
			if err != nil {
				return err
			}
			pruned += count
		}
		more = int64(len(book.heads)) == size/rowsPerInbox || pruned == rowsPerInbox*size
		return nil
	})
	if err == nil {
		s.metrics.removed.WithLabelValues("entries").Add(float64(pruned))
	}
	return more, err
}

// prune removes up to room of an inbox's oldest entries, and returns how many.
func (l *ledger) prune(h *head, before, room int64) (int64, error) {
	var (
		unheld   debris
		lastItem int64
	)
	oldFloor := h.Floor.Seq
	h.pruned, h.oldest = true, 0
	for page := int64(firstPrunePage); h.oldest == 0 && h.Floor.Seq < h.Seq; page = min(4*page, fullChunk) {
		entries, err := oldestEntries(l.tx, h.id, h.Floor.Seq, page)
		if err != nil || len(entries) == 0 {
			return 0, err
		}
		for _, entry := range entries {
			if entry.tag >= before && h.items <= l.maxItems || h.Floor.Seq-oldFloor == room {
				h.oldest = entry.tag
				break
			}
			h.Floor = inbox.Position{Seq: entry.seq, Tag: entry.tag}
			if gone, changed := entry.after(inbox.ActionDelete); changed {
				l.recount(h, entry.itemState, gone, 1)
				lastItem = entry.seq
			}
			// An event that is too old itself goes whole, in pruneEvents.
			if entry.event != 0 && entry.tag >= before {
				unheld.addEvent(entry.event, pruning)
			}
		}
	}
	if h.Floor.Seq > oldFloor {
		l.tx.Exec("delete_entries", h.id, oldFloor, h.Floor.Seq)
		l.tx.Exec("delete_keys", h.id, h.Floor.Seq)
		unheld.save(l.tx)
	}
	if lastItem != 0 {
		l.appendState(h, inbox.ActionDelete, inbox.Selection{UpTo: lastItem})
	}
	return h.Floor.Seq - oldFloor, nil
}

// olderThan reads ids with their times, in the order of ids, which is about that
// of the times. It stops at the first that is not old.
func olderThan(reader Reader, before int64, statement string, args ...any) (ids []int64, err error) {
	young := false
	err = reader.Query(statement, func(row Row) error {
		var id, at int64
		err := row.Scan(&id, &at)
		if young = young || at >= before; !young {
			ids = append(ids, id)
		}
		return err
	}, args...)
	return ids, err
}

// pruneEvents forgets old events that nobody holds. It starts after the id
// reached, and moves that on.
func (s *Store) pruneEvents(ctx context.Context, maxAge time.Duration, reached *int64, size int64) (more bool, err error) {
	var old, unheld []int64
	err = s.change(ctx, "prune_events", func(book *ledger) (err error) {
		before := cutoff(book.now, maxAge)
		if old, err = olderThan(book.tx, before, "oldest_events", *reached, size); err != nil {
			return err
		}
		// What was scheduled long ahead is passed again and again, so it is not locked.
		due, err := column[int64](book.tx, "events_due_before", old, before)
		if err != nil {
			return err
		}
		holds, err := lockHolds(book.tx, due)
		unheld = nil
		for _, event := range holds {
			if !event.held && event.dueAt < before {
				unheld = append(unheld, event.id)
			}
		}
		book.tx.Exec("delete_plans", unheld)
		book.tx.Exec("delete_events", unheld)
		return err
	})
	if err != nil {
		return false, err
	}
	s.metrics.removed.WithLabelValues("events").Add(float64(len(unheld)))
	*reached = 0
	if more = int64(len(old)) == size; more {
		*reached = old[size-1]
	}
	return more, nil
}

func (s *Store) pruneLetters(ctx context.Context, maxAge time.Duration, size int64) (more bool, err error) {
	var old []int64
	err = s.change(ctx, "prune_dead_letters", func(book *ledger) (err error) {
		old, err = olderThan(book.tx, cutoff(book.now, maxAge), "oldest_letters", size)
		deleteLetters(book.tx, old)
		return err
	})
	if err == nil {
		s.metrics.removed.WithLabelValues("dead_letters").Add(float64(len(old)))
	}
	return int64(len(old)) == size, err
}
