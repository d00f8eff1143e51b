// Package receipt gathers the acks that arrive on WebSockets, so that a client
// may send one for every frame and the store still sees few writes.
package receipt

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	flushInterval = 200 * time.Millisecond
	flushInboxes  = 500
	// maxPending bounds what gathers while the store is away. An ack that is
	// dropped is made good by the client's next one.
	maxPending = 200_000
)

// Collector may be used concurrently.
type Collector struct {
	store inbox.Acker
	log   *slog.Logger
	tasks *routine.Group

	mu      sync.Mutex
	pending map[identity.Inbox]inbox.Position
}

// Start returns a collector that writes until Stop.
func Start(store inbox.Acker, log *slog.Logger) *Collector {
	c := &Collector{store: store, log: log, tasks: routine.NewGroup(log), pending: map[identity.Inbox]inbox.Position{}}
	c.tasks.Every("acks", flushInterval, c.flush)
	return c
}

// Add does not block.
func (c *Collector) Add(id identity.Inbox, at inbox.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The tag decides first, since an erased inbox starts its numbers again.
	held, known := c.pending[id]
	if (known || len(c.pending) < maxPending) && (at.Tag > held.Tag || at.Tag == held.Tag && at.Seq > held.Seq) {
		c.pending[id] = at
	}
}

// Stop writes what has gathered. It is safe to repeat.
func (c *Collector) Stop() {
	c.tasks.Stop()
	c.flush(context.Background())
}

func (c *Collector) flush(ctx context.Context) {
	var failure error
	for acks := range slices.Chunk(c.take(), flushInboxes) {
		if failure == nil {
			failure = c.store.Ack(ctx, acks)
		}
		if failure != nil {
			for _, ack := range acks {
				c.Add(ack.Inbox, ack.Position)
			}
		}
	}
	if failure != nil {
		// Readiness reports a store that is away; this would repeat it at every flush.
		c.log.Debug("acks are held back", "error", failure)
	}
}

func (c *Collector) take() []inbox.Ack {
	c.mu.Lock()
	defer c.mu.Unlock()
	acks := make([]inbox.Ack, 0, len(c.pending))
	for id, at := range c.pending {
		acks = append(acks, inbox.Ack{Inbox: id, Position: at})
	}
	c.pending = map[identity.Inbox]inbox.Position{}
	return acks
}
