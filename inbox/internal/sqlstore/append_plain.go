package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/inbox"
)

// errNotPlain says that nothing was stored, and the group needs the general way.
var errNotPlain = errors.New("the group cannot be stored in one statement")

// appendPlain stores a group whose events only add an item to the inboxes that
// they name: in one round trip, or in two if some are repeats. It reads no item,
// so it needs no snapshot taken after its locks.
func (s *Store) appendPlain(ctx context.Context, db PlainAppender, g *group) (inbox.Commit, error) {
	events := g.sorted
	for range 2 {
		plan := planPlain(events)
		var (
			known  []string
			commit inbox.Commit
			heads  plainHeads
		)
		err := db.AppendPlain(ctx,
			scanInto(&known, &commit.OutboxID, &heads.seqs, &heads.tags, &heads.prevTags, &heads.unread, &heads.unseen),
			plan.args(s.maxItems.Load())...)
		switch {
		case errors.Is(err, inbox.ErrRolledBack) && !errors.Is(err, inbox.ErrBusy):
			// Most likely another group has committed one of these ids meanwhile.
			return inbox.Commit{}, errNotPlain
		case err != nil:
			return inbox.Commit{}, err
		case len(known) == 0:
			commit.Changes = plan.stored(&heads)
			return commit, nil
		case len(known) == len(events):
			return inbox.Commit{}, nil
		}
		slices.Sort(known)
		events = slices.DeleteFunc(slices.Clone(events), func(c *candidate) bool {
			_, found := slices.BinarySearch(known, c.name)
			return found
		})
	}
	return inbox.Commit{}, errNotPlain
}

// plainItem is one event in one inbox.
type plainItem struct {
	inbox string
	// event is a place in plainPlan.events, and user one in that event's users.
	event, user int
}

// plainPlan lays out the rows of new events.
type plainPlan struct {
	// events and inboxes are in the order of locking.
	events []*candidate
	// inboxes holds the items of each, in the order given.
	inboxes [][]plainItem
	items   int
}

// plainHeads has a value for each inbox of a plan, from after the commit.
type plainHeads struct {
	seqs, tags, prevTags, unread, unseen []int64
}

func planPlain(events []*candidate) *plainPlan {
	items := make([]plainItem, 0, len(events))
	for event, c := range events {
		for user, name := range c.Users {
			items = append(items, plainItem{inbox: nameIn(c.Tenant, name), event: event, user: user})
		}
	}
	slices.SortFunc(items, func(a, b plainItem) int {
		return cmp.Or(strings.Compare(a.inbox, b.inbox), events[a.event].index-events[b.event].index)
	})
	plan := &plainPlan{events: events, inboxes: make([][]plainItem, 0, len(items)), items: len(items)}
	start := 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || items[end].inbox != items[start].inbox {
			plan.inboxes = append(plan.inboxes, items[start:end])
			start = end
		}
	}
	return plan
}

// args returns the arguments of append_plain, whose subscripts start at 1.
func (p *plainPlan) args(maxItems int64) []any {
	eventDigests := make([][]byte, len(p.events))
	for i, c := range p.events {
		eventDigests[i] = digest(c.Category)
	}
	names, added := make([]string, len(p.inboxes)), make([]int64, len(p.inboxes))
	heads, later, events := make([]int64, 0, p.items), make([]int64, 0, p.items), make([]int64, 0, p.items)
	digests := make([][]byte, 0, p.items)
	var tallies categoryTallies
	for i, items := range p.inboxes {
		head := int64(i + 1)
		names[i], added[i] = items[0].inbox, int64(len(items))
		for place, item := range items {
			heads, later = append(heads, head), append(later, int64(len(items)-1-place))
			events, digests = append(events, int64(item.event+1)), append(digests, eventDigests[item.event])
			tallies.count(head, p.events[item.event].Category, eventDigests[item.event])
		}
	}
	rows := eventArrays(p.events, func(c *candidate) int64 { return int64(len(c.Users)) })
	return rows.args(maxItems, names, added, heads, later, events, digests,
		tallies.heads, tallies.digests, tallies.items, tallies.categories, tallies.texts)
}

// stored marks the plan's events as stored, and returns what that has changed.
func (p *plainPlan) stored(heads *plainHeads) []inbox.Change {
	for _, c := range p.events {
		c.status = inbox.StatusStored
	}
	changes := make([]inbox.Change, len(p.inboxes))
	for i, items := range p.inboxes {
		first := p.events[items[0].event]
		change := inbox.Change{
			Inbox:   first.Tenant.Inbox(first.Users[items[0].user]),
			Prev:    inbox.Position{Seq: heads.seqs[i] - int64(len(items)), Tag: heads.prevTags[i]},
			Counts:  inbox.Counts{Unread: heads.unread[i], Unseen: heads.unseen[i]},
			Entries: make([]inbox.Entry, len(items)),
		}
		for place, item := range items {
			c := p.events[item.event]
			at := inbox.Position{Seq: change.Prev.Seq + int64(place) + 1, Tag: heads.tags[i]}
			change.Entries[place] = inbox.Entry{Position: at, Kind: inbox.EntryItem, Item: newItem(c.ID, &c.Content, at, 0)}
		}
		changes[i] = change
	}
	return changes
}

// categoryTallies counts new items by inbox and category. A category may be
// long, so its text is sent once and the rows hold its subscript.
type categoryTallies struct {
	heads, items, categories []int64
	digests, texts           [][]byte
	latest                   map[string]latestTally
}

type latestTally struct {
	category int64
	row      int
}

// count takes the items of one inbox after those of another.
func (t *categoryTallies) count(head int64, category string, digest []byte) {
	if category == "" {
		return
	}
	latest, seen := t.latest[category]
	if seen && t.heads[latest.row] == head {
		t.items[latest.row]++
		return
	}
	if !seen {
		t.texts = append(t.texts, blob(category))
		latest.category = int64(len(t.texts))
	}
	if t.latest == nil {
		t.latest = map[string]latestTally{}
	}
	t.latest[category] = latestTally{category: latest.category, row: len(t.heads)}
	t.heads, t.items = append(t.heads, head), append(t.items, 1)
	t.categories, t.digests = append(t.categories, latest.category), append(t.digests, digest)
}
