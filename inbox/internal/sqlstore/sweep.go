package sqlstore

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

// A sweep takes a change of an event to its inboxes, in the order of their ids.
// The event's row holds its kind, its checkpoint, and when background work
// should look at it: at its expiry, or when a caller has stopped sweeping.
const (
	sweepNone int64 = iota
	sweepEdit
	sweepRemove
)

// sweepLease leaves a sweep to its caller for this long after each chunk.
const sweepLease = 3 * time.Second

type itemKey struct{ inbox, seq int64 }

// sweep does up to size items of the sweeps of locked events; a retraction's ends
// with its dead letters. Those that it does not finish are due again at resumeAt.
func (l *ledger) sweep(events []eventRow, size, resumeAt int64) (more bool, err error) {
	var (
		progress arrays
		wipe     []int64
		items    []itemKey
		letters  []int64
		eventOf  = map[itemKey]*eventRow{}
	)
	for i := range events {
		event := &events[i]
		if event.sweep != sweepRemove && event.expired(l.now) && !event.wiped() {
			event.sweep, event.sweptTo = sweepRemove, 0
		}
		room := size - int64(len(items)+len(letters))
		if event.sweep == sweepNone || room == 0 {
			more = more || room == 0
			continue
		}
		found, err := collect(l.tx, "event_items", func(k *itemKey) []any { return []any{&k.inbox, &k.seq} }, event.id, event.sweptTo, room)
		if err != nil {
			return false, err
		}
		items = append(items, found...)
		for _, item := range found {
			eventOf[item], event.sweptTo = event, item.inbox
		}
		if room -= int64(len(found)); room > 0 && event.status == string(inbox.StatusRetracted) {
			ids, err := column[int64](l.tx, "letters_of_event", event.id, room)
			if err != nil {
				return false, err
			}
			letters, room = append(letters, ids...), room-int64(len(ids))
		}
		switch {
		case room == 0:
			more = true
			progress.add(event.id, event.sweep, event.sweptTo, resumeAt)
		case event.sweep == sweepRemove:
			wipe = append(wipe, event.id)
		default:
			progress.add(event.id, sweepNone, int64(0), max(event.expiresAt, 0))
		}
	}
	progress.exec(l.tx, "save_sweeps")
	l.tx.Exec("wipe_events", wipe)
	err = l.sweepItems(items, eventOf)
	deleteLetters(l.tx, letters)
	return more, err
}

func (l *ledger) sweepItems(items []itemKey, eventOf map[itemKey]*eventRow) error {
	var inboxes []int64
	for _, item := range items {
		inboxes = append(inboxes, item.inbox)
	}
	if err := l.lockWith("lock_heads_by_id", sortedSet(inboxes)); err != nil {
		return err
	}
	var locked arrays
	for _, item := range items {
		if l.numbered[item.inbox] != nil {
			locked.add(item.inbox, item.seq)
		}
	}
	states, err := l.itemStates(locked)
	if err != nil {
		return err
	}
	removed := map[*head][]int64{}
	contents := map[*eventRow]*inbox.Content{}
	for _, item := range states {
		h, event := l.numbered[item.inbox], eventOf[itemKey{item.inbox, item.seq}]
		switch {
		case item.shelf == shelfNone:
		case event.sweep == sweepRemove:
			l.restate(h, item, inbox.ActionDelete)
			removed[h] = append(removed[h], item.seq)
		default:
			if contents[event] == nil {
				contents[event] = event.content()
			}
			_, eventID := splitName(event.name)
			l.appendEdit(h, newItem(eventID, contents[event], inbox.Position{Seq: item.seq, Tag: item.tag}, item.marks))
		}
	}
	for h, seqs := range removed {
		l.appendState(h, inbox.ActionDelete, inbox.Selection{Seqs: sortedSet(seqs)})
	}
	return nil
}

// sweepDue expires events, and finishes the sweeps that their callers left. An
// expiry has a deadline to meet, so unlike other long work it takes no rests.
func (s *Store) sweepDue(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = s.change(ctx, "sweep", func(book *ledger) error {
			events, err := lockEvents(book.tx, "lock_events_to_sweep", book.now, int64(gentleChunk))
			if err != nil {
				return err
			}
			more, err = book.sweep(events, urgentChunk, book.now)
			more = more || len(events) == gentleChunk
			return err
		})
	}
	return err
}
