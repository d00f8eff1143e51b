package inboxtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

var escalationTests = []test{
	{"only items that are still owed escalate, once", escalationsOwed},
	{"a failing webhook is retried, becomes a dead letter and is replayed", escalationRetries},
	{"a hanging destination delays no other app", escalationIsolation},
	{"one app's backlog of escalations delays no other app", escalationBacklog},
}

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func escalated(event *inbox.Event, after time.Duration, unless inbox.Receipt) *inbox.Event {
	event.Escalation, event.Traceparent = &inbox.Escalation{After: after, Unless: unless}, traceparent
	return event
}

// sender records attempts, and answers them with a function.
type sender struct {
	answer func(context.Context, *inbox.Webhook) inbox.WebhookResult

	mu       sync.Mutex
	attempts []*inbox.Webhook
}

func (s *sender) Send(ctx context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
	s.mu.Lock()
	s.attempts = append(s.attempts, webhook)
	s.mu.Unlock()
	if s.answer == nil {
		return inbox.WebhookResult{}
	}
	return s.answer(ctx, webhook)
}

func (s *sender) Body(webhook *inbox.Webhook) []byte {
	return []byte(webhook.Inbox.User + " " + webhook.Item.Title)
}

func (s *sender) seen() []*inbox.Webhook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.attempts)
}

func escalationsOwed(f *fixture) {
	users := []string{"idle", "acked", "seen", "read", "archived", "deleted", "erased"}
	for _, unless := range []inbox.Receipt{inbox.ReceiptDelivered, inbox.ReceiptSeen, inbox.ReceiptRead} {
		f.publish(escalated(Event(string(unless), users...), tick, unless))
	}
	f.must(f.store.Ack(f.ctx, []inbox.Ack{{Inbox: acme.Inbox("acked"), Position: f.head(acme.Inbox("acked")).Position}}))
	for user, action := range map[string]inbox.Action{
		"seen": inbox.ActionSeen, "read": inbox.ActionRead, "archived": inbox.ActionArchive, "deleted": inbox.ActionDelete,
	} {
		f.act(acme.Inbox(user), action, upTo(3))
	}
	f.eraseUser(acme.Inbox("erased"))
	soon := func(event *inbox.Event) *inbox.Event { return escalated(event, tick, inbox.ReceiptRead) }
	expiring := soon(Event("expired", "alice"))
	f.publishExpiring(expiring)
	f.publish(soon(Event("retracted", "alice")), soon(keyed("replaced", "k", "alice")), keyed("replacing", "k", "alice"))
	f.must(f.store.Retract(f.ctx, acme, "retracted"))
	f.must(f.store.ChangeMembers(f.ctx, news, []string{"bob"}, nil))
	f.publish(soon(toTopic(Event("topic"))))
	f.eventually("the expiry", func() bool { return time.Now().After(expiring.ExpiresAt) })

	f.reopen()
	destination := &sender{}
	f.startTwo(inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.awaitJobs()
	var posts []string
	distinct := map[string]bool{}
	for _, webhook := range destination.seen() {
		// A stalled machine may repeat a post, but never under another id.
		if !distinct[webhook.ID] {
			posts = append(posts, webhook.Inbox.User+"/"+webhook.Item.EventID)
		}
		distinct[webhook.ID] = true
		equal(f, "due", webhook.DueAt, webhook.Item.CreatedAt.Add(tick))
		equal(f, "traceparent", webhook.Traceparent, traceparent)
	}
	slices.Sort(posts)
	equal(f, "posts", posts, []string{"acked/read", "acked/seen", "bob/topic", "idle/delivered", "idle/read", "idle/seen", "seen/read"})
}

func escalationRetries(f *fixture) {
	var calls atomic.Int64
	var healthy atomic.Bool
	destination := &sender{answer: func(context.Context, *inbox.Webhook) inbox.WebhookResult {
		if healthy.Load() {
			return inbox.WebhookResult{}
		}
		return inbox.WebhookResult{Err: errors.New("status 500"), Postponed: calls.Add(1) == 1}
	}}
	settings := inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}, FirstRetry: tick}
	f.start(f.store, settings)
	f.publish(escalated(Event("a", "alice"), 0, inbox.ReceiptRead))
	f.eventually("retries", func() bool { return calls.Load() >= 3 })
	f.must(f.store.Stop(f.ctx))
	settings.RetryFor = time.Nanosecond
	f.start(f.store, settings)
	f.awaitJobs()

	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop", Tenant: "acme"})
	got := letters[0]
	equal(f, "letters", letters, []inbox.DeadLetter{{
		ID: got.ID, FailedAt: got.FailedAt, App: "shop", Tenant: "acme", Source: inbox.SourceWebhook, EventID: "a",
		Payload: []byte("alice title of a"), Reason: "webhook_failed", Message: "status 500", TraceID: traceparent[3:35], Attempts: got.Attempts,
	}})
	if got.Attempts < 2 || got.Attempts >= int(calls.Load()) {
		f.Fatalf("%d attempts were counted of %d calls, one of them postponed", got.Attempts, calls.Load())
	}

	healthy.Store(true)
	f.must(f.store.MarkReplayed(f.ctx, "shop", got.ID, nil))
	f.must(f.store.MarkReplayed(f.ctx, "shop", got.ID, nil))
	f.awaitJobs()
	attempts := destination.seen()
	equal(f, "posts of the replay", len(attempts)-int(calls.Load()), 1)
	equal(f, "the replayed webhook", attempts[len(attempts)-1], attempts[0])
	f.must(f.store.Retract(f.ctx, acme, "a"))
	equal(f, "content after a retraction", f.tablesWith("title of a"), nil)
}

func escalationIsolation(f *fixture) {
	destination := &sender{answer: func(ctx context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
		if webhook.Inbox.App == "shop" {
			<-ctx.Done()
		}
		return inbox.WebhookResult{Err: ctx.Err()}
	}}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop", "_blog--"}})
	f.publish(escalated(Event("a", numbered("u", inbox.WebhookWorkers+5)...), 0, inbox.ReceiptRead))
	f.eventually("the workers to hang", func() bool { return len(destination.seen()) == inbox.WebhookWorkers })
	f.publish(with(escalated(Event("b", "bob"), 0, inbox.ReceiptRead), func(e *inbox.Event) { e.Tenant.App = "_blog--" }))
	f.eventually("the other app's post", func() bool { return len(destination.seen()) > inbox.WebhookWorkers })
	equal(f, "the app posted to", destination.seen()[inbox.WebhookWorkers].Inbox.App, "_blog--")
}

func escalationBacklog(f *fixture) {
	// The flood is more than one round releases, and its queue sorts first.
	// It comes in parts, since SQLite under the race detector needs a minute for it.
	flood := numbered("u", 5001)
	for users := range slices.Chunk(flood, 500) {
		f.publish(with(escalated(Event(users[0], users...), 0, inbox.ReceiptRead), func(e *inbox.Event) { e.Tenant.App = "shop" }))
	}
	single := escalated(Event("single", "bob"), 0, inbox.ReceiptRead)
	single.Tenant.App = "blog"
	f.publish(single)
	const last = "(SELECT max(id) FROM river_job)"
	equal(f, "jobs in earlier queues", f.rows("river_job WHERE queue < (SELECT queue FROM river_job WHERE id = "+last+")"), len(flood))

	f.must(f.store.Start(f.ctx, inbox.Background{Webhooks: &sender{}, WebhookApps: []string{"blog", "shop"}}))
	f.eventually("the first round", func() bool { return f.rows("river_job WHERE state <> 'scheduled'") > 0 })
	equal(f, "jobs of the other app that it left", f.rows("river_job WHERE state = 'scheduled' AND id = "+last), 0)
}
