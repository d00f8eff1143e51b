package sqlstore

import (
	"cmp"

	"github.com/belfry-gateway/belfry/inbox"
)

// rank orders the events that share a key: the one that became due later wins.
type rank struct{ dueAt, createdAt int64 }

func (r rank) before(other rank) bool {
	return cmp.Or(cmp.Compare(r.dueAt, other.dueAt), cmp.Compare(r.createdAt, other.createdAt)) < 0
}

// storedEvent is an event with a row, from which items are made.
type storedEvent struct {
	id                        int64
	eventID                   string
	content                   *inbox.Content
	categoryDigest, keyDigest []byte
	rank                      rank
	// immediate says that the event is due as it is stored, and so later than any other.
	immediate  bool
	escalation escalation
	// added counts the items that this transaction has made of it.
	added int64
}

func newStoredEvent(id int64, eventID string, content *inbox.Content, rank rank) *storedEvent {
	return &storedEvent{
		id: id, eventID: eventID, content: content, rank: rank,
		categoryDigest: digest(content.Category), keyDigest: digest(content.Key),
	}
}

type delivery struct {
	inbox string
	event *storedEvent
}

// keyHolder is the latest item with a key in an inbox. It is remembered when the
// item is gone, so that a slow fan-out cannot bring an older one in its place.
type keyHolder struct {
	item itemState
	rank rank
}

// deliver adds items, in order, to those of the inboxes that are locked.
func (l *ledger) deliver(deliveries []delivery) error {
	holders, err := l.keyHolders(deliveries)
	if err != nil {
		return err
	}
	for _, d := range deliveries {
		h, event := l.named[d.inbox], d.event
		if h == nil {
			continue
		}
		if event.keyDigest == nil {
			l.appendItem(h, event, 0)
		} else if !l.replace(h, event, holders[digestKey{h.id, string(event.keyDigest)}]) {
			continue
		}
		event.added++
		if event.escalation.Unless != "" {
			l.jobs = append(l.jobs, event.escalation.job(h))
		}
	}
	var keys arrays
	for key, holder := range holders {
		keys.add(key.inbox, []byte(key.digest), holder.item.seq, holder.rank.dueAt, holder.rank.createdAt)
	}
	keys.exec(l.tx, "save_keys")
	return nil
}

// replace adds an item in place of a key's holder, unless the holder is later.
func (l *ledger) replace(h *head, event *storedEvent, holder *keyHolder) bool {
	if !event.rank.before(holder.rank) {
		holder.rank = event.rank
	} else if !event.immediate {
		return false
	}
	var replaces int64
	if l.restate(h, holder.item, inbox.ActionDelete) {
		replaces = holder.item.seq
	}
	l.appendItem(h, event, replaces)
	holder.item = itemState{inbox: h.id, seq: h.Seq, shelf: shelfUnread, category: event.categoryDigest}
	return true
}

func (l *ledger) keyHolders(deliveries []delivery) (map[digestKey]*keyHolder, error) {
	var keys arrays
	for _, d := range deliveries {
		if h := l.named[d.inbox]; h != nil && d.event.keyDigest != nil {
			keys.add(h.id, d.event.keyDigest)
		}
	}
	holders := map[digestKey]*keyHolder{}
	if len(keys) == 0 {
		return holders, nil
	}
	err := l.tx.Query("key_holders", func(row Row) error {
		var key []byte
		holder := &keyHolder{}
		item := &holder.item
		err := row.Scan(&item.inbox, &key, &item.seq, &holder.rank.dueAt, &holder.rank.createdAt, &item.shelf, &item.marks, &item.category)
		holders[digestKey{item.inbox, string(key)}] = holder
		return err
	}, keys.args()...)
	return holders, err
}
