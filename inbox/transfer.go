package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Import is the past of an event that comes from another system. Its items have
// this state whatever their users' preferences, alert nobody and never escalate.
type Import struct {
	// CreatedAt is the time that the items show. If it is zero, that is the time of the import.
	CreatedAt time.Time
	// Read implies Seen.
	Seen, Read, Archived bool
}

// ExportKind says which fields of an ExportRecord are set.
type ExportKind string

// The kinds, in the order of an export. Items and removed items come mixed, newest first.
const (
	// ExportItem has Item and History.
	ExportItem ExportKind = "item"
	// ExportRemovedItem has History.
	ExportRemovedItem ExportKind = "removed_item"
	// ExportPreferences has Preferences.
	ExportPreferences ExportKind = "preferences"
	// ExportTopic has Topic.
	ExportTopic ExportKind = "topic"
	// ExportProfile has Profile.
	ExportProfile ExportKind = "profile"
	// ExportSubscription has Subscription, without its keys.
	ExportSubscription ExportKind = "subscription"
	// ExportScheduledEvent has an Event that names the user and has yet to reach them,
	// without its other recipients or their number.
	ExportScheduledEvent ExportKind = "scheduled_event"
	// ExportActedEvent has an Event that shows the user as its actor. It was written
	// for others, so it has only ID, Type, Status, StoredAt and a Display with the actor.
	ExportActedEvent ExportKind = "acted_event"
	// ExportDeadLetter has a DeadLetter that names the user. Unless it is about them
	// alone, it has only ID, App, Source, Reason and its times.
	ExportDeadLetter ExportKind = "dead_letter"
	// ExportRevocation has RevokedAt.
	ExportRevocation ExportKind = "revocation"
)

// ExportRecord is one thing that is held about a user.
type ExportRecord struct {
	Kind         ExportKind
	Item         *Item
	History      *HistoryItem
	Preferences  *Preferences
	Topic        string
	Profile      Profile
	Subscription Subscription
	Event        *StoredEvent
	DeadLetter   *DeadLetter
	// RevokedAt is the time up to which the user's tokens are refused.
	RevokedAt time.Time
}

// Exporter hands over what is held about a user.
type Exporter interface {
	// Export reads in bounded pages, each from a snapshot of its own, and holds no
	// connection while each runs. An error of each ends it, and is returned as it is.
	Export(ctx context.Context, id identity.Inbox, each func(*ExportRecord) error) error
}
