package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const (
	// PageBytes ends a page of history, a search or an export early.
	PageBytes = 1 << 20
	// historyStretch is the most entries that a page looks at.
	historyStretch = 4000
	// nearEnough is the distance at which a search for a time leaves the rest to the page.
	nearEnough = 256
)

// PageSize bounds the limit of a page of history, a search or a list.
func PageSize(limit int) int {
	const usual, most = 100, 1000
	if limit <= 0 {
		return usual
	}
	return min(limit, most)
}

// Period returns the bounds of a query as columns hold them. The second is excluded.
func Period(since, until time.Time) (from, to int64) {
	if until.IsZero() {
		return since.UnixMicro(), math.MaxInt64
	}
	return since.UnixMicro(), until.UnixMicro()
}

// History implements inbox.Historian.
func (s *Store) History(ctx context.Context, id identity.Inbox, query inbox.HistoryQuery) (inbox.History, error) {
	reading, err := s.readHistory(ctx, id, query, false)
	return reading.History, err
}

// HistoryWithItems is History, and also returns by their numbers the items that are not gone.
func (s *Store) HistoryWithItems(ctx context.Context, id identity.Inbox, query inbox.HistoryQuery) (inbox.History, map[int64]*inbox.Item, error) {
	reading, err := s.readHistory(ctx, id, query, true)
	return reading.History, reading.items, err
}

// historyReading is one page while it is being read.
type historyReading struct {
	inbox.History
	// items is nil unless their content is wanted.
	items map[int64]*inbox.Item

	tx                   sqldb.Snapshot
	inboxID, acked       int64
	eventType            string
	before, since, until int64
	limit                int
}

func (s *Store) readHistory(ctx context.Context, id identity.Inbox, query inbox.HistoryQuery, withItems bool) (r historyReading, err error) {
	if !IsText(query.EventID) || !IsText(query.Type) {
		return r, nil
	}
	err = s.DB.Browse(ctx, "history", func(tx sqldb.Snapshot) error {
		r = historyReading{tx: tx, eventType: query.Type, limit: PageSize(query.Limit)}
		r.since, r.until = Period(query.Since, query.Until)
		if withItems {
			r.items = map[int64]*inbox.Item{}
		}
		var last, floorTag int64
		err := tx.Query("history_head", sqldb.IntoValues(&r.inboxID, &last, &floorTag, &r.acked), id.Key(), id.Owner().Key())
		if err != nil || last == 0 {
			return err
		}
		r.before, r.ForgottenUntil = min(cmp.Or(query.Before, math.MaxInt64), last+1), instantOrZero(floorTag)
		var seqs []int64
		if query.EventID != "" {
			seqs, err = r.entriesOfEvent(NameIn(id.Owner(), query.EventID))
		} else {
			seqs, err = r.entriesOfStretch()
		}
		if err == nil {
			seqs, err = r.fit(seqs)
		}
		if err != nil {
			return err
		}
		return r.read(seqs)
	})
	return r, err
}

func (r *historyReading) entriesOfEvent(name string) (seqs []int64, err error) {
	for _, sign := range []int64{1, -1} {
		r.tx.Queue("history_of_event", sqldb.IntoColumn(&seqs),
			r.inboxID, r.before, name, r.since, r.until, r.eventType, int64(r.limit)+1, sign)
	}
	err = r.tx.Flush()
	return seqs, err
}

// entriesOfStretch looks at one stretch of the log, and sets Next if an older one may match too.
func (r *historyReading) entriesOfStretch() (seqs []int64, err error) {
	if err := r.seekUntil(); err != nil {
		return nil, err
	}
	first := max(r.before, historyStretch) - historyStretch
	r.tx.Queue("history_stretch", sqldb.IntoColumn(&seqs), r.inboxID, r.before, first, r.since, r.until, r.eventType, int64(r.limit)+1)
	older, err := r.entryBefore(first)
	if older.Seq > 0 && older.Tag >= r.since {
		r.Next = older.Seq + 1
	}
	return seqs, err
}

// seekUntil passes over the entries that are too new by bisection, since tags never decrease.
func (r *historyReading) seekUntil() error {
	for low := int64(0); r.until < math.MaxInt64 && r.before > low+nearEnough; {
		middle := (low + r.before) / 2
		entry, err := r.entryBefore(middle)
		switch {
		case err != nil:
			return err
		case entry.Seq > 0 && entry.Tag >= r.until:
			r.before = entry.Seq
		default:
			low = middle
		}
	}
	return nil
}

func (r *historyReading) entryBefore(seq int64) (at inbox.Position, err error) {
	err = r.tx.Query("entry_before", sqldb.IntoValues(&at.Seq, &at.Tag), r.inboxID, seq)
	return at, err
}

// fit keeps the newest of the entries that make a page, and sets Next if that is not all.
func (r *historyReading) fit(seqs []int64) ([]int64, error) {
	var wholeContent int64
	if r.items != nil {
		wholeContent = 1
	}
	sizes := map[int64]int{}
	err := r.tx.Query("history_sizes", func(row sqldb.Row) error {
		var seq int64
		var size int
		err := row.Scan(&seq, &size)
		sizes[seq] = size
		return err
	}, r.inboxID, seqs, wholeContent)
	slices.Sort(seqs)
	slices.Reverse(seqs)
	bytes := 0
	for i, seq := range seqs {
		if i == r.limit || bytes >= PageBytes {
			r.Next = seq + 1
			return seqs[:i], err
		}
		bytes += sizes[seq]
	}
	return seqs, err
}

func (r *historyReading) read(seqs []int64) error {
	rows, err := sqldb.Collect(r.tx, "history", (*historyRow).fields, r.inboxID, seqs)
	slices.SortFunc(rows, func(a, b historyRow) int { return cmp.Compare(b.Seq, a.Seq) })
	var held []int64
	for i := range rows {
		if r.Items = append(r.Items, rows[i].item(r.acked)); !rows[i].Gone() {
			held = append(held, rows[i].Seq)
		}
	}
	if err != nil || r.items == nil {
		return err
	}
	items, err := readItems(r.tx, r.inboxID, held, math.MaxInt32)
	for _, item := range items {
		r.items[item.Seq] = item
	}
	return err
}
