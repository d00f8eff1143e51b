package escalate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/lockwait"
	"github.com/belfry-gateway/belfry/internal/trace"
)

const (
	longestRetryPause = 10 * time.Minute
	reasonUndelivered = "webhook_failed"
)

// attempt has the sender post once, and applies the schedule of inbox.Background to its verdict.
func (p *poster) attempt(ctx context.Context, next post) outcome {
	started := time.Now()
	result := p.settings.Webhooks.Send(ctx, next.webhook)
	switch {
	case result.Err == nil && !result.Postponed:
		return outcome{post: next, finished: true}
	case ctx.Err() != nil:
		return outcome{post: next}
	}
	next.job.Since = cmp.Or(next.job.Since, next.claimedAt)
	trying := time.Duration(next.claimedAt-next.job.Since)*time.Microsecond + time.Since(started)
	// The pause of a postponed post grows too, so that a long outage's backlog is not polled hard.
	pause := max(trying/10, p.settings.FirstRetry/5)
	if !result.Postponed {
		next.attempts++
		pause = p.settings.FirstRetry << min(next.attempts-1, 20)
		p.db.Log.Warn("a webhook failed", "app", next.webhook.Inbox.App, "webhook_id", next.webhook.ID, "attempt", next.attempts,
			"trace_id", trace.ID(next.job.Traceparent), "error", result.Err)
	}
	if result.Permanent || trying >= p.settings.RetryFor {
		if err := p.giveUp(ctx, &next, result.Err); err == nil {
			return outcome{post: next, finished: true}
		}
	}
	pause = min(pause, longestRetryPause)
	return outcome{post: next, pause: max(result.RetryAfter, pause/2+rand.N(pause/2+1))}
}

// giveUp writes the dead letter. It holds the event and the inbox meanwhile, so
// that a retraction or an erasure cannot miss the letter.
func (p *poster) giveUp(ctx context.Context, failed *post, cause error) error {
	message := "the destination stayed unavailable"
	if cause != nil {
		message = cause.Error()
	}
	p.givingUp.Lock()
	defer p.givingUp.Unlock()
	return p.db.TryWrite(lockwait.Retry(ctx), "dead_letter", func(tx sqldb.Tx) error {
		j := &failed.job
		tx.Exec("await_event", failed.event)
		tx.Exec("await_head", j.Inbox)
		subjects, err := readSubjects(tx, []job{*j}, 1)
		if err != nil || !subjects[0].owed {
			return err
		}
		if subjects[0].item.Event != failed.event {
			return sqldb.Busy(errors.New("the group has a newer item, whose event is not locked"))
		}
		webhook := subjects[0].webhook(j)
		users := []string{webhook.Inbox.User}
		if actor := ledger.ActorID(webhook.Item.Display); actor != "" {
			users = append(users, actor)
		}
		tx.Exec("delete_tasks", []int64{failed.id})
		return letters.Add(tx, failed.event, j.detail(), &inbox.DeadLetter{
			App: webhook.Inbox.App, Tenant: webhook.Inbox.Tenant, Users: users,
			Source: inbox.SourceWebhook, Key: fmt.Sprintf("%s:%d", webhook.ID, j.Since),
			Payload: p.settings.Webhooks.Body(webhook), EventID: webhook.Item.EventID,
			Reason: reasonUndelivered, Message: message, Attempts: int(failed.attempts), TraceID: trace.ID(j.Traceparent),
		})
	})
}
