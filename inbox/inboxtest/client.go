package inboxtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// client holds an inbox as a device does: from one list, and entries after that.
type client struct {
	id    identity.Inbox
	at    inbox.Position
	items map[int64]inbox.Item
	// preferences is their version.
	preferences int64
}

func (c *client) relist(ctx context.Context, store inbox.Store) error {
	listing, err := store.List(ctx, c.id, inbox.Query{Status: inbox.ListAll})
	c.at, c.items = listing.Head.Position, map[int64]inbox.Item{}
	for _, item := range listing.Items {
		c.items[item.Seq] = *item
	}
	if err != nil {
		return err
	}
	preferences, err := store.Preferences(ctx, c.id)
	c.preferences = preferences.Version
	return cmp.Or(err, c.checkCounts(listing.Head.Counts))
}

// readPage applies one page of the log, and reports whether that reached the head.
func (c *client) readPage(ctx context.Context, store inbox.Store, size int) (synced bool, err error) {
	request := after(c.id, c.at)
	request.MaxEntries = size
	pages, err := store.Replay(ctx, []inbox.ReplayRequest{request})
	if err != nil {
		return false, err
	}
	page := pages[0]
	if page.Loss != "" {
		return false, c.relist(ctx, store)
	}
	for _, entry := range page.Entries {
		c.apply(entry)
	}
	if c.at = page.Reached; c.at != page.Head.Position {
		return false, nil
	}
	return true, c.checkCounts(page.Head.Counts)
}

func (c *client) apply(entry inbox.Entry) {
	c.at = entry.Position
	switch entry.Kind {
	case inbox.EntryItem:
		delete(c.items, entry.Replaces)
		c.items[entry.Item.Seq] = *entry.Item
	case inbox.EntryEdit:
		c.items[entry.Item.Seq] = *entry.Item
	case inbox.EntryPreferences:
		c.preferences = entry.Seq
	case inbox.EntryState:
		for seq, item := range c.items {
			if seq > entry.Selection.UpTo && !slices.Contains(entry.Selection.Seqs, seq) {
				continue
			}
			switch entry.Action {
			case inbox.ActionSeen:
				item.Seen = true
			case inbox.ActionRead, inbox.ActionUnread:
				item.Read = entry.Action == inbox.ActionRead
				item.Seen = item.Seen || item.Read
			case inbox.ActionArchive, inbox.ActionUnarchive:
				item.Archived = entry.Action == inbox.ActionArchive
			}
			if c.items[seq] = item; entry.Action == inbox.ActionDelete {
				delete(c.items, seq)
			}
		}
	}
}

func (c *client) recount() (total inbox.Counts, categories map[string]inbox.Counts) {
	categories = map[string]inbox.Counts{}
	for _, item := range c.items {
		if item.Archived || item.Read {
			continue
		}
		category := categories[item.Category]
		for _, counts := range []*inbox.Counts{&total, &category} {
			if counts.Unread++; !item.Seen {
				counts.Unseen++
			}
		}
		categories[item.Category] = category
	}
	delete(categories, "")
	return total, categories
}

func (c *client) checkCounts(told inbox.Counts) error {
	if total, _ := c.recount(); total != told {
		return fmt.Errorf("%s at %d counts %+v, but is told %+v", c.id.User, c.at.Seq, total, told)
	}
	return nil
}

// newestFirst leaves out the times of clicks, of which no entry tells.
func (c *client) newestFirst() (items []*inbox.Item) {
	for item := range maps.Values(c.items) {
		item.ClickedAt = time.Time{}
		items = append(items, &item)
	}
	slices.SortFunc(items, func(a, b *inbox.Item) int { return cmp.Compare(b.Seq, a.Seq) })
	return items
}
