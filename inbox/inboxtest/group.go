package inboxtest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
)

var groupTests = []test{
	{"a group counts the unread items that it replaces", groupCounts},
	{"a group's count is exact under concurrency", concurrentGroup},
	{"a broadcast that comes late still counts", lateGroupEvents},
	{"a group escalates once, timed from its first item", groupEscalation},
	{"a busy group does not cancel a post that is being retried", groupRetries},
	{"a group whose timer has ended without a post escalates again", groupAfterIdleTimer},
	{"recipients with the same count share their content", sharedGroupContent},
}

func comment(id string, users ...string) *inbox.Event {
	return with(keyed(id, "thread", users...), func(e *inbox.Event) { e.GroupTitle = "{count} comments" })
}

// shown describes an inbox's items, newest first.
func (f *fixture) shown(user string) (items []string) {
	f.Helper()
	for _, item := range f.list(acme.Inbox(user), inbox.Query{Status: inbox.ListAll}).Items {
		items = append(items, fmt.Sprintf("%s, %d: %s", item.EventID, item.Count, item.Title))
	}
	return items
}

func groupCounts(f *fixture) {
	users := []string{"archived", "deleted", "read", "seen"}
	f.publish(comment("a", users...))
	equal(f, "the first item", f.shown("seen"), []string{"a, 1: title of a"})
	for user, action := range map[string]inbox.Action{
		"archived": inbox.ActionArchive, "deleted": inbox.ActionDelete, "read": inbox.ActionRead, "seen": inbox.ActionSeen,
	} {
		f.act(acme.Inbox(user), action, ids(1))
	}
	f.publish(comment("b", users...), comment("b", users...), comment("c", users...))
	f.must(f.store.Retract(f.ctx, acme, "b"))
	f.takeCommits()
	f.must(f.store.Edit(f.ctx, acme, "c", inbox.Patch{Title: new("edited")}))
	for _, change := range f.takeCommits()[0].Changes {
		equal(f, "the edited item", change.Entries[0].Item, f.newest(change.Inbox.User))
	}
	for user, count := range map[string]int{"archived": 2, "deleted": 2, "read": 2, "seen": 3} {
		equal(f, user, f.shown(user), []string{fmt.Sprintf("c, %d: %[1]d comments", count)})
		equal(f, "counts", f.head(acme.Inbox(user)).Counts, inbox.Counts{Unread: 1, Unseen: 1})
	}

	f.must(f.store.Retract(f.ctx, acme, "c"))
	f.publish(comment("d", "seen"))
	equal(f, "after a retraction", f.shown("seen"), []string{"d, 1: title of d"})
	f.publish(keyed("plain", "thread", "seen"))
	equal(f, "an event without a group title", f.shown("seen"), []string{"plain, 0: title of plain"})
	f.publish(comment("e", "seen"))
	equal(f, "after that", f.shown("seen"), []string{"e, 2: 2 comments"})
}

func concurrentGroup(f *fixture) {
	f.must(f.store.ChangeMembers(f.ctx, news, []string{"alice", "bob"}, nil))
	stores := []inbox.Store{f.store, f.startTwo(inbox.Background{}), f.replica()}
	var writers errgroup.Group
	for writer := range 5 {
		writers.Go(func() (err error) {
			for step := 0; step < 10 && err == nil; step++ {
				id := func(kind string) string { return fmt.Sprint(kind, writer, "-", step) }
				_, err = appendInTurn(f.ctx, stores[writer%3], comment(id("a"), "alice", "bob"), toTopic(comment(id("topic"))),
					comment(id("b"), "alice", "bob"), toEveryone(comment(id("all"))))
			}
			return err
		})
	}
	f.must(writers.Wait())
	f.awaitJobs()
	for _, user := range []string{"alice", "bob"} {
		equal(f, "items", len(f.shown(user)), 1)
		equal(f, "title", f.newest(user).Title, "200 comments")
	}
}

func lateGroupEvents(f *fixture) {
	f.must(f.store.ChangeMembers(f.ctx, news, []string{"alice", "bob", "carol"}, nil))
	f.publish(toTopic(comment("slow")), toTopic(comment("slower")), comment("direct", "alice", "bob"))
	f.publish(with(toTopic(comment("last")), func(e *inbox.Event) { e.Except = []string{"alice", "bob"} }))
	f.act(bob, inbox.ActionRead, ids(1))
	before := f.head(alice).Position
	f.start(f.store, inbox.Background{})
	f.awaitJobs()
	equal(f, "unread", f.shown("alice"), []string{"direct, 3: 3 comments"})
	equal(f, "read", f.shown("bob"), []string{"direct, 1: title of direct"})
	equal(f, "in order", f.shown("carol"), []string{"last, 3: 3 comments"})
	head := f.head(alice).Position
	tombstone := func(seq int64) inbox.Entry {
		return inbox.Entry{Position: inbox.Position{Seq: seq, Tag: head.Tag}, Kind: inbox.EntryState, Action: inbox.ActionDelete, Selection: ids(seq)}
	}
	equal(f, "entries", f.replay(after(alice, before)).Entries,
		[]inbox.Entry{tombstone(2), tombstone(3), {Position: head, Kind: inbox.EntryEdit, Item: f.newest("alice")}})
}

func groupEscalation(f *fixture) {
	soon := func(id string, users ...string) *inbox.Event {
		return escalated(comment(id, users...), tick, inbox.ReceiptSeen)
	}
	f.publish(soon("a", "alice", "bob", "carol"))
	first := f.newest("alice").CreatedAt
	f.act(bob, inbox.ActionSeen, ids(1))
	f.publish(soon("b", "alice", "bob", "carol"))
	afterSeen := f.newest("bob").CreatedAt
	f.publish(soon("c", "alice", "bob", "carol"))
	f.act(acme.Inbox("carol"), inbox.ActionRead, upTo(3))

	destination := &sender{}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.awaitJobs()
	f.publish(soon("d", "alice", "bob"))
	f.awaitJobs()
	posts, distinct := map[string][]any{}, map[string]bool{}
	for _, webhook := range destination.seen() {
		posts[webhook.Inbox.User], distinct[webhook.ID] = []any{webhook.Item.Title, webhook.DueAt}, true
	}
	equal(f, "posts", posts, map[string][]any{"alice": {"3 comments", first.Add(tick)}, "bob": {"3 comments", afterSeen.Add(tick)}})
	equal(f, "ids", len(distinct), 2)
}

func groupRetries(f *fixture) {
	var accepted atomic.Bool
	destination := &sender{answer: func(_ context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
		if webhook.Item.Count < 2 {
			return inbox.WebhookResult{Err: errors.New("status 500")}
		}
		accepted.Store(true)
		return inbox.WebhookResult{}
	}}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}, FirstRetry: tick})
	f.publish(escalated(comment("a", "alice"), 0, inbox.ReceiptRead))
	f.eventually("an attempt", func() bool { return len(destination.seen()) > 0 })
	f.publish(escalated(comment("b", "alice"), time.Hour, inbox.ReceiptRead))
	f.awaitJobs()
	attempts := destination.seen()
	equal(f, "accepted", accepted.Load(), true)
	equal(f, "id", attempts[len(attempts)-1].ID, attempts[0].ID)
}

func groupAfterIdleTimer(f *fixture) {
	away := map[string][2]inbox.Action{
		"read": {inbox.ActionRead, inbox.ActionUnread}, "archived": {inbox.ActionArchive, inbox.ActionUnarchive},
	}
	selections := map[string]inbox.Selection{"-one": ids(1), "-all": upTo(1)}
	act := func(step int) {
		for user, actions := range away {
			for suffix, selection := range selections {
				f.act(acme.Inbox(user+suffix), actions[step], selection)
			}
		}
	}
	users := []string{"archived-all", "archived-one", "read-all", "read-one", "seen", "snoozed"}
	f.publish(escalated(comment("a", users[:4]...), 0, inbox.ReceiptRead), escalated(comment("b", users[4:]...), 0, inbox.ReceiptSeen))
	act(0)
	f.act(acme.Inbox("seen"), inbox.ActionSeen, ids(1))
	f.snooze(acme.Inbox("snoozed"), time.Now().Add(time.Hour), 1)
	destination := &sender{}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.eventually("the timers", func() bool { return f.rows("belfry_tasks WHERE queue <> 'snooze'") == 0 })
	equal(f, "posts", len(destination.seen()), 0)

	act(1)
	f.act(acme.Inbox("snoozed"), inbox.ActionUnarchive, ids(1))
	f.publish(comment("quiet", "read-one", "seen"))
	for _, id := range []string{"c", "d"} {
		f.publish(escalated(comment(id, users...), 0, inbox.ReceiptRead))
		f.awaitJobs()
	}
	posts, want := map[string]string{}, map[string]string{}
	for _, webhook := range destination.seen() {
		posts[webhook.Inbox.User] = webhook.Item.EventID
	}
	for _, user := range users {
		want[user] = "c"
	}
	equal(f, "each user's last post", posts, want)
}

// A copy for each would make a wide event take its size times its recipients in memory.
func sharedGroupContent(f *fixture) {
	users := numbered("u", 6)
	f.publish(comment("a", users[:3]...), comment("b", users...))
	copies := func() map[string]int {
		contents, titles := map[*inbox.Content]bool{}, map[string]int{}
		for _, change := range f.takeCommits()[0].Changes {
			contents[change.Entries[0].Item.Content] = true
		}
		for content := range contents {
			titles[content.Title]++
		}
		return titles
	}
	f.takeCommits()
	f.publish(comment("c", users...))
	equal(f, "copies in a publish", copies(), map[string]int{"2 comments": 1, "3 comments": 1})
	f.must(f.store.Edit(f.ctx, acme, "c", inbox.Patch{Body: new("edited")}))
	equal(f, "copies in an edit", copies(), map[string]int{"2 comments": 1, "3 comments": 1})
}
