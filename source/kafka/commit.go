package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
)

const rebalancePause = 50 * time.Millisecond

// commit returns once the broker has the lane's mark as it is now. It waits out a
// rebalance, which a member that has died makes last for a session.
func (m *member) commit(ctx context.Context, l *lane) error {
	ctx, cancel := context.WithTimeout(ctx, m.limits.Lease+callTimeout)
	defer cancel()
	wanted := m.feed.revision(l)
	for {
		err := m.commitOnce(ctx, l, wanted)
		if err == nil {
			return nil
		}
		if !betweenGenerations(err) || !routine.Sleep(ctx, rebalancePause) {
			return fmt.Errorf("commit the offset of %s: %w", l.partition, m.explain(err))
		}
	}
}

// commitOnce sends the marks of all lanes that have moved, so that those that
// waited for their turn meanwhile find their work done.
func (m *member) commitOnce(ctx context.Context, l *lane, wanted int) error {
	select {
	case m.committing <- struct{}{}:
		defer func() { <-m.committing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.committed >= wanted {
		return nil
	}
	// The generation is read first: a lane that is sound afterwards was this member's in it.
	as := m.membership()
	marks, lanes, revisions := map[partition]mark{}, map[partition]*lane{}, map[partition]int{}
	m.feed.mu.Lock()
	err := l.err
	for p, other := range m.feed.lanes {
		if other.err == nil && other.revision > other.committed {
			marks[p], lanes[p], revisions[p] = other.markLocked(), other, other.revision
		}
	}
	m.feed.mu.Unlock()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	outcomes := m.client.commit(ctx, as, m.topicIDs(), marks)
	for p, other := range lanes {
		if outcomes[p] == nil {
			other.committed = revisions[p]
		}
	}
	return outcomes[l.partition]
}
