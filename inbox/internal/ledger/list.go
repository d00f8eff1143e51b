package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var shelvesOf = map[inbox.StatusFilter][]int64{
	inbox.ListCurrent:  {shelfUnread, shelfRead},
	inbox.ListUnread:   {shelfUnread},
	inbox.ListRead:     {shelfRead},
	inbox.ListArchived: {shelfArchived},
	inbox.ListSnoozed:  {shelfArchived},
	inbox.ListAll:      {shelfUnread, shelfRead, shelfArchived},
}

// List implements inbox.Lister.
func (s *Store) List(ctx context.Context, id identity.Inbox, query inbox.Query) (inbox.Listing, error) {
	query.Before = cmp.Or(query.Before, math.MaxInt64)
	query.Limit = cmp.Or(query.Limit, math.MaxInt32)
	var listing inbox.Listing
	err := s.creating(ctx, func() ([]string, error) {
		err := s.DB.Snapshot(ctx, "list", func(tx sqldb.Snapshot) (err error) {
			listing, err = list(tx, id, &query)
			return err
		})
		if listing.Head.Tag == 0 && !query.Peek {
			return []string{id.Key()}, err
		}
		return nil, err
	})
	return listing, err
}

func list(reader sqldb.Reader, id identity.Inbox, query *inbox.Query) (inbox.Listing, error) {
	heads, err := readHeads(reader, id)
	listing := inbox.Listing{Head: heads[0].Head}
	if err != nil || listing.Head.Seq == 0 || !IsText(query.Type) {
		return listing, err
	}
	seqs, err := matchingItems(reader, heads[0].id, query)
	if err != nil {
		return listing, err
	}
	slices.Sort(seqs)
	if listing.More = len(seqs) > query.Limit; listing.More {
		seqs = seqs[len(seqs)-query.Limit:]
	}
	listing.Items, err = readPage(reader, heads[0].id, seqs, query.Reserve)
	return listing, err
}

// smallItem is the size up to which an item is read before its page has been reserved.
const smallItem = 4 << 10

// readPage returns items newest first. A page of small items takes one statement.
func readPage(reader sqldb.Reader, inboxID int64, seqs []int64, reserve func(int) error) ([]*inbox.Item, error) {
	if reserve == nil {
		return readItems(reader, inboxID, seqs, math.MaxInt32)
	}
	items, err := readItems(reader, inboxID, seqs, smallItem)
	if err != nil {
		return nil, err
	}
	var large []int64
	bytes := 0
	for _, item := range items {
		if bytes += item.Size(); item.EventID == "" {
			large = append(large, item.Seq)
		}
	}
	sizes, err := sqldb.Column[int](reader, "item_sizes", inboxID, large)
	if err != nil {
		return nil, err
	}
	for _, size := range sizes {
		bytes += size
	}
	if err := reserve(bytes); err != nil || len(large) == 0 {
		return items, err
	}
	return readItems(reader, inboxID, seqs, math.MaxInt32)
}

// IsText reports whether a text column could hold s. What it could not is
// simply not found.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// matchingItems returns the numbers of a page's items, and of more if there are any.
func matchingItems(reader sqldb.Reader, inboxID int64, query *inbox.Query) (seqs []int64, err error) {
	categories := slices.DeleteFunc(sqldb.SortedSet(append([]string{query.Category}, query.Categories...)), func(c string) bool { return c == "" })
	if len(categories) == 0 {
		return matchingIn(reader, inboxID, query, nil)
	}
	for _, category := range categories {
		found, err := matchingIn(reader, inboxID, query, Digest(category))
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, found...)
	}
	return seqs, nil
}

// matchingIn is matchingItems for the digest of one category, or with nil for all.
func matchingIn(reader sqldb.Reader, inboxID int64, query *inbox.Query, category []byte) (seqs []int64, err error) {
	var marks int64
	if query.Status == inbox.ListSnoozed {
		marks = markSnoozed
	}
	if len(query.Seqs) > 0 {
		err := reader.Query("filter_items", func(row sqldb.Row) error {
			var seq, shelf int64
			err := row.Scan(&seq, &shelf)
			if seq < query.Before && slices.Contains(shelvesOf[query.Status], shelf) {
				seqs = append(seqs, seq)
			}
			return err
		}, inboxID, sqldb.SortedSet(query.Seqs), category, query.Type, marks)
		return seqs, err
	}
	for _, shelf := range shelvesOf[query.Status] {
		found, err := sqldb.Column[int64](reader, "list_shelf",
			shelfKey(inboxID, shelf), query.Before, int64(query.Limit)+1, category, query.Type, marks)
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, found...)
	}
	return seqs, nil
}

// readItems returns items, newest first. One larger than maxSize lacks its event id and content.
func readItems(reader sqldb.Reader, inboxID int64, seqs []int64, maxSize int64) (items []*inbox.Item, err error) {
	err = reader.Query("items", intoItems(&items), inboxID, seqs, maxSize)
	slices.SortFunc(items, func(a, b *inbox.Item) int { return cmp.Compare(b.Seq, a.Seq) })
	return items, err
}

// intoItems takes the rows of the statement "items".
func intoItems(items *[]*inbox.Item) func(sqldb.Row) error {
	var (
		state   ItemState
		payload Payload
	)
	fields := append([]any{&state.Seq, &state.Tag, &state.Marks, &state.details}, payload.Fields()...)
	return func(row sqldb.Row) error {
		err := row.Scan(fields...)
		*items = append(*items, payload.Item(state))
		return err
	}
}

// Count implements inbox.Lister.
func (s *Store) Count(ctx context.Context, id identity.Inbox, byCategory bool) (inbox.Tally, error) {
	var tally inbox.Tally
	if !byCategory {
		heads, err := s.Heads(ctx, []identity.Inbox{id})
		tally.Head = heads[0]
		return tally, err
	}
	err := s.DB.Snapshot(ctx, "count", func(tx sqldb.Snapshot) error {
		heads, err := readHeads(tx, id)
		if err != nil {
			return err
		}
		tally = inbox.Tally{Head: heads[0].Head, Categories: map[string]inbox.Counts{}}
		return tx.Query("categories", func(row sqldb.Row) error {
			var category []byte
			var counts inbox.Counts
			err := row.Scan(&category, &counts.Unread, &counts.Unseen)
			tally.Categories[string(category)] = counts
			return err
		}, heads[0].id)
	})
	return tally, err
}
