package inboxtest

import (
	"math"
	"strings"

	"github.com/belfry-gateway/belfry/inbox"
)

var readTests = []test{
	{"replay and list create an inbox, heads and count do not", creation},
	{"a replay pages by entries and by bytes", replayPages},
	{"a position that is not in the log is lost", lostPositions},
	{"one replay serves many requests", manyRequests},
	{"a list filters and pages", listFilters},
}

func creation(f *fixture) {
	f.must(f.store.Ping(f.ctx))
	equal(f, "categories", len(f.categories(alice)), 0)
	equal(f, "a peek", f.list(alice, inbox.Query{Peek: true}), inbox.Listing{})
	equal(f, "head", f.head(alice), inbox.Head{})

	page := f.replay(inbox.ReplayRequest{Inbox: alice})
	if page.Head.Tag <= 0 {
		f.Fatalf("a new inbox has head %+v", page.Head)
	}
	start := inbox.Position{Tag: page.Head.Tag}
	equal(f, "page", page, inbox.Page{Head: inbox.Head{Position: start, Floor: start}, Start: start, Reached: start})
	listed := f.list(bob, inbox.Query{Limit: 1}).Head
	equal(f, "the listed head", f.head(bob), listed)

	f.publish(Event("a", "alice", "bob"))
	equal(f, "entries after a replay's cursor", len(f.replay(after(alice, start)).Entries), 1)
	equal(f, "entries after a list's cursor", len(f.replay(after(bob, listed.Position)).Entries), 1)
}

func replayPages(f *fixture) {
	for _, id := range numbered("e", 7) {
		f.publish(with(Event(id, "alice"), func(e *inbox.Event) { e.Title = strings.Repeat("x", 96) }))
	}
	for _, bounds := range []struct {
		entries, bytes int
		want           []int
	}{
		{3, 1000, []int{3, 3, 1}},
		{100, 200, []int{2, 2, 2, 1}},
		{100, 499, []int{4, 3}},
		{100, 1, []int{1, 1, 1, 1, 1, 1, 1}},
	} {
		request := inbox.ReplayRequest{Inbox: alice, From: inbox.FromFloor, MaxEntries: bounds.entries, MaxBytes: bounds.bytes}
		for _, want := range bounds.want {
			page := f.replay(request)
			equal(f, "entries in a page", len(page.Entries), want)
			equal(f, "first entry", page.Entries[0].Seq, request.After.Seq+1)
			equal(f, "reached", page.Reached, page.Entries[want-1].Position)
			request.From, request.After = inbox.FromPosition, page.Reached
		}
		head := f.head(alice)
		equal(f, "the page at the head", f.replay(request), inbox.Page{Head: head, Start: head.Position, Reached: head.Position})
	}
}

func lostPositions(f *fixture) {
	f.fill("alice", "e", 3)
	head := f.head(alice)
	for _, position := range []inbox.Position{
		{}, {Seq: 0, Tag: head.Floor.Tag - 1}, {Seq: 2, Tag: head.Tag + 1}, {Seq: 3, Tag: 5},
		{Seq: 4, Tag: head.Tag}, {Seq: math.MaxInt64, Tag: head.Tag},
	} {
		equal(f, "page", f.replay(after(alice, position)),
			inbox.Page{Head: head, Loss: inbox.LossRewritten, Start: head.Position, Reached: head.Position})
	}
	equal(f, "loss in an unknown inbox", f.replay(after(bob, head.Position)).Loss, inbox.LossRewritten)
}

func manyRequests(f *fixture) {
	users := numbered("u", 100)
	f.publish(Event("a", users[:60]...), Event("b", users[:30]...))
	var requests []inbox.ReplayRequest
	for _, user := range users {
		requests = append(requests, fromFloor(acme.Inbox(user)), inbox.ReplayRequest{Inbox: acme.Inbox(user)})
	}
	pages, err := f.store.Replay(f.ctx, requests)
	f.must(err)
	for i := range users {
		whole, now := pages[2*i], pages[2*i+1]
		equal(f, "entries", len(whole.Entries), max(2-i/30, 0))
		equal(f, "the page from now", now, inbox.Page{Head: whole.Head, Start: whole.Reached, Reached: whole.Reached})
	}
}

func listFilters(f *fixture) {
	for i, id := range []string{"a", "b", "c", "d", "e"} {
		f.publish(with(Event(id, "alice"), func(e *inbox.Event) {
			e.Type, e.Category = []string{"even", "odd"}[i%2], []string{"x", "x", "y", "", "x"}[i]
		}))
	}
	for _, c := range []struct {
		query inbox.Query
		want  string
		more  bool
	}{
		{inbox.Query{Limit: 2}, "ed", true},
		{inbox.Query{Limit: 2, Before: 4}, "cb", true},
		{inbox.Query{Limit: 2, Before: 3}, "ba", false},
		{inbox.Query{Limit: 9, Status: inbox.ListUnread}, "edcba", false},
		{inbox.Query{Limit: 9, Status: inbox.ListRead}, "", false},
		{inbox.Query{Limit: 2, Category: "x"}, "eb", true},
		{inbox.Query{Limit: 3, Categories: []string{"y", "x", "x", "z"}}, "ecb", true},
		{inbox.Query{Limit: 9, Category: "y", Categories: []string{"x"}, Seqs: []int64{2, 3, 4}, Peek: true}, "cb", false},
		{inbox.Query{Limit: 9, Status: inbox.ListSnoozed}, "", false},
		{inbox.Query{Limit: 9, Category: "x", Type: "even"}, "ea", false},
		{inbox.Query{Limit: 9, Type: "\x00\xff"}, "", false},
		{inbox.Query{Limit: 2, Seqs: []int64{1, 4, 4, 2, 99}}, "db", true},
		{inbox.Query{Limit: 9, Seqs: []int64{1, 2, 3, 5}, Before: 5, Type: "even", Category: "x"}, "a", false},
	} {
		listing := f.list(alice, c.query)
		if got := strings.Join(eventIDs(listing.Items), ""); got != c.want || listing.More != c.more {
			f.Errorf("%+v lists %q, more %t; want %q, %t", c.query, got, listing.More, c.want, c.more)
		}
	}
	equal(f, "categories", f.categories(alice), map[string]inbox.Counts{"x": {Unread: 3, Unseen: 3}, "y": {Unread: 1, Unseen: 1}})
}
