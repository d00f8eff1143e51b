package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// EventPlace is a place in the order of a tenant's events. Both numbers are
// positive, or both are 0.
type EventPlace struct{ Micros, Row int64 }

// EventQuery asks for one page of a tenant's events. A zero field filters nothing.
type EventQuery struct {
	// Limit is 100 if it is 0.
	Limit int
	// Before is the Next of the page before.
	Before EventPlace
	Type   string
	Status Status
	// Since is included, and Until is not. Both are about StoredAt.
	Since, Until time.Time
}

// ShownRecipients bounds StoredEvent.Users.
const ShownRecipients = 20

// StoredEvent is an event as the store has it.
type StoredEvent struct {
	// Content has only the Type if Wiped, and not even that if an older release wiped it.
	Content
	// Wiped says that the payload is gone: the event is retracted, or no inbox holds it.
	Wiped    bool
	ID       string
	Status   Status
	StoredAt time.Time
	// DeliverAt is zero unless the event is or was scheduled.
	DeliverAt time.Time
	// Recipients counts the inboxes reached so far.
	Recipients int64

	// Topic lasts as long as the payload.
	Topic string
	// Everyone and Users are known only while the event is scheduled or queued.
	// Users has the first of those whom it has yet to reach.
	Everyone  bool
	Users     []string
	MoreUsers bool
}

// EventPage is a page of events, newest first. Large payloads shorten it.
type EventPage struct {
	Events []StoredEvent
	// Next is zero on the last page. A page may be short, or empty, and still have one.
	Next EventPlace
}

// Finder finds events, tenants and users. Each call reads a bounded number of
// rows, takes no lock and creates no inbox. None shows a tenant that is being erased.
type Finder interface {
	SearchEvents(ctx context.Context, tenant identity.Tenant, query EventQuery) (EventPage, error)

	// FindEvent fails with ErrEventNotFound.
	FindEvent(ctx context.Context, tenant identity.Tenant, eventID string) (StoredEvent, error)

	// Tenants returns up to limit of an app's tenants that have an inbox or an event.
	// after is empty, or the next of the page before, which is empty on the last page.
	// Each page is sorted, but tenants with names of one length come together.
	Tenants(ctx context.Context, app, after string, limit int) (tenants []string, next string, err error)

	// Users returns up to limit users who have an inbox, start with prefix, and sort
	// bytewise after a user, or from the first if after is empty.
	Users(ctx context.Context, tenant identity.Tenant, prefix, after string, limit int) (users []string, more bool, err error)
}
