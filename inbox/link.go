package inbox

import (
	"context"
	"errors"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// ErrNoInbox means that the inbox was erased, or never existed.
var ErrNoInbox = errors.New("the inbox does not exist")

// Linker serves signed links, which outlive credentials and may outlive their inbox.
type Linker interface {
	// LinkKey returns the store's random signing key. The first call makes it.
	LinkKey(ctx context.Context) ([]byte, error)

	// PatchExistingPreferences is PatchPreferences, but fails with ErrNoInbox where that would create the inbox.
	PatchExistingPreferences(ctx context.Context, id identity.Inbox, patch []byte, check func(*Preferences) error) (Preferences, error)
}
