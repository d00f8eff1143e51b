package ledger

import (
	"math/rand/v2"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// Crowded, as a head's oldest, sends the pruner to an inbox that is past a bound.
const Crowded = 1

// standing is the columns of a head that change.
type standing struct {
	inbox.Position
	floor  inbox.Position
	counts inbox.Counts
	items  int64
	acked  int64
	// oldest is the tag of the oldest entry, or 0 for an empty log, or Crowded.
	oldest int64
	// spared counts the entries that remain at or below the floor.
	spared int64
}

// Head is an inbox that a book has locked.
type Head struct {
	standing
	ID   int64
	name string
	// mutes is what the user has turned off.
	mutes []byte

	// saved is what the row holds.
	saved     standing
	before    inbox.Position
	appended  []inbox.Entry
	arrivedAt time.Time
	traces    []inbox.Trace
}

// Heads returns the locked inboxes, once the transaction has been flushed.
func (b *Book) Heads() []*Head { return b.heads }

// Head returns an inbox by its id, or nil if it is not locked.
func (b *Book) Head(id int64) *Head { return b.numbered[id] }

// LockWith queues a statement that locks heads. A book locks each only once.
func (b *Book) LockWith(statement string, args ...any) {
	b.lock(statement, func(*Head) {}, nil, args)
}

// LockFree queues the locking of those inboxes, given by id, that nobody else holds.
func (b *Book) LockFree(ids []int64) { b.LockWith("lock_free_heads_by_id", sqldb.SortedSet(ids)) }

// AwaitOne waits for one of the inboxes, before any other is locked. An inbox that
// is written without a pause would otherwise be passed over for ever.
func (b *Book) AwaitOne(ids []int64) {
	if len(ids) > 0 {
		b.Tx.Exec("await_head", ids[rand.N(len(ids))])
	}
}

// lock takes a statement that selects a head's columns and then more, and calls adjust for each row.
func (b *Book) lock(statement string, adjust func(*Head), more, args []any) {
	if b.named == nil {
		expected := max(sqldb.ArrayLength(args), 0)
		b.named, b.numbered = make(map[string]*Head, expected), make(map[int64]*Head, expected)
	}
	var read Head
	fields := append([]any{
		&read.name, &read.ID, &read.Seq, &read.Tag, &read.floor.Seq, &read.floor.Tag,
		&read.items, &read.counts.Unread, &read.counts.Unseen, &read.acked, &read.oldest, &read.spared, &read.mutes,
	}, more...)
	b.Tx.Queue(statement, func(row sqldb.Row) error {
		err := row.Scan(fields...)
		h := new(read)
		h.saved = h.standing
		adjust(h)
		h.before = h.Position
		b.heads = append(b.heads, h)
		b.named[h.name], b.numbered[h.ID] = h, h
		return err
	}, args...)
}

// claim queues the locking or creating of inboxes, each named once for every new
// item that it is to get. The lock is an update anyway, so it counts those items
// in advance. The book starts from the head as it was, and writes the row again
// only if it ends elsewhere, as after a repeat or a replacement.
func (b *Book) claim(sorted []string) {
	var (
		names   []string
		counts  []int64
		prevTag int64
	)
	for i, name := range sorted {
		if i == 0 || name != sorted[i-1] {
			names, counts = append(names, name), append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	countOf := make(map[string]int64, len(names))
	for i, name := range names {
		countOf[name] = counts[i]
	}
	b.lock("claim_heads", func(h *Head) {
		count := countOf[h.name]
		h.Seq, h.items = h.Seq-count, h.items-count
		h.counts = inbox.Counts{Unread: h.counts.Unread - count, Unseen: h.counts.Unseen - count}
		if prevTag != 0 {
			h.Tag = prevTag
		} else {
			b.created = append(b.created, h)
		}
	}, []any{&prevTag}, []any{names, counts})
}

// Unread is the inbox's badge.
func (h *Head) Unread() int64 { return h.counts.Unread }

// others counts the entries that are not items.
func (h *Head) others() int64 { return h.Seq - h.floor.Seq + h.spared - h.items }
