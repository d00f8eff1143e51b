package inbox

import (
	"context"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// AnyCategory has the switches for whatever a category leaves unset, and for items without one.
const AnyCategory = "*"

// Switches say which channels are on. A nil one is not set.
type Switches struct {
	Inbox *bool `json:"inbox,omitzero"`
	Push  *bool `json:"push,omitzero"`
	Email *bool `json:"email,omitzero"`
}

// QuietHours are times of day, such as "22:00".
type QuietHours struct {
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
}

// Preferences are a user's choices. Their JSON is what is stored and what frames carry.
// The store itself obeys only the Inbox switches.
type Preferences struct {
	Categories map[string]Switches `json:"categories"`
	Topics     map[string]Switches `json:"topics"`
	QuietHours QuietHours          `json:"quiet_hours,omitzero"`
	TimeZone   string              `json:"time_zone,omitzero"`
	// Version is the Seq of the last change, or 0 before the first.
	Version int64 `json:"-"`
}

// Preferrer keeps preferences. They outlast retention, and go with an erasure.
// The maps that it returns are never nil.
type Preferrer interface {
	// Preferences creates no inbox.
	Preferences(ctx context.Context, id identity.Inbox) (Preferences, error)

	// PatchPreferences applies a JSON Merge Patch under the inbox's lock, drops
	// the entries that set no switch, and appends an entry unless nothing changed.
	// check, unless nil, judges the result, perhaps more than once. It must not
	// block. Its error is returned as it is, and nothing changes.
	PatchPreferences(ctx context.Context, id identity.Inbox, patch []byte, check func(*Preferences) error) (Preferences, error)
}
