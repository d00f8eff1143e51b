package inboxtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var digestTests = []test{
	{"a digest has every item that awaits one, due or not, and settles them", digestContents},
	{"a user gets one digest in an interval, which counts from when it was sent", digestInterval},
	{"a digest that is held for quiet hours keeps no urgent one waiting", digestHeld},
	{"a failed digest keeps its id, becomes a letter without content, and is replayed", digestRetries},
	{"every owed item is in one digest, whatever is published, read and restarted meanwhile", digestsUnderLoad},
	{"state webhooks tell of real changes, a thousand events at a time", stateWebhooks},
}

func digestContents(f *fixture) {
	hook := inbox.Step{After: time.Hour, Unless: inbox.ReceiptRead, Via: inbox.ViaWebhook, Digest: true}
	ids := numbered("e", 60)
	var events []*inbox.Event
	for _, id := range ids {
		events = append(events, stepped(Event(id, "alice"), mailAfter(time.Hour), hook))
	}
	events[3].Category = "oldest"
	f.publish(events...)
	f.publish(Event("plain", "alice"), stepped(Event("push", "alice"), pushAfter(time.Hour, inbox.ReceiptRead)))
	f.act(alice, inbox.ActionRead, upTo(3))
	f.publish(stepped(Event("due", "alice", "bob"), mailAfter(0)))

	mail, hooks := &channel{}, &channel{}
	settings := routed(mail.route(inbox.ViaEmail), hooks.route(inbox.ViaWebhook), (&channel{}).route(inbox.ViaPush))
	f.start(f.store, settings)
	f.awaitIdle()
	slices.Reverse(ids)
	want := []string{"alice: due " + strings.Join(ids[:inbox.DigestItems-1], " "), "bob: due"}
	equal(f, "mail", mail.sent(), want)
	digest := mail.seen()[slices.IndexFunc(mail.seen(), func(m *inbox.Message) bool { return m.Inbox == alice })]
	equal(f, "the digest", []any{digest.Digest, digest.Total, digest.Categories}, []any{true, 58, []string{"", "oldest"}})
	equal(f, "history of an item that is not shown", f.outcomes("alice", 4), []string{"email sent"})
	equal(f, "webhooks", hooks.sent(), nil)

	f.must(f.store.Stop(f.ctx))
	f.pass(time.Hour)
	f.startTwo(settings)
	f.awaitJobs()
	equal(f, "mail once all is due", mail.sent(), want)
	equal(f, "webhooks", []any{len(hooks.messages()), hooks.seen()[0].Total}, []any{1, 57})
}

func digestInterval(f *fixture) {
	var healthy atomic.Bool
	mail := &channel{answer: func(context.Context, *inbox.Message) (result inbox.Result) {
		if !healthy.Load() {
			result = inbox.Result{Err: errors.New("away"), RetryAfter: time.Hour}
		}
		return result
	}}
	route := mail.route(inbox.ViaEmail)
	route.DigestInterval = 15 * time.Minute
	after := func(d time.Duration, ids ...string) []string {
		f.pass(d)
		for _, id := range ids {
			f.publish(stepped(Event(id, "alice"), mailAfter(0), mailAfter(24*time.Hour)))
		}
		f.start(f.store, routed(route))
		f.awaitIdle()
		f.must(f.store.Stop(f.ctx))
		return mail.sent()
	}
	equal(f, "mail at first", after(0, "a"), []string{"alice: a"})
	equal(f, "mail while the first fails", after(30*time.Minute, "b"), []string{"alice: a"})
	healthy.Store(true)
	equal(f, "mail as the first is sent", after(time.Hour), []string{"alice: a"})
	equal(f, "mail within the interval", after(10*time.Minute, "c"), []string{"alice: a"})
	// The first item awaits its second step, which the digest settles too.
	equal(f, "mail after the interval", after(5*time.Minute), []string{"alice: a", "alice: c b a"})
	equal(f, "mail a day later", after(24*time.Hour), []string{"alice: a", "alice: c b", "alice: c b a"})
	after(time.Hour)
	equal(f, "tasks left", f.rows("belfry_tasks"), 0)
}

func digestHeld(f *fixture) {
	var quiet atomic.Bool
	mail := &channel{answer: func(context.Context, *inbox.Message) (result inbox.Result) {
		if !quiet.Swap(true) {
			result.Err = errors.New("451")
		}
		return result
	}}
	settings := routed(mail.route(inbox.ViaEmail))
	settings.Policy = func(c inbox.Candidate) (verdict inbox.Verdict) {
		if quiet.Load() && c.Category != "urgent" && c.Preferences.Version == 0 {
			verdict.HeldUntil = c.Now.Add(time.Hour)
		}
		return verdict
	}
	f.start(f.store, settings)
	for _, id := range []string{"evening", "night", "urgent"} {
		f.publish(stepped(with(Event(id, "alice"), func(e *inbox.Event) { e.Category = id }), mailAfter(0)))
		f.awaitIdle()
	}
	equal(f, "attempts in quiet hours", mail.sent(), []string{"alice: evening", "alice: urgent"})
	_, err := f.store.PatchPreferences(f.ctx, alice, []byte(`{"time_zone":"UTC"}`), nil)
	f.must(err)
	f.awaitJobs()
	equal(f, "mail after them", mail.sent(), []string{"alice: evening", "alice: night", "alice: urgent"})
	equal(f, "history", f.outcomes("alice", 1), []string{"email failed", "email held", "email sent"})
}

func digestRetries(f *fixture) {
	var calls atomic.Int64
	mail := &channel{answer: func(context.Context, *inbox.Message) inbox.Result {
		switch calls.Add(1) {
		case 1:
			_, err := f.store.Act(f.ctx, alice, inbox.ActionRead, upTo(1))
			return inbox.Result{Err: errors.Join(err, errors.New("451"))}
		case 2:
			return inbox.Result{Err: errors.New("550"), Permanent: true}
		}
		return inbox.Result{}
	}}
	f.publish(stepped(Event("a", "alice"), mailAfter(0)), stepped(Event("b", "alice"), mailAfter(0)), stepped(Event("c", "alice"), mailAfter(0)))
	f.start(f.store, routed(mail.route(inbox.ViaEmail)))
	f.awaitJobs()
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop"})
	got := letters[0]
	equal(f, "letters", letters, []inbox.DeadLetter{{
		ID: got.ID, FailedAt: got.FailedAt, App: "shop", Tenant: "acme", Source: "email", EventID: "c", Reason: "email_failed", Message: "550",
		Payload: []byte(`{"via":"email","app":"shop","tenant":"acme","user":"alice","event_ids":["c","b"],"total":2}`), TraceID: traceparent[3:35], Attempts: 2,
	}})
	equal(f, "is a message", got.IsMessage(), true)

	f.must(f.store.Retract(f.ctx, acme, "c"))
	f.must(f.store.MarkReplayed(f.ctx, "shop", got.ID, nil))
	f.awaitJobs()
	var attempts [][]string
	for _, message := range mail.seen() {
		attempts = append(attempts, eventIDs(message.Items))
	}
	equal(f, "attempts", attempts, [][]string{{"c", "b", "a"}, {"c", "b"}, {"b"}})
	equal(f, "ids", len(mail.messages()), 1)
	equal(f, "history", f.outcomes("alice", 2), []string{"email failed", "email dead_letter", "email sent"})
	f.eraseUser(alice)
	equal(f, "tables that name an erased user", f.tablesWith("alice"), nil)
}

func digestsUnderLoad(f *fixture) {
	const users, rounds = 6, 25
	var mu sync.Mutex
	failures := rand.New(rand.NewPCG(1, 2))
	var sent []*inbox.Message
	mail := &channel{answer: func(_ context.Context, message *inbox.Message) inbox.Result {
		mu.Lock()
		defer mu.Unlock()
		if failures.IntN(4) == 0 {
			return inbox.Result{Err: errors.New("451")}
		}
		sent = append(sent, message)
		return inbox.Result{}
	}}
	settings := routed(mail.route(inbox.ViaEmail))
	settings.FirstRetry = time.Millisecond
	f.startTwo(settings)
	random, owed := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	for round := range rounds {
		id := fmt.Sprint("e", round)
		f.publish(stepped(Event(id, numbered("u", users)...), mailAfter(time.Duration(random.IntN(3))*tick)))
		for _, user := range numbered("u", users) {
			if owed[user+id] = random.IntN(4) > 0; !owed[user+id] {
				f.act(acme.Inbox(user), inbox.ActionRead, inbox.Selection{Seqs: []int64{f.head(acme.Inbox(user)).Seq}})
			}
		}
		if round%10 == 9 {
			f.must(f.store.Stop(f.ctx))
			f.start(f.store, settings)
		}
	}
	f.awaitJobs()
	mu.Lock()
	defer mu.Unlock()
	within := map[string]string{}
	for _, message := range sent {
		for _, item := range message.Items {
			key := message.Inbox.User + item.EventID
			if other := within[key]; other != "" && other != message.ID {
				f.Fatalf("%s is in two digests", key)
			}
			within[key] = message.ID
		}
	}
	for key, is := range owed {
		if is && within[key] == "" {
			f.Fatalf("%s is in no digest", key)
		}
	}
}

func stateWebhooks(f *fixture) {
	const bulk = inbox.StateEventIDs + 2
	offer := func(e *inbox.Event) { e.Display = []byte(`{"actions":[{"id":"yes","label":"Yes"}]}`) }
	f.publish(with(Event("a", "alice"), offer), Event("b", "alice"), Event("c", "alice"), Event("d", "alice", "off"))
	f.fill("bob", "e", bulk)
	f.act(acme.Inbox("off"), inbox.ActionRead, upTo(1))
	equal(f, "tasks while they are off", f.rows("belfry_tasks"), 0)

	hooks := &channel{}
	route := hooks.route(inbox.ViaWebhook)
	route.StateEvents = []inbox.StateEvent{inbox.StateRead, inbox.StateClicked, inbox.StateChosen, inbox.StateArchived}
	f.start(f.store, routed(route))
	// What is enqueued outlasts the replica that saw the change.
	f.must(f.store.Stop(f.ctx))
	for range 2 {
		_, _, err := f.store.Choose(f.ctx, alice, 1, "yes")
		f.must(err)
		_, err = f.store.Click(f.ctx, alice, []int64{1, 2})
		f.must(err)
		f.act(alice, inbox.ActionSeen, upTo(4))
		f.act(alice, inbox.ActionArchive, inbox.Selection{Seqs: []int64{3}})
		f.act(alice, inbox.ActionRead, upTo(4))
		f.act(bob, inbox.ActionRead, upTo(bulk))
	}
	f.act(alice, inbox.ActionArchive, upTo(4))
	f.act(acme.Inbox("off"), inbox.ActionArchive, upTo(1))
	f.eraseUser(acme.Inbox("off"))
	f.startTwo(routed(route))
	f.awaitJobs()

	var posts, bobs []string
	for _, message := range hooks.messages() {
		state := message.State
		ids := fmt.Sprint(slices.Sorted(slices.Values(state.EventIDs)))
		if message.Inbox == bob {
			ids, bobs = fmt.Sprint(len(state.EventIDs)), append(bobs, state.EventIDs...)
		}
		posts = append(posts, strings.TrimSpace(fmt.Sprintln(message.Inbox.User, state.Version, state.Event, ids, state.Action)))
	}
	slices.Sort(posts)
	equal(f, "posts", posts, []string{
		"alice 10 archived [a b d]", "alice 5 chosen [a] yes", "alice 5 read [a]", "alice 6 clicked [a b]", "alice 6 read [b]",
		"alice 8 archived [c]", "alice 9 read [c d]", "bob 1003 read 1000", "bob 1003 read 2",
	})
	equal(f, "the events of the bulk", slices.Sorted(slices.Values(bobs)), numbered("e", bulk))
}
