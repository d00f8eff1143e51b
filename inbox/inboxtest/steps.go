package inboxtest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var stepTests = []test{
	{"each step sends the items that still await its receipt, for every audience", stepsOwed},
	{"nothing is sent for an item that ended in time, nor tried again after that", stepsEnded},
	{"a group's steps run from its first item, for each receipt", stepsOfGroups},
	{"a push is repeated only to the subscriptions that lack it, and ended ones go", stepsPushRetries},
	{"the policy skips and holds, and a change of preferences ends the wait", stepsPolicy},
	{"a hanging channel delays no other, and an item keeps a bounded history", stepsIsolation},
}

func stepsOwed(f *fixture) {
	steps := []inbox.Step{
		{After: tick, Unless: inbox.ReceiptRead, Via: inbox.ViaEmail}, pushAfter(0, inbox.ReceiptDelivered),
		{Unless: inbox.ReceiptSeen, Via: inbox.ViaWebhook}, pushAfter(0, inbox.ReceiptRead),
	}
	f.publish(stepped(Event("a", "idle", "acked", "seen", "read"), steps...))
	equal(f, "timers", f.rows("belfry_tasks"), len(steps))
	f.must(f.store.Ack(f.ctx, []inbox.Ack{{Inbox: acme.Inbox("acked"), Position: f.head(acme.Inbox("acked")).Position}}))
	f.act(acme.Inbox("seen"), inbox.ActionSeen, upTo(1))
	f.act(acme.Inbox("read"), inbox.ActionRead, upTo(1))
	f.must(f.store.SetProfile(f.ctx, acme.Inbox("idle"), inbox.Profile{Email: "idle@example.com"}))

	push, mail, hooks := &channel{}, &channel{}, &sender{}
	settings := routed(push.route(inbox.ViaPush), mail.route(inbox.ViaEmail))
	settings.Webhooks, settings.WebhookApps = hooks, []string{"shop"}
	f.startTwo(settings)
	f.awaitJobs()
	equal(f, "pushes", push.sent(), []string{"acked: a", "idle: a", "idle: a", "seen: a"})
	equal(f, "mail", mail.sent(), []string{"acked: a", "idle: a", "seen: a"})
	equal(f, "the idle user's history", slices.Compact(slices.Sorted(slices.Values(f.outcomes("idle", 1)))), []string{"email sent", "push sent", "webhook sent"})
	equal(f, "the history of one who saw it", slices.Contains(f.outcomes("seen", 1), "webhook sent"), false)
	equal(f, "the history of one who read it", f.outcomes("read", 1), nil)
	for _, message := range mail.seen() {
		equal(f, "the message", []any{message.DueAt, message.Total, message.Traceparent}, []any{message.Items[0].CreatedAt.Add(tick), 1, traceparent})
		equal(f, "has an address", message.Contact.Profile.Email != "", message.Inbox.User == "idle")
	}

	f.must(f.store.ChangeMembers(f.ctx, news, []string{"read"}, nil))
	late := &channel{}
	f.reopen()
	everyone := with(Event("everyone"), func(e *inbox.Event) { e.Everyone, e.Except = true, []string{"acked", "idle"} })
	scheduled := with(Event("scheduled", "seen"), func(e *inbox.Event) { e.DeliverAt = time.Now().Add(time.Hour) })
	for _, event := range []*inbox.Event{toTopic(Event("topic")), everyone, scheduled} {
		f.publish(stepped(event, inbox.Step{Via: inbox.ViaPush}, inbox.Step{Via: inbox.ViaPush, After: time.Hour}))
	}
	f.makeDue()
	f.start(f.store, routed(late.route(inbox.ViaPush)))
	f.awaitIdle()
	both := slices.Concat(late.sent(), push.sent())
	for _, want := range []string{"read: everyone", "read: topic", "seen: everyone", "seen: scheduled"} {
		equal(f, want+" was sent", slices.Contains(both, want), true)
	}
	equal(f, "pushes in all", len(both), 8)
}

// endItems gives each of a list of users an item with the steps, and returns a function
// that ends the items of all but "idle", each in its own way.
func (f *fixture) endItems(steps ...inbox.Step) (end func()) {
	for _, user := range []string{"idle", "read", "archived", "deleted", "snoozed", "erased", "retracted", "expired", "replaced"} {
		f.publish(stepped(keyed(user, "k", user), steps...))
	}
	_, err := f.store.PatchPreferences(f.ctx, acme.Inbox("muted"), []byte(`{"categories":{"*":{"inbox":false}}}`), nil)
	f.must(err)
	f.publish(stepped(Event("muted", "muted"), steps...))
	return func() {
		for user, action := range map[string]inbox.Action{"read": inbox.ActionRead, "archived": inbox.ActionArchive, "deleted": inbox.ActionDelete} {
			f.act(acme.Inbox(user), action, upTo(1))
		}
		// It returns at once, as an item that does not escalate.
		_, err := f.store.Snooze(f.ctx, acme.Inbox("snoozed"), []int64{1}, time.Now().Add(-time.Hour))
		f.must(err)
		f.eraseUser(acme.Inbox("erased"))
		f.must(f.store.Retract(f.ctx, acme, "retracted"))
		f.exec("UPDATE belfry_events SET expires_at = 1 WHERE name LIKE '%:expired'")
		f.publish(keyed("replacing", "k", "replaced"))
	}
}

func stepsEnded(f *fixture) {
	end := f.endItems(pushAfter(0, inbox.ReceiptRead), mailAfter(0), pushAfter(time.Hour, inbox.ReceiptRead), mailAfter(time.Hour))
	failing := &channel{answer: func(context.Context, *inbox.Message) inbox.Result {
		return inbox.Result{Err: errors.New("away"), RetryAfter: time.Hour}
	}}
	f.start(f.store, routed(failing.route(inbox.ViaPush), failing.route(inbox.ViaEmail)))
	f.awaitIdle()
	f.must(f.store.Stop(f.ctx))
	equal(f, "first attempts", len(failing.messages()), 2*9)

	end()
	f.pass(2 * time.Hour)
	push, mail := &channel{}, &channel{}
	f.startTwo(routed(push.route(inbox.ViaPush), mail.route(inbox.ViaEmail)))
	f.awaitJobs()
	equal(f, "pushes", push.sent(), []string{"idle: idle", "idle: idle"})
	equal(f, "mail", mail.sent(), []string{"idle: idle", "idle: idle"})
}

func stepsOfGroups(f *fixture) {
	comment := func(id string) {
		f.publish(stepped(with(keyed(id, "thread", "alice"), func(e *inbox.Event) { e.GroupTitle = "{count} comments" }),
			pushAfter(0, inbox.ReceiptDelivered), mailAfter(time.Hour)))
	}
	push, mail := &channel{}, &channel{}
	f.start(f.store, routed(push.route(inbox.ViaPush), mail.route(inbox.ViaEmail)))
	for _, id := range []string{"a", "b"} {
		comment(id)
		f.awaitIdle()
	}
	equal(f, "pushes while none is delivered", push.sent(), []string{"alice: a"})
	f.must(f.store.Ack(f.ctx, []inbox.Ack{{Inbox: alice, Position: f.head(alice).Position}}))
	comment("c")
	f.awaitIdle()
	equal(f, "pushes after a delivery", push.sent(), []string{"alice: a", "alice: c"})
	equal(f, "timers for mail", f.rows("belfry_tasks"), 1)

	f.hurry("timer")
	f.eventually("the call for a digest", func() bool { return f.rows("belfry_tasks WHERE queue = 'digest'") == 1 })
	f.hurry("digest")
	f.awaitJobs()
	equal(f, "mail", mail.sent(), []string{"alice: c"})
	equal(f, "its title", mail.seen()[0].Items[0].Title, "3 comments")

	comment("d")
	f.publish(stepped(Event("other", "alice"), mailAfter(0)))
	f.awaitJobs()
	equal(f, "mail while the group stays unread", mail.sent(), []string{"alice: c", "alice: other"})
}

func stepsPushRetries(f *fixture) {
	for _, endpoint := range []string{"quick", "slow", "ended"} {
		f.must(f.store.Subscribe(f.ctx, alice, inbox.Subscription{Endpoint: endpoint}))
	}
	push := &channel{answer: func(_ context.Context, message *inbox.Message) inbox.Result {
		if len(message.Contact.Subscriptions) == 1 {
			return inbox.Result{Took: []string{"slow"}}
		}
		return inbox.Result{Err: errors.New("status 503"), Took: []string{"quick"}, Gone: []string{"ended"}}
	}}
	f.start(f.store, routed(push.route(inbox.ViaPush)))
	f.publish(stepped(Event("a", "alice"), pushAfter(0, inbox.ReceiptRead)))
	f.awaitJobs()
	attempts := push.seen()
	equal(f, "attempts and messages", []int{len(attempts), len(push.messages())}, []int{2, 1})
	equal(f, "the second attempt's endpoint", attempts[1].Contact.Subscriptions[0].Endpoint, "slow")
	equal(f, "history", f.outcomes("alice", 1), []string{"push failed", "push sent"})
	contact, err := f.store.Contact(f.ctx, alice)
	f.must(err)
	equal(f, "subscriptions left", len(contact.Subscriptions), 2)
}

func stepsPolicy(f *fixture) {
	patch := func(text string) {
		_, err := f.store.PatchPreferences(f.ctx, alice, []byte(text), nil)
		f.must(err)
	}
	patch(`{"time_zone":"quiet"}`)
	push, mail := &channel{}, &channel{}
	settings := routed(push.route(inbox.ViaPush), mail.route(inbox.ViaEmail))
	settings.Policy = func(c inbox.Candidate) (verdict inbox.Verdict) {
		if c.Category == "off" {
			verdict.Skipped = inbox.SkippedPreference
		} else if c.Category != "urgent" && c.Preferences.TimeZone == "quiet" {
			verdict.HeldUntil = c.Now.Add(time.Hour)
		}
		return verdict
	}
	for _, name := range []string{"off", "usual", "urgent", "read"} {
		f.publish(stepped(with(Event(name, "alice"), func(e *inbox.Event) { e.Category = name }), pushAfter(0, inbox.ReceiptRead), mailAfter(0)))
	}
	f.startTwo(settings)
	f.awaitIdle()
	equal(f, "what is sent in quiet hours", slices.Concat(push.sent(), mail.sent()), []string{"alice: urgent", "alice: urgent"})
	backlogs, err := f.store.Backlogs(f.ctx, "shop")
	f.must(err)
	equal(f, "backlogs", backlogs, []inbox.Backlog{{Via: inbox.ViaWebhook}, {Via: inbox.ViaPush, Waiting: 2}, {Via: inbox.ViaEmail}})

	f.act(alice, inbox.ActionRead, inbox.Selection{Seqs: []int64{5}})
	patch(`{"time_zone":"awake"}`)
	f.awaitJobs()
	for _, each := range []*channel{push, mail} {
		equal(f, "what is sent in all", each.sent(), []string{"alice: urgent", "alice: usual"})
		last := each.messages()[1]
		equal(f, "what a channel is told", []any{last.TimeZone, last.Categories}, []any{"awake", []string{"usual"}})
	}
	history := func(seq int) []string { return slices.Sorted(slices.Values(f.outcomes("alice", seq))) }
	equal(f, "history of the skipped", history(2), []string{"email skipped_preference", "push skipped_preference"})
	equal(f, "history of the held", history(3), []string{"email held", "email sent", "push held", "push sent"})
}

func stepsIsolation(f *fixture) {
	mail := &channel{answer: func(ctx context.Context, _ *inbox.Message) inbox.Result {
		<-ctx.Done()
		return inbox.Result{Err: ctx.Err()}
	}}
	var failures atomic.Int64
	push := &channel{answer: func(_ context.Context, message *inbox.Message) (result inbox.Result) {
		if message.Inbox == bob && message.Items[0].EventID == "b" && failures.Add(1) <= 25 {
			result.Err = errors.New("status 503")
		}
		return result
	}}
	mailRoute := mail.route(inbox.ViaEmail)
	mailRoute.Workers = 2
	settings := routed(mailRoute, push.route(inbox.ViaPush))
	settings.FirstRetry = time.Nanosecond
	f.start(f.store, settings)
	f.publish(stepped(Event("a", numbered("u", 5)...), mailAfter(0)))
	f.eventually("the workers to hang", func() bool { return len(mail.seen()) == 2 })
	f.publish(stepped(Event("b", "bob"), pushAfter(0, inbox.ReceiptRead)))
	f.eventually("the push", func() bool { return slices.Contains(f.outcomes("bob", 1), "push sent") })
	equal(f, "attempts at mail, and those kept of the push", []int{len(mail.seen()), len(f.outcomes("bob", 1))}, []int{2, 20})
}
