package inboxtest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var escalationTests = []test{
	{"only items that are still owed escalate, once", escalationsOwed},
	{"a failing webhook is retried, becomes a dead letter and is replayed", escalationRetries},
	{"a hanging destination delays no other app", escalationIsolation},
	{"one app's backlog of escalations delays no other app or tenant", escalationBacklog},
	{"a failed post waits as told, gives up if told, and has its time from the first attempt", escalationVerdicts},
	{"a post whose replica died is made by another", escalationTakeover},
}

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func escalated(event *inbox.Event, after time.Duration, unless inbox.Receipt) *inbox.Event {
	event.Escalation = &inbox.Escalation{After: after, Unless: unless}
	event.Traceparent, event.Tracestate = traceparent, "vendor=1"
	return event
}

// sender records attempts, and answers them with a function.
type sender struct {
	attempts[*inbox.Webhook, inbox.WebhookResult]
	answer func(context.Context, *inbox.Webhook) inbox.WebhookResult
}

func (s *sender) Send(ctx context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
	return s.record(ctx, webhook, s.answer)
}

func (s *sender) Body(webhook *inbox.Webhook) []byte {
	return []byte(webhook.Inbox.User + " " + webhook.Item.Title)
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
		equal(f, "trace context", []string{webhook.Traceparent, webhook.Tracestate}, []string{traceparent, "vendor=1"})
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

// The flood is due first, so the others come early only if tenants take turns.
func escalationBacklog(f *fixture) {
	const flood = 1500
	for users := range slices.Chunk(numbered("u", flood), 500) {
		f.publish(escalated(Event(users[0], users...), 0, inbox.ReceiptRead))
	}
	for _, tenant := range []identity.Tenant{{App: "blog", Name: "acme"}, {App: "shop", Name: "other"}} {
		f.publish(with(escalated(Event("single", "bob"), 0, inbox.ReceiptRead), func(e *inbox.Event) { e.Tenant = tenant }))
	}
	equal(f, "timers", f.rows("belfry_tasks"), 5)

	// The flood's posts go on only while neither of the others is missing for too long.
	var singles, others atomic.Int64
	destination := &sender{answer: func(ctx context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
		if webhook.Item.EventID == "single" {
			singles.Add(1)
		} else if others.Add(1) > flood/3 {
			<-ctx.Done()
		}
		return inbox.WebhookResult{}
	}}
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"blog", "shop"}})
	f.eventually("the posts of the other app and the other tenant", func() bool { return singles.Load() == 2 })
}

func escalationVerdicts(f *fixture) {
	destination := &sender{answer: func(_ context.Context, webhook *inbox.Webhook) inbox.WebhookResult {
		switch webhook.Item.EventID {
		case "gone":
			return inbox.WebhookResult{Err: errors.New("status 410"), Permanent: true}
		case "limited":
			return inbox.WebhookResult{Err: errors.New("status 429"), RetryAfter: time.Hour}
		}
		return inbox.WebhookResult{Err: errors.New("status 500")}
	}}
	for _, id := range []string{"gone", "limited", "overdue"} {
		f.publish(escalated(Event(id, "alice"), 0, inbox.ReceiptRead))
	}
	// They are two days old when their app first has a destination.
	_, err := f.db.SQL.Exec("UPDATE belfry_entries SET tag = tag - 172800000000")
	f.must(err)
	f.start(f.store, inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}, FirstRetry: tick})
	posts := map[string]int{}
	f.eventually("the retries", func() bool {
		clear(posts)
		for _, webhook := range destination.seen() {
			posts[webhook.Item.EventID]++
		}
		return posts["overdue"] >= 4 && f.rows("belfry_dead_letters") > 0
	})
	equal(f, "posts that are not to be repeated yet", []int{posts["gone"], posts["limited"]}, []int{1, 1})
	letters, _ := f.letters(inbox.DeadLetterQuery{App: "shop"})
	equal(f, "letters", []any{len(letters), letters[0].EventID, letters[0].Attempts}, []any{1, "gone", 1})
}

func escalationTakeover(f *fixture) {
	f.publish(escalated(Event("a", "alice"), 0, inbox.ReceiptRead))
	f.start(f.store, inbox.Background{})
	f.eventually("the timer", func() bool { return f.rows("belfry_tasks WHERE queue = 'webhook:shop'") == 1 })
	f.must(f.store.Stop(f.ctx))
	// This is what a replica leaves that dies while it posts, once its lease has run out.
	_, err := f.db.SQL.Exec("UPDATE belfry_tasks SET lease = 7")
	f.must(err)
	destination := &sender{}
	f.startTwo(inbox.Background{Webhooks: destination, WebhookApps: []string{"shop"}})
	f.awaitJobs()
	equal(f, "the event posted", destination.seen()[0].Item.EventID, "a")
}
