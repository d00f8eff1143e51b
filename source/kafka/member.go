package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// heartbeatInterval is also how soon a member learns of a rebalance.
	heartbeatInterval = 500 * time.Millisecond
	leaveTimeout      = time.Second
)

// member is this replica's place in the group.
type member struct {
	group  string
	limits source.Limits
	log    *slog.Logger
	dealt  chan<- struct{}
	client *client
	feed   *feed
	tasks  *routine.Group

	heartbeats recent[struct{}]
	ends       recent[map[partition]int64]
	// committing holds a token while a commit is on its way.
	committing chan struct{}

	// mu is taken before the feed's.
	mu    sync.Mutex
	ids   topicIDs
	owned map[partition]*tenure
	// lanes have not been released. Those in offered have not been acquired either.
	lanes   map[partition]*lane
	offered []*lane
	// failure is why the last attempt to join failed.
	failure error
}

func newMember(c *consumer, ids topicIDs) (*member, error) {
	m := &member{
		group: c.settings.Group, limits: c.limits, log: c.log, dealt: c.dealt, tasks: routine.NewGroup(c.log),
		committing: make(chan struct{}, 1), ids: ids, owned: map[partition]*tenure{}, lanes: map[partition]*lane{},
	}
	var err error
	if m.feed, err = newFeed(c.options, c.limits, c.log); err != nil {
		return nil, err
	}
	m.client, err = newClient(c.options,
		kgo.ConsumerGroup(m.group), kgo.ConsumeTopics(c.settings.Topics...), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(c.limits.Lease), kgo.HeartbeatInterval(min(heartbeatInterval, c.limits.Lease/5)),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoked), kgo.WithHooks(m),
		// OnGroupManageError follows this, and knows the cause.
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {}),
	)
	if err != nil {
		m.feed.client.close()
		return nil, err
	}
	m.client.PauseFetchTopics(c.settings.Topics...)
	m.tasks.Loop("kafka", m.feed.run)
	m.tasks.Every("kafka", wakeInterval, m.feed.wake)
	// The client keeps a copy of each error until it is polled.
	m.tasks.Loop("kafka", func(ctx context.Context) {
		for ctx.Err() == nil {
			m.client.PollFetches(ctx)
		}
	})
	return m, nil
}

// OnGroupManageError is called when the member is out of the group. The client joins again by itself.
func (m *member) OnGroupManageError(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = m.explain(err)
	for _, l := range m.revokeLocked(slices.Collect(maps.Keys(m.owned))) {
		m.feed.fail(l, m.failure)
	}
}

func (m *member) explain(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration):
		return fmt.Errorf("%w: %w", source.ErrTaken, err)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("join the Kafka group %q, whose broker must allow a session of %s: %w", m.group, m.limits.Lease, err)
	default:
		return fmt.Errorf("take part in the Kafka group %q: %w", m.group, err)
	}
}

// problem says what keeps this replica from reading, if anything does.
func (m *member) problem(ctx context.Context) error {
	m.mu.Lock()
	failure := m.failure
	m.mu.Unlock()
	if failure != nil {
		return failure
	}
	_, err := m.stableEnds(ctx)
	return err
}

// stableEnds are where the partitions end, or else where their first open transactions start.
func (m *member) stableEnds(ctx context.Context) (map[partition]int64, error) {
	return m.ends.get(ctx, func(ctx context.Context) (map[partition]int64, error) {
		m.mu.Lock()
		owned := topicsOf(m.owned)
		m.mu.Unlock()
		return listOffsets(ctx, m.client.admin.ListCommittedOffsets, owned)
	})
}

// follow takes note of new topics. It reports false if one that it knew is gone or
// is another, since the lanes' offsets mean nothing in that one.
func (m *member) follow(ids topicIDs) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, id := range m.ids {
		if now, found := ids[name]; !found || now != id {
			return false
		}
	}
	m.ids = ids
	return true
}

// heartbeat asks the broker whether this is still a member. The client's own
// heartbeats tell nobody of their success.
func (m *member) heartbeat(ctx context.Context) (struct{}, error) {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = m.group
	request.MemberID, request.Generation = m.client.GroupMetadata()
	response, err := request.RequestWith(ctx, m.client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil || betweenGenerations(err) {
		return struct{}{}, nil
	}
	return struct{}{}, m.explain(err)
}

// betweenGenerations reports whether a request came from a member, but during a rebalance.
func betweenGenerations(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration)
}

// leave ends the lanes, and tells the group so that it need not wait out the session.
func (m *member) leave() {
	m.mu.Lock()
	held := m.revokeLocked(slices.Collect(maps.Keys(m.owned)))
	for _, l := range held {
		m.feed.fail(l, source.ErrTaken)
	}
	clear(m.lanes)
	m.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if err := m.client.LeaveGroupContext(ctx); err != nil {
		m.log.Debug("a Kafka session is left to expire", "error", err)
	}
	m.tasks.Stop()
	m.client.close()
	m.feed.client.close()
}
