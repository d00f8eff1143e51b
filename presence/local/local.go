// Package local is the presence.Tracker of a single node.
package local

import (
	"context"
	"sync"

	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/presence"
	"github.com/belfry-gateway/belfry/presence/internal/slots"
)

// Tracker implements presence.Tracker in memory.
type Tracker struct {
	mu    sync.Mutex
	table *slots.Table
}

// New returns a tracker that admits maxPerUser connections for each inbox.
func New(maxPerUser int) *Tracker {
	return &Tracker{table: slots.New(maxPerUser)}
}

// Claim implements presence.Tracker.
func (t *Tracker) Claim(_ context.Context, claims []presence.Claim) []presence.Verdict {
	verdicts := make([]presence.Verdict, len(claims))
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, claim := range claims {
		verdicts[i] = t.table.Claim(claim, 0)
	}
	return verdicts
}

// Release implements presence.Tracker.
func (t *Tracker) Release(inbox identity.Inbox, connection string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.table.Remove(inbox, connection)
}

// Count implements presence.Tracker.
func (t *Tracker) Count(_ context.Context, inboxes []identity.Inbox) ([]int, error) {
	counts := make([]int, len(inboxes))
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, inbox := range inboxes {
		counts[i] = t.table.Count(inbox)
	}
	return counts, nil
}

// OnEvicted implements presence.Tracker. There is no other replica to evict.
func (*Tracker) OnEvicted(func(identity.Inbox, string)) {}

// Close implements presence.Tracker. The slots end with the process.
func (*Tracker) Close() error { return nil }
