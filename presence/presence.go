// Package presence counts each user's open connections across replicas, and
// holds them to the cap.
package presence

import (
	"context"
	"errors"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// ErrUnavailable means that the other replicas' connections cannot be counted.
var ErrUnavailable = errors.New("presence is unavailable")

// Claim asks for a slot for one connection.
type Claim struct {
	Inbox identity.Inbox
	// Connection is an id that no other connection of any replica ever has.
	Connection string
	// Evict takes the oldest connection's slot if the inbox is at the cap.
	Evict bool
}

// Verdict answers a Claim.
type Verdict struct {
	Admitted bool
	// Evicted names connections of the same inbox, on any replica, that lost
	// their slots. The caller has them closed; their holders still Release them.
	Evicted []string
}

// Tracker hands out slots and keeps them alive until they are released. Its
// methods may be called concurrently.
type Tracker interface {
	// Claim decides the claims in order, and returns a verdict for each. It never
	// fails: while the other replicas are out of reach, it applies the cap to
	// this one alone. Its wait is bounded, and goes on when ctx ends, because
	// the caller must learn of every slot that it has to release. Repeating an
	// admitted claim changes nothing.
	Claim(ctx context.Context, claims []Claim) []Verdict

	// Release frees a slot without blocking. It takes effect before any later
	// Claim or Count of this tracker. An unknown connection is ignored.
	Release(inbox identity.Inbox, connection string)

	// Count returns the number of connections of each inbox on all replicas, or
	// ErrUnavailable.
	Count(ctx context.Context, inboxes []identity.Inbox) ([]int, error)

	// OnEvicted names the function to call when a slot of this replica turns out
	// to have been taken by another replica's claim. It is called before Claim.
	// The function must not block, and may call Release.
	OnEvicted(notify func(inbox identity.Inbox, connection string))

	// Close releases every slot. It is safe to repeat.
	Close() error
}
