package sqlstore

import (
	"cmp"
	"slices"

	"github.com/riverqueue/river"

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
	// pruned says that the head needs saving even if nothing was appended.
	pruned bool
}

// digestKey is a category or a key in one inbox.
type digestKey struct {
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
	numbered   map[int64]*head
	entries    arrays
	restated   arrays
	jobs       []river.InsertManyParams
	categories map[digestKey]categoryChange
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
			named: map[string]*head{}, numbered: map[int64]*head{}, categories: map[digestKey]categoryChange{},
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

// lock locks those of the named inboxes that exist.
func (l *ledger) lock(names ...string) error { return l.lockWith("lock_heads", sortedSet(names)) }

func (l *ledger) lockWith(statement string, args ...any) error {
	return l.tx.Query(statement, func(row Row) error {
		h := &head{}
		err := row.Scan(&h.name, &h.id, &h.Seq, &h.Tag, &h.Floor.Seq, &h.Floor.Tag,
			&h.items, &h.Counts.Unread, &h.Counts.Unseen, &h.acked, &h.oldest)
		h.before = h.Position
		l.heads = append(l.heads, h)
		l.named[h.name], l.numbered[h.id] = h, h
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

// appendState appends an entry that applies an action. Its caller restates the items.
func (l *ledger) appendState(h *head, action inbox.Action, selection inbox.Selection) {
	at := l.advance(h)
	h.appended = append(h.appended, inbox.Entry{Position: at, Kind: inbox.EntryState, Action: action, Selection: selection})
	l.entries.add(h.id, at.Seq, at.Tag, int64(inbox.EntryState), int64(0), selection.UpTo, shelfNone, []byte(nil),
		string(action), packNumbers(selection.Seqs))
}

func (l *ledger) appendEdit(h *head, item *inbox.Item) {
	at := l.advance(h)
	h.appended = append(h.appended, inbox.Entry{Position: at, Kind: inbox.EntryEdit, Item: item})
	l.entries.add(h.id, at.Seq, at.Tag, int64(inbox.EntryEdit), int64(0), item.Seq, shelfNone, []byte(nil), "", []byte(nil))
}

// appendItem appends a new item, which displaces the one numbered replaces.
func (l *ledger) appendItem(h *head, event *storedEvent, replaces int64) {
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
	key := digestKey{h.id, string(categoryDigest)}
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
		if len(h.appended) == 0 && !h.pruned {
			continue
		}
		if h.items > l.maxItems {
			h.oldest = crowded
		}
		heads.add(h.id, h.Seq, h.Tag, h.Floor.Seq, h.Floor.Tag, h.items, h.Counts.Unread, h.Counts.Unseen, h.oldest)
		if len(h.appended) == 0 {
			continue
		}
		hints = append(hints, h.id, h.Seq)
		commit.Changes = append(commit.Changes, inbox.Change{
			Inbox: inboxNamed(h.name), Prev: h.before, Entries: h.appended, Counts: h.Counts,
		})
	}
	heads.exec(l.tx, "save_heads")
	l.entries.exec(l.tx, "insert_entries")
	l.restated.exec(l.tx, "save_items")
	l.saveCategories()
	if len(l.jobs) > 0 {
		l.tx.Enqueue(l.jobs)
	}
	if len(hints) == 0 {
		return commit, nil
	}
	err := l.tx.Query("insert_commit", scanInto(&commit.OutboxID), l.now, packNumbers(hints))
	return commit, err
}

func (l *ledger) saveCategories() {
	var changes, raised arrays
	var lowered []int64
	for key, change := range l.categories {
		changes.add(key.inbox, []byte(key.digest), change.Unread, change.Unseen, blob(change.name))
		if change.Unread <= 0 {
			lowered = append(lowered, key.inbox)
		} else if change.name == "" {
			raised.add(key.inbox, []byte(key.digest), shelfKey(key.inbox, shelfUnread))
		}
	}
	changes.exec(l.tx, "add_to_categories")
	l.tx.Exec("drop_empty_categories", sortedSet(lowered))
	raised.exec(l.tx, "name_categories")
}
