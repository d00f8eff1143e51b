package sqlstore

import (
	"cmp"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
)

// crowded, as a head's oldest, sends the pruner to an inbox with too many items.
const crowded = 1

// head is an inbox that a ledger has locked.
type head struct {
	inbox.Head
	name  string
	id    int64
	items int64
	acked int64
	// oldest is the tag of the oldest entry, or 0 for an empty log, or crowded.
	oldest int64

	before   inbox.Position
	appended []inbox.Entry
}

type categoryKey struct {
	inbox  int64
	digest string
}

type categoryChange struct {
	inbox.Counts
	name string
}

// ledger is one transaction's changes to inboxes. It keeps each head's sequence
// and counts true to the entries, and writes them all in a few statements.
type ledger struct {
	tx       Tx
	now      int64
	maxItems int64

	heads      []*head
	named      map[string]*head
	entries    arrays
	categories map[categoryKey]categoryChange
}

// transact runs work on a ledger, and sets commit to what it appended.
func (s *Store) transact(commit *inbox.Commit, work func(*ledger) error) func(Tx) error {
	return func(tx Tx) error {
		now, err := tx.Now()
		if err != nil {
			return err
		}
		book := &ledger{
			tx: tx, now: now, maxItems: s.maxItems.Load(),
			named: map[string]*head{}, categories: map[categoryKey]categoryChange{},
		}
		if err := work(book); err != nil {
			return err
		}
		*commit, err = book.save()
		return err
	}
}

// lockOrCreate locks the named inboxes. A ledger locks inboxes only once.
func (l *ledger) lockOrCreate(names []string) error {
	return l.lockWith("lock_or_create_heads", sortedSet(names), l.now)
}

func (l *ledger) lockWith(statement string, args ...any) error {
	return l.tx.Query(statement, func(row Row) error {
		h := &head{}
		err := row.Scan(&h.name, &h.id, &h.Seq, &h.Tag, &h.Floor.Seq, &h.Floor.Tag,
			&h.items, &h.Counts.Unread, &h.Counts.Unseen, &h.acked, &h.oldest)
		h.before = h.Position
		l.heads = append(l.heads, h)
		l.named[h.name] = h
		return err
	}, args...)
}

func sortedSet[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// advance moves a head on to the position of its next entry.
func (l *ledger) advance(h *head) inbox.Position {
	h.Position = inbox.Position{Seq: h.Seq + 1, Tag: max(h.Tag, l.now)}
	if h.oldest == 0 {
		h.oldest = h.Tag
	}
	return h.Position
}

// addItem appends a new item, which displaces the one numbered replaces.
func (l *ledger) addItem(h *head, event *storedEvent, replaces int64) {
	at := l.advance(h)
	h.items++
	l.count(h, event.categoryDigest, event.content.Category, inbox.Counts{Unread: 1, Unseen: 1})
	h.appended = append(h.appended, inbox.Entry{
		Position: at, Kind: inbox.EntryItem, Item: newItem(event.eventID, event.content, at, 0), Replaces: replaces,
	})
	l.entries.add(h.id, at.Seq, at.Tag, int64(inbox.EntryItem), event.id, replaces, shelfUnread, event.categoryDigest, "", []byte(nil))
}

// count adds to the badges of an inbox and of one of its categories.
func (l *ledger) count(h *head, categoryDigest []byte, category string, by inbox.Counts) {
	h.Counts.Unread += by.Unread
	h.Counts.Unseen += by.Unseen
	if len(categoryDigest) == 0 || by == (inbox.Counts{}) {
		return
	}
	key := categoryKey{h.id, string(categoryDigest)}
	change := l.categories[key]
	change.Unread += by.Unread
	change.Unseen += by.Unseen
	if category != "" {
		change.name = category
	}
	l.categories[key] = change
}

func (l *ledger) save() (inbox.Commit, error) {
	var (
		commit inbox.Commit
		heads  arrays
		hints  []int64
	)
	for _, h := range l.heads {
		if len(h.appended) == 0 {
			continue
		}
		if h.items > l.maxItems {
			h.oldest = crowded
		}
		heads.add(h.id, h.Seq, h.Tag, h.Floor.Seq, h.Floor.Tag, h.items, h.Counts.Unread, h.Counts.Unseen, h.oldest)
		hints = append(hints, h.id, h.Seq)
		commit.Changes = append(commit.Changes, inbox.Change{
			Inbox: inboxNamed(h.name), Prev: h.before, Entries: h.appended, Counts: h.Counts,
		})
	}
	heads.exec(l.tx, "save_heads")
	l.entries.exec(l.tx, "insert_entries")
	l.saveCategories()
	if len(hints) == 0 {
		return commit, nil
	}
	err := l.tx.Query("insert_commit", scanInto(&commit.OutboxID), l.now, packNumbers(hints))
	return commit, err
}

func (l *ledger) saveCategories() {
	var changes arrays
	for key, change := range l.categories {
		changes.add(key.inbox, []byte(key.digest), change.Unread, change.Unseen, blob(change.name))
	}
	changes.exec(l.tx, "add_to_categories")
}
