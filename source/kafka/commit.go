package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	outcomes := m.send(ctx, marks, func() error {
		m.feed.mu.Lock()
		defer m.feed.mu.Unlock()
		for _, other := range lanes {
			if other.err != nil {
				return kerr.RebalanceInProgress // The next attempt leaves that lane out.
			}
		}
		return nil
	})
	for p, other := range lanes {
		if outcomes[p] == nil {
			other.committed = revisions[p]
		}
	}
	return outcomes[l.partition]
}

// send returns each partition's outcome. The client first waits for a rebalance
// to end, and then asks check whether the marks are still good.
func (m *member) send(ctx context.Context, marks map[partition]mark, check func() error) map[partition]error {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for p, next := range marks {
		if offsets[p.topic] == nil {
			offsets[p.topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[p.topic][p.index] = kgo.EpochOffset{Epoch: next.epoch, Offset: next.offset}
	}
	names := map[[16]byte]string{}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			names[topic.TopicID] = topic.Topic
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(marks[partition{topic.Topic, p.Partition}].note)
			}
		}
		return check()
	})
	outcomes := map[partition]error{}
	m.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		for p := range marks {
			outcomes[p] = cmp.Or[error](err, kerr.UnknownServerError)
		}
		if err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				outcomes[partition{cmp.Or(topic.Topic, names[topic.TopicID]), p.Partition}] = kerr.ErrorForCode(p.ErrorCode)
			}
		}
	})
	return outcomes
}
