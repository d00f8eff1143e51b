package inboxtest

import (
	"context"
	"errors"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var displayTests = []test{
	{"display fields are kept, edited member by member, and wiped", displayFields},
	{"an erased user is no longer the actor of other users' items", erasedActor},
	{"an actor's removal is finished though its caller leaves", abandonedActor},
	{"erasing an actor removes the dead letters that show them", actorInLetters},
	{"an actor's dead letters go in chunks, with any written during the erasure", actorInLateLetters},
}

const (
	anaActs  = `"actor":{"id":"ana","name":"Ana <Secret> \u0000"}`
	yesAndNo = `"actions":[{"id":"yes","label":"Accept"},{"id":"no","label":"Decline"}]`
)

func invitation(id string, users ...string) *inbox.Event {
	return with(Event(id, users...), func(e *inbox.Event) { e.Display = []byte("{" + anaActs + "," + yesAndNo + "}") })
}

// newest returns an inbox's newest item, archived or not.
func (f *fixture) newest(user string) *inbox.Item {
	f.Helper()
	return f.list(acme.Inbox(user), inbox.Query{Status: inbox.ListAll}).Items[0]
}

func displayFields(f *fixture) {
	event := invitation("a", "alice")
	f.publish(event)
	equal(f, "the announced item", f.takeCommits()[0].Changes[0].Entries[0].Item, f.newest("alice"))
	equal(f, "display", f.newest("alice").Display, event.Display)

	for _, step := range []struct {
		patch, want string
		entries     int
	}{
		{"{" + anaActs + `,"unset":null}`, string(event.Display), 0},
		{`{"actor":{"name":"Bo"}}`, "{" + yesAndNo + `,"actor":{"name":"Bo"}}`, 1},
		{`{"actions":null}`, `{"actor":{"name":"Bo"}}`, 1},
		{`{"actor":null}`, "", 1},
		{"{" + anaActs + "}", "{" + anaActs + "}", 1},
	} {
		before := f.head(alice).Position
		f.must(f.store.Edit(f.ctx, acme, "a", inbox.Patch{Display: new([]byte(step.patch))}))
		equal(f, "display after "+step.patch, string(f.newest("alice").Display), step.want)
		equal(f, "entries", len(f.replay(after(alice, before)).Entries), step.entries)
	}
	larger := inbox.Patch{Display: new([]byte("{" + yesAndNo + "}")), MaxBytes: f.newest("alice").Size() + 10}
	f.fails(f.store.Edit(f.ctx, acme, "a", larger), inbox.ErrTooLarge)

	f.publish(with(invitation("deleted", "bob"), func(e *inbox.Event) { e.Key, e.GroupTitle = "k", "Secret" }))
	f.act(bob, inbox.ActionDelete, ids(1))
	f.must(f.store.Retract(f.ctx, acme, "a"))
	f.start(f.store, inbox.Background{})
	f.eventually("the wiping", func() bool { return f.rows("belfry_debris") == 0 })
	equal(f, "content", f.tablesWith("Secret"), nil)
	equal(f, "events with an actor", f.rows("belfry_events WHERE actor IS NOT NULL"), 0)
}

func erasedActor(f *fixture) {
	f.publish(invitation("a", "bob"), scheduled(invitation("later", "bob"), time.Hour))
	f.publish(with(invitation("theirs", "bob"), func(e *inbox.Event) { e.Tenant = other }))
	before := f.head(bob).Position
	f.eraseUser(acme.Inbox("ana"))
	equal(f, "display", string(f.newest("bob").Display), "{"+yesAndNo+"}")
	equal(f, "events with her name, of which one is another tenant's", f.tablesWith("Secret"), []string{"belfry_events"})

	f.publish(invitation("since", "alice"))
	f.startTwo(inbox.Background{})
	f.eventually("the edit", func() bool { return f.head(bob).Position != before && f.rows("belfry_tasks") == 0 })
	equal(f, "the entry", f.replay(after(bob, before)).Entries[0].Item, f.newest("bob"))
	equal(f, "an event from after the erasure", f.newest("alice").Display, invitation("").Display)
}

func abandonedActor(f *fixture) {
	var events []*inbox.Event
	for _, id := range numbered("e", 130) {
		events = append(events, invitation(id, "bob"))
	}
	f.publish(events...)
	ctx, leave := context.WithCancel(f.ctx)
	f.onErase.Store((*func())(&leave))
	_, err := f.store.EraseUser(ctx, acme.Inbox("ana"))
	f.fails(err, context.Canceled)
	equal(f, "events left behind", len(f.tablesWith("Secret")), 130)
	f.startTwo(inbox.Background{})
	f.awaitJobs()
	equal(f, "her name", f.tablesWith("Secret"), nil)
}

func actorInLetters(f *fixture) {
	f.publish(escalated(invitation("a", "bob"), 0, inbox.ReceiptRead), escalated(Event("plain", "bob"), 0, inbox.ReceiptRead))
	destination := &sender{answer: func(context.Context, *inbox.Webhook) inbox.WebhookResult {
		return inbox.WebhookResult{Err: errors.New("status 410"), Permanent: true}
	}}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.awaitJobs()
	equal(f, "letters", f.rows("belfry_dead_letters"), 2)
	f.must(f.store.Edit(f.ctx, acme, "a", inbox.Patch{Display: new([]byte(`{"actor":null}`))}))
	f.eraseUser(acme.Inbox("ana"))
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop"})
	equal(f, "letters after the erasure", []any{len(letters), letters[0].EventID}, []any{1, "plain"})
}

func actorInLateLetters(f *fixture) {
	f.publish(invitation("a", "bob"))
	var letters []inbox.DeadLetter
	for _, key := range numbered("early", 530) {
		early := letter(key, "acme", "bob", "ana")
		early.Exact = true
		letters = append(letters, early)
	}
	f.must(f.store.AddDeadLetters(f.ctx, letters))
	ctx, leave := context.WithCancel(f.ctx)
	f.onErase.Store((*func())(&leave))
	_, err := f.store.EraseUser(ctx, acme.Inbox("ana"))
	f.fails(err, context.Canceled)
	equal(f, "letters left behind", f.rows("belfry_dead_letters"), 30)

	// The first is as a post leaves it that fails before the event has been edited.
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("late", "acme", "bob", "ana")}))
	_, err = f.db.SQL.Exec("UPDATE belfry_dead_letters SET event = (SELECT id FROM belfry_events) WHERE id = (SELECT max(id) FROM belfry_dead_letters)")
	f.must(err)
	f.must(f.store.AddDeadLetters(f.ctx, []inbox.DeadLetter{letter("since", "acme", "ana")}))
	f.startTwo(inbox.Background{})
	f.awaitJobs()
	equal(f, "letters, and those of the event", []int{f.rows("belfry_dead_letters"), f.rows("belfry_dead_letters WHERE event > 0")}, []int{1, 0})
}
