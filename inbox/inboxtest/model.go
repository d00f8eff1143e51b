package inboxtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
)

var modelTests = []test{{"clients agree with the store after random concurrent work", model}}

const (
	modelWriters = 4
	modelSteps   = 110
)

var modelUsers = []string{"ann", "ben", "cy", "di"}

// model runs every kind of write at once on two replicas. Some clients follow by
// replay as it goes, and others by the commits alone. BELFRY_TEST_SEED varies it.
func model(f *fixture) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("BELFRY_TEST_SEED"), "1"), 10, 64)
	f.must(err)
	outside := &channel{}
	settings := routed(outside.route(inbox.ViaWebhook), outside.route(inbox.ViaPush), outside.route(inbox.ViaEmail))
	settings.MaxItems, settings.Routes[0].StateEvents = 12, []inbox.StateEvent{inbox.StateRead, inbox.StateChosen}
	stores := []inbox.Store{f.store, f.startTwo(settings)}
	var clients []*client
	for _, user := range modelUsers {
		c := &client{id: acme.Inbox(user)}
		f.must(c.relist(f.ctx, f.store))
		clients = append(clients, c)
	}
	writers, ctx := errgroup.WithContext(f.ctx)
	for i := range modelWriters {
		writers.Go(func() error {
			w := &writer{Rand: rand.New(rand.NewPCG(seed, uint64(i))), store: stores[i%2], client: clients[i]}
			for w.step = range modelSteps {
				if err := w.act(ctx); err != nil {
					return fmt.Errorf("seed %d, writer %d, step %d: %w", seed, i, w.step, err)
				}
			}
			return nil
		})
	}
	f.must(writers.Wait())
	soon := fmt.Sprint("belfry_tasks WHERE due_at < ", time.Now().Add(time.Hour/2).UnixMicro())
	f.eventually("background work", func() bool {
		return f.rows(`(SELECT 1 FROM belfry_plans UNION ALL SELECT 1 FROM belfry_events WHERE sweep_at > 0 UNION ALL
			SELECT 1 FROM belfry_heads WHERE oldest = 1 UNION ALL SELECT 1 FROM belfry_debris UNION ALL SELECT 1 FROM `+soon+") work") == 0
	})
	var commits []inbox.Commit
	f.eventually("a commit or an erasure for each row of the outbox", func() bool {
		commits = append(commits, f.takeCommits()...)
		f.mu.Lock()
		erasures := len(f.erasures)
		f.mu.Unlock()
		return len(commits)+erasures == f.rows("belfry_commits")
	})
	equal(f, "payloads that nobody holds",
		f.rows("belfry_events p WHERE size > 0 AND NOT EXISTS (SELECT 1 FROM belfry_entries e WHERE e.event = p.id AND e.shelf > 0)"), 0)
	snoozed := 0
	for _, c := range clients {
		for synced := false; !synced; {
			synced, err = c.readPage(f.ctx, f.store, 7)
			f.must(err)
		}
		listing := f.list(c.id, inbox.Query{Status: inbox.ListAll})
		for _, item := range listing.Items {
			item.ClickedAt = time.Time{}
		}
		snoozed += len(f.snoozed(c.id))
		follower, version := f.follow(c, commits), f.preferences(c.id).Version
		equal(f, "items from replays", c.newestFirst(), listing.Items)
		equal(f, "items from commits", follower.newestFirst(), listing.Items)
		equal(f, "preferences from replays and commits", []int64{c.preferences, follower.preferences}, []int64{version, version})
		fresh := &client{id: c.id, items: map[int64]inbox.Item{}}
		f.readFromFloor(fresh, 3)
		equal(f, "items from the oldest on", fresh.newestFirst(), listing.Items)
		ofInbox := fmt.Sprintf("belfry_entries WHERE inbox = (SELECT id FROM belfry_heads WHERE name = '%s')", c.id.Key())
		equal(f, "the log keeps its bounds", len(listing.Items) <= 12 && f.rows(ofInbox) <= len(listing.Items)+24, true)
		_, categories := c.recount()
		equal(f, "categories", f.categories(c.id), categories)
		equal(f, "the count of items", f.rows(fmt.Sprintf("belfry_heads WHERE name = '%s' AND items = %d", c.id.Key(), len(c.items))), 1)
	}
	equal(f, "a task for each snooze", f.rows("belfry_tasks"), snoozed)
	equal(f, "something was sent", len(outside.seen()) > 0, true)
	for _, message := range outside.seen() {
		for _, item := range message.Items {
			equal(f, "an item that was sent is read, archived or empty", item.Read || item.Archived || item.Type == "", false)
		}
	}
}

// follow builds what a client holds from the chain of commits that ends where it is.
func (f *fixture) follow(like *client, commits []inbox.Commit) *client {
	endingAt := map[inbox.Position]inbox.Change{}
	for _, commit := range commits {
		for _, change := range commit.Changes {
			if change.Inbox == like.id {
				endingAt[change.Entries[len(change.Entries)-1].Position] = change
			}
		}
	}
	var chain []inbox.Change
	for at := like.at; at.Seq > 0; at = chain[len(chain)-1].Prev {
		change, announced := endingAt[at]
		equal(f, fmt.Sprintf("a commit ends at %+v", at), announced, true)
		chain = append(chain, change)
	}
	c := &client{id: like.id, items: map[int64]inbox.Item{}}
	for _, change := range slices.Backward(chain) {
		for _, entry := range change.Entries {
			equal(f, "the next entry", entry.Seq, c.at.Seq+1)
			c.apply(entry)
		}
		f.must(c.checkCounts(change.Counts))
	}
	return c
}
