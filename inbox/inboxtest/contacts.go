package inboxtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var contactTests = []test{
	{"a profile is set, replaced and removed", testProfile},
	{"an inbox keeps its newest subscriptions", testNewestSubscriptions},
	{"an endpoint belongs to one user of an app", testEndpointOwner},
	{"contacts outlast retention and go with erasure", testContactsRemoval},
}

// Subscription returns a subscription whose keys only look right.
func Subscription(endpoint string) inbox.Subscription {
	return inbox.Subscription{Endpoint: endpoint, PublicKey: [65]byte{4, 64: 1}, Auth: [16]byte{2, 15: 3}}
}

func (f *fixture) contact(id identity.Inbox) inbox.Contact {
	f.Helper()
	contact, err := f.store.Contact(f.ctx, id)
	f.must(err)
	return contact
}

func (f *fixture) subscribeTo(id identity.Inbox, endpoints ...string) {
	f.Helper()
	for _, endpoint := range endpoints {
		f.must(f.store.Subscribe(f.ctx, id, Subscription(endpoint)))
	}
}

func (f *fixture) endpoints(id identity.Inbox) (endpoints []string) {
	f.Helper()
	for _, subscription := range f.contact(id).Subscriptions {
		endpoints = append(endpoints, subscription.Endpoint)
	}
	return endpoints
}

func testProfile(f *fixture) {
	f.must(f.store.SetProfile(f.ctx, alice, inbox.Profile{}))
	f.must(f.store.Unsubscribe(f.ctx, alice, "unknown"))
	equal(f, "an unknown user's contact", f.contact(alice), inbox.Contact{})
	equal(f, "inboxes", f.rows("belfry_heads"), 0)
	for _, profile := range []inbox.Profile{{Email: "a@example.com", Name: "Å\x00'"}, {Email: "b@example.com"}, {Name: "A"}, {}} {
		f.must(f.store.SetProfile(f.ctx, alice, profile))
		equal(f, "contact", f.contact(alice), inbox.Contact{Profile: profile})
	}
	equal(f, "profiles", f.rows("belfry_profiles"), 0)
}

func testNewestSubscriptions(f *fixture) {
	endpoints := numbered("endpoint", inbox.MaxSubscriptions+2)
	f.subscribeTo(alice, endpoints[:inbox.MaxSubscriptions]...)
	renewed := Subscription(endpoints[0])
	renewed.PublicKey[1], renewed.Auth[1] = 7, 8
	f.must(f.store.Subscribe(f.ctx, alice, renewed))
	stored := f.contact(alice).Subscriptions
	equal(f, "subscriptions after a renewal", len(stored), inbox.MaxSubscriptions)
	equal(f, "it has a time", time.Since(stored[0].SubscribedAt).Abs() < Patience, true)
	renewed.SubscribedAt = stored[0].SubscribedAt
	equal(f, "the renewed one", stored[0], renewed)

	f.subscribeTo(alice, endpoints[inbox.MaxSubscriptions:]...)
	want := slices.Concat(endpoints[3:inbox.MaxSubscriptions], endpoints[:1], endpoints[inbox.MaxSubscriptions:])
	slices.Reverse(want)
	equal(f, "endpoints", f.endpoints(alice), want)

	f.must(f.store.Unsubscribe(f.ctx, bob, want[1]))
	f.must(f.store.Unsubscribe(f.ctx, alice, want[0]))
	equal(f, "endpoints after unsubscribing", f.endpoints(alice), want[1:])
}

// endingEndpoint is a channel that finds an endpoint gone.
type endingEndpoint string

func (e endingEndpoint) Deliver(context.Context, *inbox.Message) inbox.Result {
	return inbox.Result{Gone: []string{string(e)}}
}

func testEndpointOwner(f *fixture) {
	elsewhere, otherApp := alice, alice
	elsewhere.Tenant, otherApp.App = "globex", "blog"
	owners := func(endpoint string) []identity.Inbox {
		return slices.DeleteFunc([]identity.Inbox{alice, elsewhere, otherApp, bob}, func(id identity.Inbox) bool {
			return !slices.Contains(f.endpoints(id), endpoint)
		})
	}
	for _, id := range []identity.Inbox{alice, elsewhere, otherApp} {
		f.subscribeTo(id, "shared", "ended", "left")
	}
	equal(f, "owners", owners("shared"), []identity.Inbox{alice, elsewhere, otherApp})
	f.subscribeTo(bob, "shared")
	equal(f, "owners after a takeover", owners("shared"), []identity.Inbox{otherApp, bob})
	f.start(f.store, inbox.Background{Routes: []inbox.Route{{App: alice.App, Via: inbox.ViaPush, Channel: endingEndpoint("ended")}}})
	f.publish(with(Event("pushed", "alice"), func(e *inbox.Event) { e.Steps = []inbox.Step{{Via: inbox.ViaPush, Unless: inbox.ReceiptRead}} }))
	f.awaitJobs()
	equal(f, "owners of an ended endpoint", owners("ended"), []identity.Inbox{otherApp})
	f.must(f.store.Unsubscribe(f.ctx, alice, "left"))
	equal(f, "owners after one unsubscribed", owners("left"), []identity.Inbox{elsewhere, otherApp})

	second := f.replica()
	for _, endpoint := range numbered("contested", 10) {
		var (
			both     sync.WaitGroup
			failures [2]error
		)
		both.Go(func() { failures[0] = f.store.Subscribe(f.ctx, alice, Subscription(endpoint)) })
		both.Go(func() { failures[1] = second.Subscribe(f.ctx, bob, Subscription(endpoint)) })
		both.Wait()
		f.must(errors.Join(failures[:]...))
		equal(f, "owners after a race", len(owners(endpoint)), 1)
	}
}

func testContactsRemoval(f *fixture) {
	carol := identity.Tenant{App: acme.App, Name: "globex"}.Inbox("carol")
	for _, id := range []identity.Inbox{alice, bob, carol} {
		f.must(f.store.SetProfile(f.ctx, id, inbox.Profile{Email: "contact-of-" + id.User}))
		f.subscribeTo(id, "contact-of-"+id.User)
	}
	f.publish(Event("old", "alice"))
	f.start(f.store, inbox.Background{MaxAge: time.Millisecond, MaxItems: 1})
	f.eventually("retention", func() bool { return f.rows("belfry_entries")+f.rows("belfry_events") == 0 })
	both := []string{"belfry_profiles", "belfry_subscriptions"}
	equal(f, "tables after retention", f.tablesWith("contact-of-alice"), both)

	_, err := f.store.EraseUser(f.ctx, bob)
	f.must(err)
	equal(f, "tables with the erased user", f.tablesWith("contact-of-bob"), nil)
	equal(f, "tables with another user", f.tablesWith("contact-of-alice"), both)
	f.eventually("the tenant's erasure", func() bool {
		done, err := f.store.EraseTenant(f.ctx, acme)
		f.must(err)
		return done
	})
	equal(f, "tables with the erased tenant", f.tablesWith("contact-of-alice"), nil)
	equal(f, "tables with another tenant", f.tablesWith("contact-of-carol"), both)

	// This is all that an older replica does to the head.
	_, err = f.db.SQL.Exec("DELETE FROM belfry_heads")
	f.must(err)
	equal(f, "tables after an older replica's erasure", f.tablesWith("contact-of-"), nil)
}
