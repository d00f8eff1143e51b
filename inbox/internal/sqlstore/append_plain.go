package sqlstore

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
)

// appendPlain stores, in one round trip, a group whose events only add an item
// to the inboxes that they name. It reads no item, so it needs no snapshot taken
// after its locks.
func (s *Store) appendPlain(ctx context.Context, db PlainAppender, g *group) (inbox.Commit, error) {
	numbers := make([]int64, len(g.events))
	digests := make([][]byte, len(g.sorted))
	for i, c := range g.sorted {
		numbers[c.index] = int64(i + 1)
		digests[i] = digest(c.Category)
	}
	inboxes := make([]string, 0, g.recipients)
	sources := make([]int64, 0, g.recipients)
	for _, c := range g.candidates {
		for _, user := range c.Users {
			inboxes = append(inboxes, nameIn(c.Tenant, user))
			sources = append(sources, numbers[c.index])
		}
	}

	var (
		commit inbox.Commit
		// fresh numbers the events that were new. Each of the others has a
		// value for each inbox that they reached.
		fresh, seqs, tags, prevTags, unread, unseen []int64
		names                                       []string
	)
	rows := g.eventArrays(func(c *candidate) int64 { return int64(len(c.Users)) })
	err := db.AppendPlain(ctx, scanInto(&commit.OutboxID, &fresh, &names, &seqs, &tags, &prevTags, &unread, &unseen),
		rows.args(digests, inboxes, sources, s.maxItems.Load())...)
	if err != nil {
		return commit, err
	}

	for _, number := range fresh {
		g.sorted[number-1].status = inbox.StatusStored
	}
	commit.Changes = make([]inbox.Change, len(names))
	places := make(map[string]int, len(names))
	for i, name := range names {
		places[name] = i
		commit.Changes[i] = inbox.Change{
			Inbox:  inboxNamed(name),
			Prev:   inbox.Position{Seq: seqs[i], Tag: prevTags[i]},
			Counts: inbox.Counts{Unread: unread[i], Unseen: unseen[i]},
		}
	}
	for i, name := range inboxes {
		c := g.sorted[sources[i]-1]
		if c.status == "" {
			continue
		}
		place := places[name]
		change := &commit.Changes[place]
		at := inbox.Position{Seq: change.Prev.Seq + int64(len(change.Entries)) + 1, Tag: tags[place]}
		change.Entries = append(change.Entries, inbox.Entry{Position: at, Kind: inbox.EntryItem, Item: newItem(c.ID, &c.Content, at, 0)})
	}
	return commit, nil
}
