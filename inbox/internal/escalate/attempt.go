package escalate

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/internal/trace"
)

const longestRetryPause = 10 * time.Minute

// attempt has the channel try once, and applies the schedule of inbox.Background to its result.
func (p *poster) attempt(ctx context.Context, next *post) outcome {
	j, started := &next.job, time.Now()
	// The subscriptions that had yet to take a push may have ended since the last attempt.
	if len(j.Took) > 0 && len(next.message.Contact.Subscriptions) == 0 {
		return outcome{post: next, result: inbox.ReachSent, finished: true}
	}
	result := p.deliver(ctx, next.message)
	if !result.Postponed {
		p.db.Metrics.AttemptDuration.WithLabelValues(p.route.App, string(p.route.Via)).Observe(time.Since(started).Seconds())
	}
	for _, endpoint := range result.Took {
		j.Took = append(j.Took, ledger.Digest(endpoint))
	}
	end := outcome{post: next, gone: result.Gone}
	switch {
	case result.Skipped != "" && len(j.Took) == 0:
		end.result, end.finished = result.Skipped, true
	case result.Skipped != "" || result.Err == nil && !result.Postponed || result.Permanent && len(j.Took) > 0:
		end.result, end.finished = inbox.ReachSent, true
	case ctx.Err() == nil:
		p.retry(ctx, &end, result, time.Since(started))
	}
	return end
}

func (p *poster) retry(ctx context.Context, end *outcome, result inbox.Result, took time.Duration) {
	j, task := &end.job, &end.task
	// An outage would otherwise fill the history, and cost a write for each message and look.
	end.result, end.unnoted = inbox.ReachPostponed, result.Postponed && j.Since != 0
	j.Since = cmp.Or(j.Since, end.claimedAt)
	trying := time.Duration(end.claimedAt-j.Since)*time.Microsecond + took
	// The pause of a postponed post grows too, so that a long outage's backlog is not polled hard.
	pause := max(trying/10, p.settings.FirstRetry/5)
	if !result.Postponed {
		task.Attempts++
		end.result, pause = inbox.ReachFailed, p.settings.FirstRetry<<min(task.Attempts-1, 20)
		what, id := "a message failed", "message_id"
		if p.route.Via == inbox.ViaWebhook {
			what, id = "a webhook failed", "webhook_id"
		}
		p.db.Log.Warn(what, "app", p.route.App, "via", p.route.Via, id, end.message.ID, "attempt", task.Attempts,
			"trace_id", trace.ID(j.Traceparent), "error", result.Err)
	}
	if result.Permanent || trying >= p.settings.RetryFor {
		if kept, err := p.giveUp(ctx, end.post, result.Err); err == nil {
			if end.finished = true; kept {
				// Its history was written with the letter.
				end.result, end.unnoted = inbox.ReachDeadLetter, true
			}
			return
		}
	}
	pause = min(pause, longestRetryPause)
	end.pause = max(result.RetryAfter, pause/2+rand.N(pause/2+1))
}
