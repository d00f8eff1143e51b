package inboxtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var appendTests = []test{
	{"a commit tells what a replay shows", commitMatchesReplay},
	{"content comes back exactly, also after a restart", contentIsExact},
	{"repeats get the first answer", repeats},
	{"identities do not collide", identities},
	{"concurrent groups store each event once, densely", concurrentGroups},
}

func stored(recipients int) inbox.Outcome {
	return inbox.Outcome{Status: inbox.StatusStored, Recipients: recipients}
}

func replayed(outcome inbox.Outcome) inbox.Outcome {
	outcome.Replayed = true
	return outcome
}

func commitMatchesReplay(f *fixture) {
	equal(f, "outcomes", f.publish(Event("z", "alice", "bob"), Event("a", "alice")), []inbox.Outcome{stored(2), stored(1)})
	f.publish(Event("m", "alice"), Event("b", "bob", "alice"))
	equal(f, "alice's items", f.held(alice), []string{"b", "m", "a", "z"})

	commits := f.takeCommits()
	equal(f, "commits", len(commits), 2)
	for _, id := range []identity.Inbox{alice, bob} {
		page := f.replay(fromFloor(id))
		at, counts := page.Start, inbox.Counts{}
		var entries []inbox.Entry
		for _, commit := range commits {
			for _, change := range commit.Changes {
				if change.Inbox == id {
					equal(f, "the position before a change", change.Prev, at)
					entries = append(entries, change.Entries...)
					at, counts = entries[len(entries)-1].Position, change.Counts
				}
			}
		}
		equal(f, "entries", entries, page.Entries)
		equal(f, "head", page.Head, inbox.Head{Position: at, Floor: page.Start, Counts: counts})
		equal(f, "counts", counts, inbox.Counts{Unread: at.Seq, Unseen: at.Seq})
	}
}

func contentIsExact(f *fixture) {
	full := inbox.Content{
		Type: "a.b", Title: "a\x00b\n", Body: "Zoë'); --", URL: "/\x00", Category: "\x00" + strings.Repeat("c", 9000),
		Data:          []byte(`{"id":9007199254740993,"p":1.10,"z":"\u0000\ud800","a":"<b>"}`),
		SchemaVersion: 1<<63 - 1, OccurredAt: time.Unix(0, 0).UTC(), ExpiresAt: time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC),
	}
	bare := inbox.Content{Type: "t", SchemaVersion: 1}
	f.publish(with(Event("full: 1", "alice"), func(e *inbox.Event) { e.Content = full }),
		with(Event("bare", "alice"), func(e *inbox.Event) { e.Content = bare }))
	f.reopen()
	items := f.list(alice, inbox.Query{Limit: 5}).Items
	equal(f, "event ids", eventIDs(items), []string{"bare", "full: 1"})
	equal(f, "bare content", *items[0].Content, bare)
	equal(f, "full content", *items[1].Content, full)
	equal(f, "replayed item", f.replay(fromFloor(alice)).Entries[0].Item, items[1])
	equal(f, "categories", f.categories(alice), map[string]inbox.Counts{full.Category: {Unread: 1, Unseen: 1}})
}

func repeats(f *fixture) {
	conflict, expired := inbox.Outcome{Err: inbox.ErrIDConflict}, inbox.Outcome{Err: inbox.ErrExpired}
	past := func(e *inbox.Event) { e.ExpiresAt = time.Now().Add(-time.Hour) }
	equal(f, "within a group",
		f.publish(Event("a", "alice", "bob"), Event("a", "alice", "bob"), Event("a", "bob"), with(Event("b", "alice"), past), Event("b", "alice")),
		[]inbox.Outcome{stored(2), replayed(stored(2)), conflict, expired, stored(1)})
	equal(f, "across groups",
		f.publish(Event("a", "carol"), Event("a", "alice", "bob"), Event("c", "alice"), with(Event("b", "alice"), past), with(Event("d", "alice"), past)),
		[]inbox.Outcome{conflict, replayed(stored(2)), stored(1), replayed(stored(1)), expired})
	f.takeCommits()
	equal(f, "a repeat alone", f.publish(Event("c", "alice")), []inbox.Outcome{replayed(stored(1))})
	equal(f, "commits of a repeat", f.takeCommits(), nil)
	equal(f, "items", f.held(alice), []string{"c", "b", "a"})
	equal(f, "the inbox of a refused event", f.head(acme.Inbox("carol")), inbox.Head{})
}

func identities(f *fixture) {
	inboxes := []identity.Inbox{
		{App: "shop", Tenant: "a:b", User: "c"}, {App: "shop", Tenant: "a", User: "b:c"}, {App: "blog", Tenant: "a:b", User: "c"},
		{App: "shop", Tenant: "A:b", User: "c"}, {App: "shop", Tenant: "Zoë", User: `{"a",NULL}\`},
		{App: strings.Repeat("a", 64), Tenant: strings.Repeat("t", 255), User: strings.Repeat("u", 255)},
	}
	for i, id := range inboxes {
		event := with(Event("same", id.User), func(e *inbox.Event) { e.Tenant, e.Body = id.Owner(), fmt.Sprint(i) })
		equal(f, "outcome", f.publish(event)[0], stored(1))
		equal(f, "the changed inbox", f.takeCommits()[0].Changes[0].Inbox, id)
	}
	for i, id := range inboxes {
		items := f.list(id, inbox.Query{Limit: 5}).Items
		equal(f, "event ids", eventIDs(items), []string{"same"})
		equal(f, "body", items[0].Body, fmt.Sprint(i))
	}
}

func concurrentGroups(f *fixture) {
	stores := []inbox.Store{f.store, f.replica()}
	ids, users := numbered("e", 60), numbered("u", 5)
	var firsts atomic.Int64
	var writers errgroup.Group
	for writer := range 6 {
		writers.Go(func() error {
			order := rand.New(rand.NewPCG(uint64(writer), 0)).Perm(len(ids))
			for ; len(order) > 0; order = order[5:] {
				var group []*inbox.Event
				for _, i := range order[:5] {
					group = append(group, Event(ids[i], users[i%5], users[(i+2)%5]))
				}
				outcomes, err := appendInTurn(f.ctx, stores[writer%2], group...)
				if err != nil {
					return err
				}
				for _, outcome := range outcomes {
					if outcome == stored(2) {
						firsts.Add(1)
					} else if outcome != replayed(stored(2)) {
						return fmt.Errorf("outcome %+v", outcome)
					}
				}
			}
			return nil
		})
	}
	f.must(writers.Wait())
	equal(f, "first answers", firsts.Load(), 60)
	for _, user := range users {
		page := f.replay(fromFloor(acme.Inbox(user)))
		equal(f, "entries", len(page.Entries), 24)
		at := page.Start
		for _, entry := range page.Entries {
			if entry.Seq != at.Seq+1 || entry.Tag < at.Tag {
				f.Fatalf("%+v follows %+v", entry.Position, at)
			}
			at = entry.Position
		}
	}
}
