package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Content is the part of an event that its recipients see. An empty or zero
// field is absent. Text is valid UTF-8 and may hold NUL.
type Content struct {
	Type     string
	Title    string
	Body     string
	URL      string
	Category string
	Key      string
	// Data is compact JSON, kept byte for byte.
	Data []byte
	// Display is a compact JSON object whose members clients get as fields of the
	// item, as in {"actor":{"id":"ana"},"actions":[{"id":"yes","label":"Accept"}]}.
	// The store reads only the ids of the actor and the actions.
	Display []byte
	// GroupTitle, beside a Key, has an item count the unread ones that it replaces.
	// It is the title of an item with a count above 1, with {count} filled in.
	GroupTitle    string
	SchemaVersion int64
	// Times have whole microseconds, and years from 1 to 9999.
	OccurredAt time.Time
	ExpiresAt  time.Time
}

// Size is roughly the bytes that the content takes in a row or a frame.
func (c *Content) Size() int {
	return len(c.Type) + len(c.Title) + len(c.Body) + len(c.URL) + len(c.Category) + len(c.Key) + len(c.Data) +
		len(c.Display) + len(c.GroupTitle)
}

// Fingerprint is equal for two events exactly if one may repeat the other.
type Fingerprint [16]byte

// Event is a valid event, which nobody changes once it is handed to a store.
type Event struct {
	Content
	Tenant identity.Tenant
	ID     string

	// Exactly one of these three is set. Users is sorted and has no repeats.
	Users    []string
	Topic    string
	Everyone bool
	// Except has the users whom a Topic or Everyone leaves out, sorted and without repeats.
	Except []string
	// Required says that the event ignores its recipients' preferences.
	Required bool
	// Import is set only beside Users, and without DeliverAt.
	Import *Import

	DeliverAt  time.Time
	Escalation *Escalation
	// Steps, up to MaxSteps, are never set beside an Escalation.
	Steps       []Step
	Traceparent string
	// Tracestate is set only beside a Traceparent.
	Tracestate  string
	Fingerprint Fingerprint
	// ArrivedAt is when this replica got the event, if known. It is not stored.
	ArrivedAt time.Time
}

// Escalation asks for a webhook if an item has not got far enough in time.
type Escalation struct {
	After  time.Duration
	Unless Receipt
}

// Receipt is how far an item has got with its recipient. Each implies those before it.
type Receipt string

// The receipts.
const (
	ReceiptDelivered Receipt = "delivered"
	ReceiptSeen      Receipt = "seen"
	ReceiptRead      Receipt = "read"
)

// Status is what has become of an event.
type Status string

// The statuses. A store never reports StatusSent, which is a live event's.
const (
	StatusStored    Status = "stored"
	StatusScheduled Status = "scheduled"
	StatusQueued    Status = "queued"
	StatusRetracted Status = "retracted"
	StatusSent      Status = "sent"
)

// Outcome is the answer to publishing one event.
type Outcome struct {
	Status     Status
	Recipients int
	// Replayed says that the id was known, and this is its first answer again.
	Replayed bool
	// Err refuses this event alone; the other fields are then zero.
	Err error
}

// Appender stores events.
type Appender interface {
	// Append stores the events in one transaction, each inbox's in the order
	// given, and returns an outcome for each. An id may repeat within the call.
	// An error is ErrRolledBack (and perhaps ErrBusy) or ErrUnavailable.
	Append(ctx context.Context, events []*Event) ([]Outcome, error)
}
