package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Via names a channel.
type Via string

// The channels.
const (
	ViaWebhook Via = "webhook"
	ViaPush    Via = "push"
	ViaEmail   Via = "email"
)

// MaxSteps is the most steps that an event has.
const MaxSteps = 4

// Step asks for a message if an item has not got far enough in time.
type Step struct {
	// After counts from the item's arrival, or that of the first in its group. It may be 0.
	After  time.Duration
	Unless Receipt
	Via    Via
	// Digest has one message take all of a user's items that await a digest by Via, which is not ViaPush.
	Digest bool
}

// DigestItems is the most items that a digest shows.
const DigestItems = 50

// Message is what a channel sends to one user, or posts about one.
type Message struct {
	// ID is the same on every attempt, on any replica. It has letters, digits and underscores.
	ID    string
	Inbox identity.Inbox
	// Items are as they are now, newest first. There is one, or up to DigestItems
	// in a digest, or none beside a State.
	Items  []*Item
	Digest bool
	// Total also counts the items that a digest leaves out.
	Total int
	// Categories are those of all Total items, sorted. "" stands for the items without one.
	Categories []string
	// State is set for a state webhook.
	State *StateChange

	// Contact has the Profile for ViaEmail, and for ViaPush the Subscriptions that
	// have not taken the message yet.
	Contact Contact
	// TimeZone is the one in the user's preferences, if any.
	TimeZone string

	Traceparent string
	Tracestate  string
	// DueAt is when the first attempt was due.
	DueAt time.Time
}

// StateEvent is something that a user did to items.
type StateEvent string

// The state events.
const (
	StateRead     StateEvent = "read"
	StateClicked  StateEvent = "clicked"
	StateChosen   StateEvent = "chosen"
	StateArchived StateEvent = "archived"
)

// StateEventIDs is the most events that one StateChange names.
const StateEventIDs = 1000

// StateChange tells an app what one of its users did.
type StateChange struct {
	Event StateEvent
	// Version is the inbox's, right after the change.
	Version  int64
	EventIDs []string
	// Action is the id of the one that was chosen.
	Action string
}

// Result is what came of one attempt. The zero value says that the message was sent.
type Result struct {
	// Err says why it was not, and has it tried again unless Permanent is set. It
	// goes to the log and the dead letter, so it holds no secret, address or content.
	Err error
	// Permanent says that no later attempt can succeed: the message becomes a dead letter.
	Permanent bool
	// Postponed says that nothing was tried, so the attempt does not count.
	Postponed bool
	// RetryAfter is the least time to wait before the next attempt.
	RetryAfter time.Duration
	// Skipped, one of the Skipped outcomes, ends the message without a dead letter.
	Skipped ReachOutcome

	// Took has the endpoints that took a push, which later attempts leave out.
	// Gone has those that have ended, which the store removes.
	Took, Gone []string
}

// Channel sends messages. It may be called concurrently.
type Channel interface {
	// Deliver makes one attempt, which takes well under a minute, and ends with ctx.
	// The store keeps the message for the next, and counts and records the result.
	Deliver(ctx context.Context, message *Message) Result
}

// Route is one app's use of one channel. It has a queue and workers of its own.
type Route struct {
	App     string
	Via     Via
	Channel Channel
	// Workers (WebhookWorkers) is the most attempts that a replica has under way.
	Workers int
	// DigestInterval is the least time between two digests for one user.
	DigestInterval time.Duration
	// StateEvents are those that a route by ViaWebhook posts.
	StateEvents []StateEvent
}

// Candidate is an item that a step is about to send.
type Candidate struct {
	App             string
	Via             Via
	Category, Topic string
	Preferences     *Preferences
	// Contact has what Via needs.
	Contact Contact
	// Now is on the database's clock.
	Now time.Time
}

// Verdict says what to do with a Candidate. The zero value sends it.
type Verdict struct {
	// Skipped is one of the Skipped outcomes.
	Skipped ReachOutcome
	// HeldUntil is when to ask again. A change of the user's preferences brings that forward.
	HeldUntil time.Time
}

// Policy is asked before every attempt at a Step, inside a transaction: it must not block.
type Policy func(Candidate) Verdict

// ReachOutcome is what came of an attempt, as a user's history shows it.
type ReachOutcome string

// The outcomes.
const (
	ReachSent ReachOutcome = "sent"
	// ReachFailed is followed by another attempt, and ReachDeadLetter by none.
	ReachFailed     ReachOutcome = "failed"
	ReachDeadLetter ReachOutcome = "dead_letter"
	// ReachPostponed says that the destination was known to be failing, and was not tried.
	ReachPostponed ReachOutcome = "postponed"
	// ReachHeld says that the user had quiet hours.
	ReachHeld ReachOutcome = "held"

	SkippedNoSubscription ReachOutcome = "skipped_no_subscription"
	SkippedNoAddress      ReachOutcome = "skipped_no_address"
	// SkippedPreference says that the user had turned the channel off, or muted the item's kind.
	SkippedPreference ReachOutcome = "skipped_preference"
)

// Attempt is one try at reaching an item's user.
type Attempt struct {
	Via     Via
	At      time.Time
	Outcome ReachOutcome
}

// Backlog is the work of one route that is not done yet, in the whole store.
type Backlog struct {
	Via Via
	// Waiting counts messages, up to BacklogLimit: those due, under way, held or to be tried again.
	Waiting int64
	// Age is how long the oldest that is due has waited for a worker.
	Age time.Duration
}

// BacklogLimit is where the count of a Backlog stops.
const BacklogLimit = 100_000

// Backlogs tells how far behind an app's channels are.
type Backlogs interface {
	// Backlogs returns one for each channel, whether the app has it or not.
	Backlogs(ctx context.Context, app string) ([]Backlog, error)
}
