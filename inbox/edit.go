package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Patch changes an event's content. A nil field stays; an empty one is removed.
type Patch struct {
	Title *string
	Body  *string
	URL   *string
	Data  *[]byte
	// Display is a JSON object. Each member replaces that of Content.Display, and null removes it.
	Display *[]byte
	// DeliverAt moves a scheduled event. A time that has passed means now.
	DeliverAt *time.Time
	// MaxBytes, unless 0, bounds Content.Size afterwards.
	MaxBytes int
}

// Editor changes an event in every inbox. Once the change is committed, a call
// goes from inbox to inbox for some seconds, and leaves any rest to background work.
type Editor interface {
	// Edit fails with ErrTooLarge, or with ErrEventNotFound, which is also the
	// answer for a retracted event. A move fails with ErrNotScheduled or ErrExpired.
	Edit(ctx context.Context, tenant identity.Tenant, eventID string, patch Patch) error

	// Retract remembers an unknown id too, so that it is never stored.
	Retract(ctx context.Context, tenant identity.Tenant, eventID string) error
}

// Report says how far an event has got.
type Report struct {
	Status Status
	// Recipients counts the inboxes reached so far.
	Recipients int64
	// Receipts count items that were deleted since, but not pruned or erased ones.
	Delivered int64
	Seen      int64
	Read      int64
}

// Reporter reports on events.
type Reporter interface {
	// Report fails with ErrEventNotFound. Its cost grows with the recipients.
	Report(ctx context.Context, tenant identity.Tenant, eventID string) (Report, error)
}
