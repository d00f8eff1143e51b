package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/source"
)

// tenure is one spell as a partition's owner.
type tenure struct {
	// revoked is closed when the spell ends.
	revoked chan struct{}
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for p := range each(added) {
		m.owned[p] = cmp.Or(m.owned[p], &tenure{revoked: make(chan struct{})})
	}
	m.failure = nil
	signal(m.dealt)
}

// revoked holds the rebalance up while the lanes' holders acknowledge what they have.
func (m *member) revoked(ctx context.Context, _ *kgo.Client, lost map[string][]int32) {
	m.mu.Lock()
	held := m.revokeLocked(slices.Collect(each(lost)))
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, source.RevokeGrace+releaseTimeout)
	defer cancel()
	for _, l := range held {
		select {
		case <-l.released:
		case <-ctx.Done():
			m.feed.fail(l, source.ErrTaken)
		}
	}
}

// revokeLocked returns the partitions' lanes that have a holder.
func (m *member) revokeLocked(partitions []partition) (held []*lane) {
	for _, p := range partitions {
		if owned := m.owned[p]; owned != nil {
			close(owned.revoked)
			delete(m.owned, p)
		}
	}
	m.offered = slices.DeleteFunc(m.offered, func(l *lane) bool {
		if m.owned[l.partition] == nil {
			delete(m.lanes, l.partition)
		}
		return m.owned[l.partition] == nil
	})
	for _, p := range partitions {
		if l := m.lanes[p]; l != nil {
			held = append(held, l)
		}
	}
	return held
}

// unread returns the partitions that are owned and have no lane. A nil member has none.
func (m *member) unread() map[partition]*tenure {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	unread := maps.Clone(m.owned)
	maps.DeleteFunc(unread, func(p partition, _ *tenure) bool { return m.lanes[p] != nil })
	return unread
}

// offer drops a lane whose partition was away meanwhile, since its offsets may be old.
func (m *member) offer(l *lane) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.owned[l.partition] == l.tenure {
		m.lanes[l.partition], m.offered = l, append(m.offered, l)
	}
}

// handOut returns nil if no lane is on offer, as with a nil member.
func (m *member) handOut() *lane {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.offered) == 0 {
		return nil
	}
	l := m.offered[0]
	m.offered = slices.Delete(m.offered, 0, 1)
	m.feed.add(l)
	return l
}

func (m *member) release(l *lane) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.feed.remove(l)
	delete(m.lanes, l.partition)
	close(l.released)
	if m.owned[l.partition] != nil {
		signal(m.dealt)
	}
}
