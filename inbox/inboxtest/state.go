package inboxtest

import (
	"math"
	"strings"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var stateTests = []test{
	{"actions change items, counts and filters", actions},
	{"marking all read spares what arrives meanwhile, and pages are stable", markAllAndPage},
	{"receipts follow acks and actions", receipts},
	{"a revocation is in every head and outlasts erasure", revocation},
	{"a revocation and an erasure leave outbox rows that name nobody", rowsThatAskForASweep},
}

func ids(seqs ...int64) inbox.Selection { return inbox.Selection{Seqs: seqs} }
func upTo(seq int64) inbox.Selection    { return inbox.Selection{UpTo: seq} }

func (f *fixture) act(id identity.Inbox, action inbox.Action, selection inbox.Selection) inbox.Head {
	f.Helper()
	head, err := f.store.Act(f.ctx, id, action, selection)
	f.must(err)
	return head
}

func actions(f *fixture) {
	equal(f, "acting on no inbox", f.act(alice, inbox.ActionRead, upTo(5)), inbox.Head{})
	for _, id := range []string{"a", "b", "c", "d"} {
		f.publish(with(Event(id, "alice"), func(e *inbox.Event) { e.Category = "news" }))
	}
	for _, step := range []struct {
		action           inbox.Action
		selection, entry inbox.Selection
		counts           inbox.Counts
		// lists has the unread, read and archived items.
		lists string
	}{
		{inbox.ActionSeen, ids(2, 1, 2, 99), ids(1, 2), inbox.Counts{Unread: 4, Unseen: 2}, "dcba//"},
		{inbox.ActionSeen, upTo(2), ids(), inbox.Counts{Unread: 4, Unseen: 2}, "dcba//"},
		{inbox.ActionArchive, ids(4, 5), ids(4), inbox.Counts{Unread: 3, Unseen: 1}, "cba//d"},
		{inbox.ActionRead, upTo(math.MaxInt64), upTo(6), inbox.Counts{}, "/cba/d"},
		{inbox.ActionUnread, ids(3, 4), ids(3, 4), inbox.Counts{Unread: 1}, "c/ba/d"},
		{inbox.ActionUnread, ids(3), ids(), inbox.Counts{Unread: 1}, "c/ba/d"},
		{inbox.ActionUnarchive, upTo(4), upTo(4), inbox.Counts{Unread: 2}, "dc/ba/"},
		{inbox.ActionDelete, ids(3), ids(3), inbox.Counts{Unread: 1}, "d/ba/"},
		{inbox.ActionDelete, upTo(3), upTo(3), inbox.Counts{Unread: 1}, "d//"},
		{inbox.ActionUnread, ids(1), ids(), inbox.Counts{Unread: 1}, "d//"},
	} {
		before := f.head(alice)
		head := f.act(alice, step.action, step.selection)
		equal(f, "the head returned", head, f.head(alice))
		equal(f, "counts", head.Counts, step.counts)
		var entries []inbox.Entry
		if step.entry.UpTo != 0 || len(step.entry.Seqs) > 0 {
			entries = []inbox.Entry{{Position: head.Position, Kind: inbox.EntryState, Action: step.action, Selection: step.entry}}
		}
		equal(f, "entries", f.replay(after(alice, before.Position)).Entries, entries)
		var lists []string
		for _, status := range []inbox.StatusFilter{inbox.ListUnread, inbox.ListRead, inbox.ListArchived} {
			lists = append(lists, strings.Join(eventIDs(f.list(alice, inbox.Query{Status: status}).Items), ""))
		}
		equal(f, "lists", strings.Join(lists, "/"), step.lists)
		categories := map[string]inbox.Counts{}
		if step.counts.Unread > 0 {
			categories["news"] = step.counts
		}
		equal(f, "categories", f.categories(alice), categories)
	}
}

func markAllAndPage(f *fixture) {
	f.fill("alice", "e", 250)
	page := f.list(alice, inbox.Query{Limit: 20}).Items
	f.publish(Event("late", "alice"))
	equal(f, "counts", f.act(alice, inbox.ActionRead, upTo(page[0].Seq)).Counts, inbox.Counts{Unread: 1, Unseen: 1})

	f.fill("alice", "more", 3)
	last := page[19].Seq
	f.act(alice, inbox.ActionDelete, ids(last))
	equal(f, "the next page", eventIDs(f.list(alice, inbox.Query{Limit: 2, Before: last}).Items), []string{"e00230", "e00229"})
}

func (f *fixture) report(eventID string) inbox.Report {
	f.Helper()
	report, err := f.store.Report(f.ctx, acme, eventID)
	f.must(err)
	return report
}

func receipts(f *fixture) {
	users := numbered("u", 6)
	f.publish(Event("a", users...))
	f.publish(Event("b", users...))
	user := func(i int) identity.Inbox { return acme.Inbox(users[i]) }
	first := func(i int) inbox.Position { return f.replay(fromFloor(user(i))).Entries[0].Position }
	forged := f.head(user(1)).Position
	forged.Tag++
	acks := []inbox.Ack{
		{Inbox: user(0), Position: first(0)},
		{Inbox: user(0), Position: f.head(user(0)).Floor},
		{Inbox: user(1), Position: forged},
		{Inbox: user(1), Position: inbox.Position{Seq: 9, Tag: f.head(user(1)).Floor.Tag}},
		{Inbox: user(2), Position: f.head(user(2)).Position},
		{Inbox: user(2), Position: first(2)},
		{Inbox: user(3), Position: f.act(user(3), inbox.ActionDelete, upTo(2)).Position},
		{Inbox: alice, Position: forged},
	}
	f.takeCommits()
	f.must(f.store.Ack(f.ctx, acks))
	equal(f, "commits of acks", f.takeCommits(), nil)
	f.act(user(2), inbox.ActionDelete, ids(1))
	f.act(user(4), inbox.ActionSeen, ids(1))
	f.act(user(5), inbox.ActionRead, ids(1))
	f.act(user(5), inbox.ActionDelete, upTo(1))
	equal(f, "a", f.report("a"), inbox.Report{Status: inbox.StatusStored, Recipients: 6, Delivered: 4, Seen: 2, Read: 1})
	equal(f, "b", f.report("b"), inbox.Report{Status: inbox.StatusStored, Recipients: 6, Delivered: 1})
	_, err := f.store.Report(f.ctx, acme, "unknown")
	f.fails(err, inbox.ErrEventNotFound)
}

func (f *fixture) revoke(id identity.Inbox, unixSecond int64) (outboxID int64) {
	outboxID, err := f.store.Revoke(f.ctx, id, unixSecond)
	f.must(err)
	return outboxID
}

func rowsThatAskForASweep(f *fixture) {
	want := []int64{f.revoke(alice, 1)}
	f.eraseUser(alice)
	f.eraseTenant(acme)
	for _, erasure := range f.erasures {
		want = append(want, erasure.OutboxID)
	}
	rows, _ := f.claim(inbox.OutboxClaim{Owner: "relay", Limit: 10})
	equal(f, "rows", len(rows), 3)
	for i, row := range rows {
		equal(f, "a row", row, inbox.OutboxRow{ID: want[i], Age: row.Age, Sweep: true})
	}
}

func revocation(f *fixture) {
	f.revoke(alice, 200)
	f.revoke(alice, 100)
	equal(f, "head", f.head(alice), inbox.Head{RevokedAt: 200})
	equal(f, "in a replay", f.replay(fromFloor(alice)).Head.RevokedAt, 200)
	equal(f, "in a list", f.list(alice, inbox.Query{}).Head.RevokedAt, 200)
	f.eraseUser(alice)
	f.eraseTenant(acme)
	for id, want := range map[identity.Inbox]int64{alice: 200, bob: 0} {
		got, err := f.store.RevokedAt(f.ctx, id)
		f.must(err)
		equal(f, "the revocation of "+id.User, got, want)
	}
}
