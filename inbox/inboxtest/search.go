package inboxtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var searchTests = []test{
	{"a search shows events with their content, status and audience", searchShowsEvents},
	{"a search reads a bounded stretch, and seeks a status or a time", searchSeeks},
	{"tenants, users and searches keep to their own, and leave out an erasure", directories},
}

func (f *fixture) search(tenant identity.Tenant, query inbox.EventQuery) inbox.EventPage {
	f.Helper()
	page, err := f.store.SearchEvents(f.ctx, tenant, query)
	f.must(err)
	return page
}

// searchIDs follows a query's pages, and returns their event ids and how many pages there were.
func (f *fixture) searchIDs(tenant identity.Tenant, query inbox.EventQuery) (eventIDs []string, pages int) {
	f.Helper()
	for more := true; more; pages++ {
		page := f.search(tenant, query)
		for _, event := range page.Events {
			eventIDs = append(eventIDs, event.ID)
		}
		query.Before, more = page.Next, page.Next != inbox.EventPlace{}
	}
	return eventIDs, pages
}

func (f *fixture) findEvent(eventID string) inbox.StoredEvent {
	f.Helper()
	event, err := f.store.FindEvent(f.ctx, acme, eventID)
	f.must(err)
	return event
}

func searchShowsEvents(f *fixture) {
	users := numbered("u", inbox.ShownRecipients+1)
	direct, later := with(invitation("direct", "alice", "bob"), secret), scheduled(Event("later", users...), time.Hour)
	topic, all := toTopic(Event("topic")), scheduled(toEveryone(Event("all")), time.Hour)
	f.publish(direct, later, topic, all, ofType(scheduled(Event("cancelled", "alice"), time.Hour), "plan"))
	f.must(f.store.Retract(f.ctx, acme, "cancelled"))
	found := f.search(acme, inbox.EventQuery{}).Events
	equal(f, "the oldest's time", found[len(found)-1].StoredAt, f.newest("alice").CreatedAt)
	for i := range found {
		equal(f, "by its id", f.findEvent(found[i].ID), found[i])
		found[i].StoredAt = time.Time{}
	}
	equal(f, "events", found, []inbox.StoredEvent{
		{Content: inbox.Content{Type: "plan"}, ID: "cancelled", Status: inbox.StatusRetracted, Wiped: true},
		{Content: all.Content, ID: "all", Status: inbox.StatusScheduled, DeliverAt: all.DeliverAt.UTC(), Everyone: true},
		{Content: topic.Content, ID: "topic", Status: inbox.StatusQueued, Topic: news.Name},
		{
			Content: later.Content, ID: "later", Status: inbox.StatusScheduled, DeliverAt: later.DeliverAt.UTC(),
			Users: users[:inbox.ShownRecipients], MoreUsers: true,
		},
		{Content: direct.Content, ID: "direct", Status: inbox.StatusStored, Recipients: 2},
	})
	for query, want := range map[inbox.EventQuery][]string{
		{Status: inbox.StatusStored}: {"direct"}, {Status: inbox.StatusQueued}: {"topic"}, {Status: inbox.StatusSent}: nil,
		{Status: inbox.StatusScheduled, Limit: 1}: {"all", "later"}, {Status: inbox.StatusRetracted, Type: "test"}: nil,
		{Type: "plan"}: {"cancelled"}, {Type: "\x00"}: nil, {Status: "\x00"}: nil,
	} {
		eventIDs, _ := f.searchIDs(acme, query)
		equal(f, fmt.Sprintf("%+v", query), eventIDs, want)
	}
	for _, id := range []string{"unknown", "\x00"} {
		_, err := f.store.FindEvent(f.ctx, acme, id)
		f.fails(err, inbox.ErrEventNotFound)
	}

	for _, id := range numbered("large", 3) {
		f.publish(with(Event(id, "bob"), func(e *inbox.Event) { e.Body = strings.Repeat("x", 600<<10) }))
	}
	equal(f, "a page of large events", len(f.search(acme, inbox.EventQuery{}).Events), 2)
}

func searchSeeks(f *fixture) {
	f.publish(ofType(scheduled(Event("old", "alice"), time.Hour), "rare"))
	// These have only the columns that the release writes, and three share each instant.
	f.execute(`WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 4499)
		INSERT INTO belfry_events (name, created_at, due_at, occurred_at, expires_at, schema_version, sweep_at, recipients, size, status, first_status, type)
		SELECT 'shop:4:acme:e' || CAST(i AS text), p.created_at + 1 + i / 3, 0, 0, 0, 1, 0, 1, 4, 'stored', 'stored', 'test'
		FROM belfry_events p, n ORDER BY i`)
	timeOf := func(eventID string) time.Time { return f.findEvent(eventID).StoredAt }
	for name, want := range map[string]struct {
		query inbox.EventQuery
		ids   []string
		pages int
	}{
		"schedules": {inbox.EventQuery{Status: inbox.StatusScheduled}, []string{"old"}, 1},
		"type":      {inbox.EventQuery{Type: "rare"}, []string{"old"}, 3},
		"until":     {inbox.EventQuery{Until: timeOf("e3"), Type: "test"}, []string{"e2", "e1", "e0"}, 1},
		"since":     {inbox.EventQuery{Since: timeOf("e4499")}, []string{"e4499", "e4498", "e4497"}, 1},
		"between":   {inbox.EventQuery{Since: timeOf("e3"), Until: timeOf("e9"), Limit: 2}, []string{"e8", "e7", "e6", "e5", "e4", "e3"}, 3},
	} {
		eventIDs, pages := f.searchIDs(acme, want.query)
		equal(f, name, eventIDs, want.ids)
		equal(f, "pages of "+name, pages, want.pages)
	}
}

func directories(f *fixture) {
	names := []string{"a", "acm", "acme", "acme:1", "acme:2", `back\slash\\x`, "zoë", "zoë🔔", strings.Repeat("long", 30)}
	in := func(app, tenant string, event *inbox.Event) *inbox.Event {
		return with(event, func(e *inbox.Event) { e.Tenant = identity.Tenant{App: app, Name: tenant} })
	}
	users := []string{"al", "al%", "alice", "alé", "al\U0010FFFFx", "am", "bob"}
	for _, name := range names[1:] {
		f.publish(in("shop", name, Event("of "+name, users...)), in("shop2", name, Event("foreign", "mallory")))
	}
	f.publish(in("shop", "a", scheduled(Event("of a", "alice"), time.Hour)), in("sho", "b", Event("foreign", "mallory")))
	f.must(f.store.ChangeMembers(f.ctx, inbox.Topic{Tenant: identity.Tenant{App: "shop", Name: "quiet"}, Name: "news"}, users, nil))
	for _, name := range names {
		eventIDs, _ := f.searchIDs(identity.Tenant{App: "shop", Name: name}, inbox.EventQuery{})
		equal(f, "events", eventIDs, []string{"of " + name})
	}
	tenants := func(limit int) (all []string) {
		for after, more := "", true; more; more = after != "" {
			page, next, err := f.store.Tenants(f.ctx, "shop", after, limit)
			f.must(err)
			equal(f, "a page is sorted and within its limit", slices.IsSorted(page) && len(page) <= limit, true)
			all, after = append(all, page...), next
		}
		return slices.Sorted(slices.Values(all))
	}
	usersOf := func(prefix string, limit int) (all []string) {
		for after := ""; ; after = all[len(all)-1] {
			page, more, err := f.store.Users(f.ctx, acme, prefix, after, limit)
			f.must(err)
			if all = append(all, page...); !more {
				return all
			}
		}
	}
	names = slices.Sorted(slices.Values(append(names, "quiet")))
	for _, limit := range []int{1, 2, 100} {
		equal(f, "tenants", tenants(limit), names)
		for prefix, want := range map[string][]string{"": users, "al": users[:5], "al%": {"al%"}, "b": {"bob"}, "c": nil, "\x00": nil} {
			equal(f, "users from "+prefix, usersOf(prefix, limit), want)
		}
	}

	f.execute("INSERT INTO belfry_erasures (tenant) VALUES ('" + acme.Key() + "')")
	equal(f, "tenants", tenants(1), slices.DeleteFunc(names, func(name string) bool { return name == acme.Name }))
	equal(f, "users", usersOf("", 100), nil)
	equal(f, "events", f.search(acme, inbox.EventQuery{}), inbox.EventPage{})
	equal(f, "history", f.history(alice, inbox.HistoryQuery{}), inbox.History{})
	equal(f, "export", f.export(alice), nil)
	_, err := f.store.FindEvent(f.ctx, acme, "of acme")
	f.fails(err, inbox.ErrEventNotFound)
}
