package inbox

import (
	"context"
	"time"
)

// SourceWebhook is the Source of an escalation that could not be posted.
const SourceWebhook = "webhook"

// DeadLetter is an event that could never be stored, or a message that could
// not be sent. It stays until it is deleted, erased or past the retention age.
type DeadLetter struct {
	// ID, FailedAt and ReplayedAt are set by the store.
	ID         int64
	FailedAt   time.Time
	ReplayedAt time.Time

	App    string
	Source string
	// Key makes adding safe to repeat: an app keeps the first letter with each.
	// It is required, and is not read back.
	Key string
	// Tenant and Users let an erasure find the letter, and are empty where they
	// are unknown. Users is not read back.
	Tenant string
	Users  []string
	// Exact says that the letter is about Users alone. An erasure searches any other
	// letter from a source for the name. It is not read back.
	Exact bool

	Payload  []byte
	Envelope Envelope
	// EventID is the id under which a replay publishes an event that has none,
	// or the id of a webhook's event.
	EventID  string
	Reason   string
	Message  string
	Attempts int
	TraceID  string
}

// IsMessage reports whether the letter is a message that a channel could not send.
// Its Source is then the channel's name, which a source of events may have too.
func (l *DeadLetter) IsMessage() bool {
	return l.Source == SourceWebhook || (l.Source == string(ViaPush) || l.Source == string(ViaEmail)) && l.Reason == l.Source+"_failed"
}

// Envelope is what a broker's message has beside its payload.
type Envelope struct {
	Key       string
	Subject   string
	Headers   map[string]string
	Tombstone bool
}

// DeadLetterQuery asks for one page of an app's letters. A zero Tenant or ID
// filters nothing.
type DeadLetterQuery struct {
	App    string
	Tenant string
	ID     int64
	// After keeps the letters with a higher ID.
	After int64
	Limit int
}

// DeadLetters keeps dead letters. The methods that take an id fail with
// ErrDeadLetterNotFound.
type DeadLetters interface {
	// AddDeadLetters adds all or none. Any bytes may be in their text.
	AddDeadLetters(ctx context.Context, letters []DeadLetter) error

	// ListDeadLetters lists the oldest first, and a replayed letter only by its
	// ID. Large payloads shorten a page.
	ListDeadLetters(ctx context.Context, query DeadLetterQuery) (letters []DeadLetter, more bool, err error)

	DeadLetter(ctx context.Context, app string, id int64) (DeadLetter, error)

	// MarkReplayed sets ReplayedAt, once. For a letter that IsMessage that is
	// the whole replay: the message is enqueued again, with its old id.
	// If the letter was stored as an event, it goes with that event's retraction.
	MarkReplayed(ctx context.Context, app string, id int64, as *Event) error

	DeleteDeadLetter(ctx context.Context, app string, id int64) error

	// CountDeadLetters counts, by app, the letters that have not been replayed.
	CountDeadLetters(ctx context.Context) (map[string]int64, error)
}
