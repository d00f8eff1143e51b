package inboxtest

import (
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var snoozeTests = []test{
	{"a snoozed item returns once, also after a restart", snoozeReturns},
	{"a snooze can be moved and cancelled", snoozeCancelled},
	{"a snoozed item that expires or whose task is stale does not return", snoozeOutlived},
	{"retention by count spares snoozed items, up to half an inbox", snoozeAndCount},
	{"retention by age spares snoozed items", snoozeAndAge},
	{"snoozing large items announces them without their content", snoozeLarge},
}

func inAnHour() time.Time { return time.Now().Add(time.Hour).Truncate(time.Microsecond).UTC() }

func (f *fixture) snooze(id identity.Inbox, until time.Time, seqs ...int64) inbox.Head {
	f.Helper()
	head, err := f.store.Snooze(f.ctx, id, seqs, until)
	f.must(err)
	return head
}

func (f *fixture) snoozed(id identity.Inbox) []string {
	f.Helper()
	return eventIDs(f.list(id, inbox.Query{Status: inbox.ListSnoozed}).Items)
}

func snoozeReturns(f *fixture) {
	equal(f, "no inbox", f.snooze(alice, inAnHour(), 1), inbox.Head{})
	f.publish(comment("first", "alice"), with(comment("a", "alice"), func(e *inbox.Event) { e.Category, e.Display = "news", invitation("").Display }))
	_, before, err := f.store.Choose(f.ctx, alice, 2, "yes")
	f.must(err)
	want := *f.newest("alice")
	until := time.Now().Add(4 * tick).Truncate(time.Microsecond).UTC()
	head := f.snooze(alice, until, 2, 2, 1, 99)
	want.Archived, want.SnoozedUntil = true, until
	equal(f, "entries", f.replay(after(alice, before.Position)).Entries, []inbox.Entry{{Position: head.Position, Kind: inbox.EntryEdit, Item: &want}})
	equal(f, "the same again", f.snooze(alice, until, 2), head)
	equal(f, "snoozed items", f.snoozed(alice), []string{"a"})

	f.reopen()
	f.startTwo(inbox.Background{})
	f.awaitJobs()
	item := f.newest("alice")
	want = inbox.Item{Content: want.Content, Seq: head.Seq + 1, EventID: "a", CreatedAt: item.CreatedAt, Count: 2, Chosen: "yes"}
	equal(f, "early", item.CreatedAt.Before(until), false)
	page := f.replay(after(alice, head.Position))
	equal(f, "entries", page.Entries, []inbox.Entry{{Position: page.Head.Position, Kind: inbox.EntryItem, Item: &want, Replaces: 2}})
	equal(f, "categories", f.categories(alice), map[string]inbox.Counts{"news": {Unread: 1, Unseen: 1}})
	once := inbox.Report{Status: inbox.StatusStored, Recipients: 1, Delivered: 1, Seen: 1, Read: 1}
	equal(f, "receipts", f.report("a"), once)
	f.act(alice, inbox.ActionRead, ids(item.Seq))
	equal(f, "receipts after a second reading", f.report("a"), once)

	f.act(alice, inbox.ActionUnread, ids(item.Seq))
	f.publish(comment("b", "alice"))
	equal(f, "the next of its group", f.shown("alice"), []string{"b, 3: 3 comments"})
	f.snooze(alice, time.Now(), f.head(alice).Seq)
	f.awaitJobs()
	f.must(f.store.Retract(f.ctx, acme, "b"))
	equal(f, "items after a retraction", f.held(alice), nil)
}

func snoozeCancelled(f *fixture) {
	cancel := map[string]func(identity.Inbox){
		"unarchived":     func(id identity.Inbox) { f.act(id, inbox.ActionUnarchive, ids(1)) },
		"all unarchived": func(id identity.Inbox) { f.act(id, inbox.ActionUnarchive, upTo(1)) },
		"deleted":        func(id identity.Inbox) { f.act(id, inbox.ActionDelete, ids(1)) },
		"all deleted":    func(id identity.Inbox) { f.act(id, inbox.ActionDelete, upTo(1)) },
		"replaced":       func(id identity.Inbox) { f.publish(keyed("replacing", "k", id.User)) },
		"retracted":      func(id identity.Inbox) { f.must(f.store.Retract(f.ctx, acme, id.User)) },
		"erased":         f.eraseUser,
	}
	for user, action := range cancel {
		id := acme.Inbox(user)
		f.publish(keyed(user, "k", user))
		f.snooze(id, inAnHour(), 1)
		before := f.snooze(id, inAnHour().Add(time.Hour), 1)
		f.act(id, inbox.ActionArchive, upTo(1))
		equal(f, "tasks after a move", f.rows("belfry_tasks"), 1)
		action(id)
		equal(f, user+": tasks", f.rows("belfry_tasks"), 0)
		equal(f, user+": snoozed items", f.snoozed(id), nil)
		if strings.HasSuffix(user, "unarchived") {
			entries := f.replay(after(id, before.Position)).Entries
			equal(f, "the entry that ends the snooze", []any{len(entries), entries[1].Item}, []any{2, f.newest(user)})
			f.act(id, inbox.ActionArchive, ids(1))
			equal(f, "the snooze of an item that is archived again", f.newest(user).SnoozedUntil, time.Time{})
		}
	}
}

func snoozeOutlived(f *fixture) {
	f.publish(expiring(Event("expired", "alice")))
	f.snooze(alice, time.Now(), 1)
	f.expireAll()
	f.publish(Event("a", "bob", "carol"))
	later := f.snooze(bob, inAnHour(), 1)
	f.snooze(acme.Inbox("carol"), inAnHour(), 1)
	// An older replica unarchives carol's item, and a move has missed both tasks.
	for _, statement := range []string{
		"UPDATE belfry_entries SET shelf = 2, marks = 39 WHERE seq = 1 AND inbox = (SELECT id FROM belfry_heads WHERE name LIKE '%carol')",
		"UPDATE belfry_tasks SET due_at = 1",
	} {
		_, err := f.db.SQL.Exec(statement)
		f.must(err)
	}
	f.startTwo(inbox.Background{})
	f.awaitJobs()
	f.eventually("the expiry", func() bool { return len(f.held(alice)) == 0 })
	equal(f, "items that were ever stored", f.rows("belfry_entries WHERE kind = 1"), 3)
	equal(f, "the head of a later snooze", f.head(bob), later)
	equal(f, "items marked as snoozed", f.rows("belfry_entries WHERE shelf > 0 AND marks >= 32"), 1)
}

func snoozeAndCount(f *fixture) {
	f.fill("alice", "a", 5)
	f.snooze(alice, inAnHour(), 1, 2, 4)
	f.startTwo(inbox.Background{MaxItems: 4})
	f.fill("alice", "b", 4)
	awaitItems := func(want ...string) {
		f.Helper()
		f.eventually("pruning", func() bool { return len(f.held(alice)) == len(want) })
		equal(f, "items", f.held(alice), want)
		listed := f.list(alice, inbox.Query{Status: inbox.ListAll}).Items
		fresh := &client{id: alice, items: map[int64]inbox.Item{}}
		f.readFromFloor(fresh, 100)
		equal(f, "items from the oldest on", fresh.newestFirst(), listed)
	}
	awaitItems("b00004", "b00003", "a00004", "a00002")
	equal(f, "tasks", f.rows("belfry_tasks"), 2)

	follower := &client{id: alice}
	f.must(follower.relist(f.ctx, f.store))
	f.publish(Event("c", "alice"))
	awaitItems("c", "b00004", "a00004", "a00002")
	_, err := follower.readPage(f.ctx, f.store, 100)
	f.must(err)
	equal(f, "a client's items", eventIDs(follower.newestFirst()), f.held(alice))

	f.snooze(alice, time.Now(), 2)
	f.eventually("the return", func() bool { return slices.Equal(f.snoozed(alice), []string{"a00004"}) })
	awaitItems("a00002", "c", "b00004", "a00004")
}

func snoozeAndAge(f *fixture) {
	f.fill("alice", "e", 160)
	var seqs []int64
	for seq := range int64(40) {
		seqs = append(seqs, 2*seq+1)
	}
	f.snooze(alice, inAnHour(), seqs...)
	f.startTwo(inbox.Background{MaxAge: tick})
	f.eventually("pruning", func() bool {
		return f.rows("belfry_entries") == len(seqs) && f.rows("belfry_events") == len(seqs) && f.rows("belfry_heads WHERE oldest > 0") == 0
	})
	equal(f, "snoozed items", len(f.snoozed(alice)), len(seqs))
	f.act(alice, inbox.ActionUnarchive, upTo(160))
	f.eventually("pruning after the snooze", func() bool { return f.rows("belfry_entries")+f.rows("belfry_events") == 0 })
	equal(f, "counts", f.head(alice).Counts, inbox.Counts{})
}

func snoozeLarge(f *fixture) {
	f.publish(with(Event("large", "alice"), func(e *inbox.Event) { e.Body = strings.Repeat("x", 1<<20) }))
	f.fill("alice", "e", 4)
	f.takeCommits()
	f.snooze(alice, inAnHour(), 1, 2)
	before := f.head(alice)
	f.snooze(alice, inAnHour().Add(time.Hour), 1, 2, 3, 4, 5)
	commits := f.takeCommits()
	equal(f, "partial", []bool{commits[0].Partial, commits[1].Partial}, []bool{false, true})
	equal(f, "the replayed entries", len(f.replay(after(alice, before.Position)).Entries), 5)
}
