package inboxtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var historyTests = []test{
	{"history tells apart the ways in which an item goes", fates},
	{"history has the first time seen and the last time read", historyTimes},
	{"history shows a snooze's return, a group and an event that came too late", historyOfReplacements},
	{"history invents nothing for an older release's rows", historyOfOlderRows},
	{"history is paged and filtered, and seeks a time", historyPages},
	{"history says how far retention has gone, and goes with an erasure", historyEnds},
}

func (f *fixture) history(id identity.Inbox, query inbox.HistoryQuery) inbox.History {
	f.Helper()
	history, err := f.store.History(f.ctx, id, query)
	f.must(err)
	return history
}

// fate returns the newest of an event's items in alice's history.
func (f *fixture) fate(eventID string) inbox.HistoryItem {
	f.Helper()
	items := f.history(alice, inbox.HistoryQuery{EventID: eventID}).Items
	equal(f, eventID+" is in the history", len(items) > 0, true)
	return items[0]
}

// story describes a page of history. A star marks a state that has its time.
func story(history inbox.History) (lines []string) {
	for _, item := range history.Items {
		line := item.EventID + " " + item.Type
		for _, state := range []struct {
			name  string
			holds bool
			at    time.Time
		}{
			{"titled", item.Title != "", time.Time{}}, {"imported", item.Imported, time.Time{}}, {"muted", item.Muted, time.Time{}},
			{"delivered", item.Delivered, time.Time{}}, {"seen", item.Seen, item.SeenAt}, {"read", item.Read, item.ReadAt},
			{"removed", item.Removed, item.RemovedAt}, {string(item.RemovedReason), item.RemovedReason != "", time.Time{}},
		} {
			if state.holds {
				line += " " + state.name
			}
			if !state.at.IsZero() {
				line += "*"
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (f *fixture) execute(statement string) {
	f.Helper()
	_, err := f.db.SQL.Exec(statement)
	f.must(err)
}

func ofType(event *inbox.Event, eventType string) *inbox.Event {
	return with(event, func(e *inbox.Event) { e.Type = eventType })
}

func fates(f *fixture) {
	equal(f, "no inbox", f.history(alice, inbox.HistoryQuery{}), inbox.History{})
	equal(f, "inboxes", f.rows("belfry_heads"), 0)
	f.publish(ofType(Event("deleted", "alice"), "a"), Event("shared", "alice", "bob"), keyed("replaced", "k", "alice"), Event("retracted", "alice"))
	f.act(alice, inbox.ActionDelete, upTo(1))
	f.must(f.store.Ack(f.ctx, []inbox.Ack{{Inbox: alice, Position: f.head(alice).Position}}))
	f.act(alice, inbox.ActionDelete, ids(2))
	f.prefer(alice, `{"categories":{"noise":{"inbox":false}}}`)
	f.publish(keyed("latest", "k", "alice"), with(Event("muted", "alice"), func(e *inbox.Event) { e.Category = "noise" }), Event("bob's", "bob"))
	f.must(f.store.Retract(f.ctx, acme, "retracted"))
	f.publishExpiring(Event("expired", "alice"))
	f.start(f.store, inbox.Background{})
	f.eventually("the wipes", func() bool { return f.rows("belfry_events WHERE type = ''") == 4 })

	equal(f, "history", story(f.history(alice, inbox.HistoryQuery{})), []string{
		"expired test removed* expired",
		"muted test titled muted",
		"latest test titled",
		"retracted test delivered removed* retracted",
		"replaced test delivered removed* replaced",
		"shared test titled delivered removed* deleted",
		"deleted a removed* deleted",
	})
	equal(f, "by the type of a wiped event", story(f.history(alice, inbox.HistoryQuery{Type: "a"})), []string{"deleted a removed* deleted"})
	for _, query := range []inbox.HistoryQuery{{EventID: "bob's"}, {EventID: "unknown"}, {EventID: "muted", Type: "a"}, {EventID: "\x00"}, {Type: "\xff"}} {
		equal(f, fmt.Sprintf("%+v", query), f.history(alice, query), inbox.History{})
	}
	equal(f, "another app's user", f.history(identity.Inbox{App: "blog", Tenant: "acme", User: "alice"}, inbox.HistoryQuery{}), inbox.History{})
}

func historyTimes(f *fixture) {
	f.publish(Event("a", "alice"), Event("b", "alice"), invitation("c", "alice"), Event("d", "alice"))
	timeOf := func(head inbox.Head) time.Time { return time.UnixMicro(head.Tag).UTC() }
	times := func(eventID string) []time.Time {
		item := f.fate(eventID)
		return []time.Time{item.SeenAt, item.ReadAt, item.ClickedAt, item.RemovedAt}
	}
	var never time.Time
	equal(f, "stored", f.fate("d").StoredAt, f.newest("alice").CreatedAt)
	seen := timeOf(f.act(alice, inbox.ActionSeen, upTo(1)))
	head, err := f.store.Click(f.ctx, alice, []int64{2})
	f.must(err)
	clicked := timeOf(head)
	_, head, err = f.store.Choose(f.ctx, alice, 3, "yes")
	f.must(err)
	allRead := timeOf(f.act(alice, inbox.ActionRead, upTo(4)))
	f.act(alice, inbox.ActionArchive, upTo(2))
	equal(f, "seen, then read with all", times("a"), []time.Time{seen, allRead, never, never})
	equal(f, "clicked before all were read", times("b"), []time.Time{clicked, clicked, clicked, never})
	equal(f, "chosen", times("c"), []time.Time{timeOf(head), timeOf(head), never, never})
	equal(f, "the choice", f.fate("c").Chosen, "yes")

	f.act(alice, inbox.ActionUnread, upTo(1))
	f.act(alice, inbox.ActionUnread, ids(4))
	equal(f, "unread again, with all", times("a"), []time.Time{seen, never, never, never})
	equal(f, "unread again", times("d"), []time.Time{allRead, never, never, never})
	readAgain := timeOf(f.act(alice, inbox.ActionRead, ids(1)))
	deleted := timeOf(f.act(alice, inbox.ActionDelete, ids(1)))
	f.act(alice, inbox.ActionDelete, upTo(4))
	equal(f, "read again and deleted", times("a"), []time.Time{seen, readAgain, never, deleted})
}

func historyOfReplacements(f *fixture) {
	f.must(f.store.ChangeMembers(f.ctx, news, []string{"alice"}, nil))
	f.publish(toTopic(keyed("late", "k")), keyed("early", "k", "alice"), comment("one", "alice"), comment("two", "alice"))
	f.act(alice, inbox.ActionRead, ids(1))
	f.start(f.store, inbox.Background{})
	f.awaitJobs()
	until := time.Now().Truncate(time.Microsecond).UTC()
	f.snooze(alice, until, 1)
	f.awaitJobs()
	f.eventually("the wipes", func() bool { return f.rows("belfry_events WHERE type = ''") == 2 })
	equal(f, "history", story(f.history(alice, inbox.HistoryQuery{})), []string{
		"early test titled delivered",
		"late test removed* replaced",
		"two test titled",
		"one test removed* replaced",
		"early test titled delivered seen* read* removed* replaced",
	})
	equal(f, "the group's title", f.fate("two").Title, "2 comments")
	equal(f, "recipients of the late event", f.report("late").Recipients, 0)
	first := f.history(alice, inbox.HistoryQuery{EventID: "early", Limit: 1})
	second := f.history(alice, inbox.HistoryQuery{EventID: "early", Limit: 1, Before: first.Next})
	equal(f, "snoozes", []time.Time{first.Items[0].SnoozedUntil, second.Items[0].SnoozedUntil}, []time.Time{{}, until})
	equal(f, "the last page", second.Next, 0)
}

func historyOfOlderRows(f *fixture) {
	f.publish(Event("read", "alice"), Event("gone", "alice"), Event("unread", "alice"))
	f.act(alice, inbox.ActionRead, ids(3))
	// This is how the release reads, deletes and wipes, and marks as unread.
	f.execute("UPDATE belfry_entries SET marks = 7, shelf = 2 WHERE seq = 1")
	f.execute("UPDATE belfry_entries SET shelf = 0 WHERE seq = 2")
	f.execute("UPDATE belfry_events SET type = '', title = NULL WHERE name LIKE '%:gone'")
	f.execute("UPDATE belfry_entries SET marks = 3, shelf = 1 WHERE seq = 3")
	f.act(alice, inbox.ActionArchive, ids(1))
	equal(f, "history", story(f.history(alice, inbox.HistoryQuery{})),
		[]string{"unread test titled delivered seen*", "gone  removed", "read test titled delivered seen read"})
}

// historyIDs follows a query's pages, and returns their event ids and how many pages there were.
func (f *fixture) historyIDs(query inbox.HistoryQuery) (eventIDs []string, pages int) {
	f.Helper()
	for more := true; more; pages++ {
		page := f.history(alice, query)
		for _, item := range page.Items {
			eventIDs = append(eventIDs, item.EventID)
		}
		query.Before, more = page.Next, page.Next != 0
	}
	return eventIDs, pages
}

func newestFirst(names []string) []string {
	names = slices.Clone(names)
	slices.Reverse(names)
	return names
}

func historyPages(f *fixture) {
	f.publish(ofType(Event("rare", "alice"), "rare"))
	f.fill("alice", "a", 5)
	f.fill("alice", "b", 5)
	// A long log, of entries that history passes over.
	f.execute(`WITH RECURSIVE n (seq) AS (SELECT 12 UNION ALL SELECT seq + 1 FROM n WHERE seq < 9000)
		INSERT INTO belfry_entries (inbox, seq, tag, kind, shelf, action) SELECT h.id, n.seq, h.tag + 1, 3, 0, 'seen' FROM belfry_heads h, n`)
	f.execute("UPDATE belfry_heads SET seq = 9000, tag = tag + 1")
	f.fill("alice", "c", 5)
	a, b, c := numbered("a", 5), numbered("b", 5), numbered("c", 5)
	timeOfB := f.fate(b[0]).StoredAt
	for name, want := range map[string]struct {
		query inbox.HistoryQuery
		ids   []string
		pages int
	}{
		"all":     {inbox.HistoryQuery{Limit: 4}, slices.Concat([]string{"rare"}, a, b, c), 6},
		"type":    {inbox.HistoryQuery{Type: "rare"}, []string{"rare"}, 3},
		"event":   {inbox.HistoryQuery{EventID: "rare"}, []string{"rare"}, 1},
		"since":   {inbox.HistoryQuery{Since: f.fate(c[0]).StoredAt}, c, 1},
		"until":   {inbox.HistoryQuery{Until: timeOfB, Type: "test"}, a, 1},
		"between": {inbox.HistoryQuery{Since: timeOfB, Until: timeOfB.Add(time.Microsecond), Limit: 3}, b, 2},
	} {
		eventIDs, pages := f.historyIDs(want.query)
		equal(f, name, eventIDs, newestFirst(want.ids))
		equal(f, "pages of "+name, pages, want.pages)
	}

	for _, id := range numbered("large", 3) {
		f.publish(with(Event(id, "bob"), func(e *inbox.Event) { e.Title = strings.Repeat("x", 600<<10) }))
	}
	page := f.history(bob, inbox.HistoryQuery{})
	equal(f, "a page of large titles", []int64{int64(len(page.Items)), page.Next}, []int64{2, 2})
}

func historyEnds(f *fixture) {
	f.publish(ofType(Event("pruned", "bob"), "kept"))
	pruned := f.newest("bob").CreatedAt
	f.publish(ofType(Event("shared", "alice", "bob"), "kept"), ofType(Event("hers", "alice"), "secret"), ofType(Event("taken", "alice"), "secret"))
	f.act(alice, inbox.ActionDelete, upTo(2))
	f.must(f.store.Retract(f.ctx, acme, "taken"))
	f.start(f.store, inbox.Background{MaxItems: 3})
	f.fill("bob", "e", 2)
	f.eventually("pruning", func() bool { return f.head(bob).Floor.Seq == 1 && f.rows("belfry_debris") == 0 })
	f.act(bob, inbox.ActionDelete, ids(2))
	equal(f, "a pruned item", f.history(bob, inbox.HistoryQuery{EventID: "pruned"}), inbox.History{ForgottenUntil: pruned})

	f.eraseUser(alice)
	equal(f, "an erased user", f.history(alice, inbox.HistoryQuery{}), inbox.History{})
	equal(f, "her types", f.tablesWith("secret"), nil)
	equal(f, "bob's history", story(f.history(bob, inbox.HistoryQuery{EventID: "shared"})), []string{"shared kept removed* deleted"})
}
