package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Background configures a store's own work. Every field may be zero.
type Background struct {
	// MaxAge and MaxItems are the retention: zero keeps everything.
	MaxAge   time.Duration
	MaxItems int

	// Webhooks posts the escalations of WebhookApps. Each app has workers of its
	// own, WebhookWorkers on each replica.
	Webhooks    WebhookSender
	WebhookApps []string
	// Routes send what steps ask for. For an app in WebhookApps, Webhooks still
	// posts the single items, and the app's route by ViaWebhook all else.
	Routes []Route
	// Policy, unless nil, has a say in every step. An Escalation ignores it.
	Policy Policy
	// FirstRetry (5 s) doubles with each failed attempt, until RetryFor (24 h) has
	// passed since the first attempt.
	FirstRetry time.Duration
	RetryFor   time.Duration

	// Interval (1 s) is how often the store looks for work.
	Interval time.Duration
}

// WebhookWorkers is the most posts that a replica has under way for one app.
const WebhookWorkers = 32

// Runner does a store's own work: broadcasts, schedules, escalations, expiry,
// retention, and the rest of long edits, retractions and erasures. Any number of
// replicas may run it, and another takes over within seconds from one that dies.
type Runner interface {
	// Start returns once the work has begun. ctx bounds only the start.
	Start(ctx context.Context, settings Background) error

	// Stop interrupts the work and waits for it. It is safe to repeat.
	Stop(ctx context.Context) error
}

// Webhook is one escalation that is due.
type Webhook struct {
	// ID is the same on every attempt, and safe in a header.
	ID    string
	Inbox identity.Inbox
	// Item is as it is now.
	Item        *Item
	Traceparent string
	Tracestate  string
	// DueAt is when the first attempt was due.
	DueAt time.Time
}

// WebhookResult is what came of an attempt. The zero value says that it was delivered.
type WebhookResult struct {
	// Err says why it was not. It goes to the log and the dead letter, so it
	// holds no secret and no content.
	Err error
	// Postponed says that nothing was sent, so the attempt does not count.
	Postponed bool
	// RetryAfter is the least time to wait before the next attempt.
	RetryAfter time.Duration
	// Permanent says that no later attempt can succeed.
	Permanent bool
}

// WebhookSender posts to apps' destinations. Its methods may be called concurrently.
type WebhookSender interface {
	// Send makes one attempt, which takes well under a minute.
	Send(ctx context.Context, webhook *Webhook) WebhookResult

	// Body returns what Send posts, for the dead letter.
	Body(webhook *Webhook) []byte
}
