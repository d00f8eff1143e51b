package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Choose is not built yet.
func (*Store) Choose(context.Context, identity.Inbox, int64, string) (*inbox.Item, inbox.Head, error) {
	return nil, inbox.Head{}, errors.ErrUnsupported
}

// Click is not built yet.
func (*Store) Click(context.Context, identity.Inbox, []int64) (inbox.Head, error) {
	return inbox.Head{}, errors.ErrUnsupported
}

// Snooze is not built yet.
func (*Store) Snooze(context.Context, identity.Inbox, []int64, time.Time) (inbox.Head, error) {
	return inbox.Head{}, errors.ErrUnsupported
}

// Preferences is not built yet.
func (*Store) Preferences(context.Context, identity.Inbox) (inbox.Preferences, error) {
	return inbox.Preferences{}, errors.ErrUnsupported
}

// PatchPreferences is not built yet.
func (*Store) PatchPreferences(context.Context, identity.Inbox, []byte, func(*inbox.Preferences) error) (inbox.Preferences, error) {
	return inbox.Preferences{}, errors.ErrUnsupported
}

// TopicsOf is not built yet.
func (*Store) TopicsOf(context.Context, identity.Inbox, string, int) ([]string, bool, error) {
	return nil, false, errors.ErrUnsupported
}
