package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// RemovalReason says why an item is gone.
type RemovalReason string

// The reasons.
const (
	// RemovedDeleted is the doing of the user, or of a backend for them.
	RemovedDeleted RemovalReason = "deleted"
	// RemovedReplaced is that of a later event with its key, or of its own return from a snooze.
	RemovedReplaced  RemovalReason = "replaced"
	RemovedExpired   RemovalReason = "expired"
	RemovedRetracted RemovalReason = "retracted"
)

// HistoryQuery asks for one page of an inbox's history. A zero field filters nothing.
type HistoryQuery struct {
	// Limit is 100 if it is 0.
	Limit int
	// Before is the Next of the page before.
	Before  int64
	EventID string
	Type    string
	// Since is included, and Until is not. Both are about StoredAt.
	Since, Until time.Time
}

// HistoryItem is what became of an item. A time or text that nobody recorded is
// zero, so the booleans say more than the times do.
type HistoryItem struct {
	Seq     int64
	EventID string
	Type    string
	// Title, Category and Topic last as long as the event's payload.
	Title, Category, Topic string
	StoredAt               time.Time
	// CreatedAt is what the item shows. It is StoredAt, unless an import gave another.
	CreatedAt time.Time

	Delivered, Seen, Read, Archived, Muted, Imported bool
	// ReadAt is zero while the item is unread, also if it has been read before.
	SeenAt, ReadAt, ClickedAt time.Time
	// SnoozedUntil stays on an item that went while it was snoozed, or because it returned.
	SnoozedUntil time.Time
	Chosen       string
	Count        int64

	Removed       bool
	RemovedAt     time.Time
	RemovedReason RemovalReason

	// Reach has the oldest first.
	Reach []Attempt
}

// History is a page of an inbox's items, newest first, with those that are gone.
type History struct {
	Items []HistoryItem
	// Next is 0 on the last page. A page may be short, or empty, and still have one.
	Next int64
	// ForgottenUntil is zero if the history is whole. Otherwise retention may have
	// removed items that were stored up to then.
	ForgottenUntil time.Time
}

// Historian tells what became of items.
type Historian interface {
	// History reads a bounded number of rows, takes no lock and creates no inbox.
	History(ctx context.Context, id identity.Inbox, query HistoryQuery) (History, error)
}
