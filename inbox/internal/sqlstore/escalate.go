package sqlstore

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/trace"
)

const (
	longestRetryPause = 10 * time.Minute
	reasonUndelivered = "webhook_failed"
)

// errPostFailed is all that a job's row is told of a failure.
var errPostFailed = errors.New("the webhook was not delivered")

// escalation is what an event asks for. Unless is empty if it asks for none.
type escalation struct {
	// after is in microseconds.
	after       int64
	Unless      string `json:"unless"`
	Traceparent string `json:"traceparent,omitempty"`
}

func escalationOf(event *inbox.Event) escalation {
	if event.Escalation == nil {
		return escalation{}
	}
	unless := event.Escalation.Unless
	if unless == "" {
		unless = inbox.ReceiptRead
	}
	return escalation{after: event.Escalation.After.Microseconds(), Unless: string(unless), Traceparent: event.Traceparent}
}

// escalationJob posts the webhook of one item. It holds no name and no content,
// so nothing in it needs erasing.
type escalationJob struct {
	escalation
	Inbox int64 `json:"inbox"`
	Seq   int64 `json:"seq"`
	DueAt int64 `json:"due_at"`
	// Since is when the attempts began: at DueAt, or at a dead letter's replay.
	Since int64 `json:"since"`
}

func (escalationJob) Kind() string { return "belfry_escalation" }

// job escalates the item that has just been added to an inbox.
func (e escalation) job(h *head) river.InsertManyParams {
	due := h.Tag + e.after
	return escalationJob{escalation: e, Inbox: h.id, Seq: h.Seq, DueAt: due, Since: due}.forApp(inboxNamed(h.name).App)
}

func (j escalationJob) forApp(app string) river.InsertManyParams {
	return river.InsertManyParams{
		Args:       j,
		InsertOpts: &river.InsertOpts{Queue: webhookQueue(app), MaxAttempts: maxAttempts, ScheduledAt: jobTime(j.Since)},
	}
}

var receiptMarks = map[inbox.Receipt]int64{inbox.ReceiptDelivered: markDelivered, inbox.ReceiptSeen: markSeen, inbox.ReceiptRead: markRead}

// owed returns a job's webhook and its event's id, or nil if none is owed any more.
func owed(tx Snapshot, job *escalationJob) (webhook *inbox.Webhook, event int64, err error) {
	var (
		name, status        string
		acked, shelf, marks int64
	)
	if err := tx.Query("escalated_item", scanInto(&name, &acked, &event, &shelf, &marks, &status), job.Inbox, job.Seq); err != nil {
		return nil, 0, err
	}
	if job.Seq <= acked {
		marks |= markDelivered
	}
	if shelf == shelfNone || shelf == shelfArchived || marks&receiptMarks[inbox.Receipt(job.Unless)] != 0 ||
		status == string(inbox.StatusRetracted) {
		return nil, 0, nil
	}
	items, err := readItems(tx, job.Inbox, []int64{job.Seq})
	if err != nil || len(items) == 0 {
		return nil, 0, err
	}
	item := items[0]
	if now, err := tx.Now(); err != nil || !item.ExpiresAt.IsZero() && item.ExpiresAt.UnixMicro() <= now {
		return nil, 0, err
	}
	return &inbox.Webhook{
		ID:    "msg_" + hex.EncodeToString(digest(fmt.Sprintf("%d:%d:%s", job.Seq, job.DueAt, name))),
		Inbox: inboxNamed(name), Item: item, Traceparent: job.Traceparent, DueAt: instant(job.DueAt),
	}, event, nil
}

func (b *background) workEscalation(ctx context.Context, job *escalationJob, attempt int) error {
	var (
		webhook *inbox.Webhook
		event   int64
	)
	err := b.snapshot(ctx, "escalate", func(tx Snapshot) (err error) {
		webhook, event, err = owed(tx, job)
		return err
	})
	if err != nil || webhook == nil {
		return err
	}
	result := b.settings.Webhooks.Send(ctx, webhook)
	trying := time.Since(instant(job.Since))
	switch {
	case result.Err == nil && !result.Postponed:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case trying >= b.settings.RetryFor:
		return b.giveUp(ctx, job, event, attempt, result)
	case result.Postponed:
		// The pause grows, so that a long outage's backlog is not polled hard.
		return river.JobSnooze(max(result.RetryAfter, jitter(min(max(trying/10, b.settings.FirstRetry/5), longestRetryPause))))
	}
	b.log.Warn("a webhook failed", "app", webhook.Inbox.App, "webhook_id", webhook.ID, "attempt", attempt,
		"trace_id", trace.ID(job.Traceparent), "error", result.Err)
	return errPostFailed
}

// retryPause is the time from a failed attempt to the next.
func retryPause(first time.Duration, attempt int) time.Duration {
	pause := first
	for ; attempt > 1 && pause < longestRetryPause; attempt-- {
		pause *= 2
	}
	return jitter(min(pause, longestRetryPause))
}

// jitter returns from half of a pause to all of it.
func jitter(pause time.Duration) time.Duration { return pause/2 + rand.N(pause/2+1) }

// giveUp writes the dead letter. It holds the event and the inbox meanwhile, so
// that a retraction or an erasure cannot miss the letter.
func (b *background) giveUp(ctx context.Context, job *escalationJob, event int64, attempts int, last inbox.WebhookResult) error {
	args, err := json.Marshal(job)
	if err != nil {
		return err
	}
	message := "the destination stayed unavailable"
	if last.Err != nil {
		message = last.Err.Error()
	}
	if last.Postponed {
		attempts--
	}
	return b.change(ctx, "dead_letter", func(book *ledger) error {
		book.tx.Exec("lock_events", []int64{event})
		if err := book.lockWith("lock_heads_by_id", []int64{job.Inbox}); err != nil {
			return err
		}
		webhook, _, err := owed(book.tx, job)
		if err != nil || webhook == nil {
			return err
		}
		return addLetter(book.tx, book.now, event, args, &inbox.DeadLetter{
			App: webhook.Inbox.App, Tenant: webhook.Inbox.Tenant, Users: []string{webhook.Inbox.User},
			Source: inbox.SourceWebhook, Key: fmt.Sprintf("%s:%d", webhook.ID, job.Since),
			Payload: b.settings.Webhooks.Body(webhook), EventID: webhook.Item.EventID,
			Reason: reasonUndelivered, Message: message, Attempts: attempts, TraceID: trace.ID(job.Traceparent),
		})
	})
}
