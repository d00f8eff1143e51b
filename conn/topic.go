package conn

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/belfry-gateway/belfry/internal/gather"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const (
	topicWorkers = 4
	topicBatch   = 256
	// topicBudget bounds the bytes that wait for one worker.
	topicBudget = 4 << 20
	// membersChunk bounds the users in one question to the store.
	membersChunk = 5000
)

// Members knows who belongs to a topic.
type Members interface {
	// Members returns those of the users who are members, in any order.
	Members(ctx context.Context, tenant identity.Tenant, topic string, users []string) ([]string, error)
}

// topicQueue holds live events until their audience is known. A tenant always
// uses the same queue, and a queue has one worker, so its events keep their order.
type topicQueue struct {
	hub      *Hub
	arrivals *gather.Queue[arrival]
	bytes    atomic.Int64
}

func (h *Hub) routeToTopic(next arrival) {
	q := h.topics[maphash.String(h.seed, next.Channel)%topicWorkers]
	if q == nil || q.bytes.Load() > topicBudget {
		h.metrics.droppedByReplica.Inc()
		return
	}
	q.bytes.Add(next.weight())
	q.arrivals.Push(next)
}

func (q *topicQueue) run(ctx context.Context) {
	h := q.hub
	q.arrivals.Serve(ctx, topicBatch, func(batch []arrival) {
		for i := range batch {
			q.bytes.Add(-batch[i].weight())
		}
		// These have all arrived already, so one answer is fresh enough for all.
		type subject struct{ channel, topic string }
		audiences := map[subject][]string{}
		for i := range batch {
			message := &batch[i].Message
			about := subject{message.Channel, message.Topic}
			users, known := audiences[about]
			if !known {
				var err error
				if users, err = h.localMembers(ctx, message.Channel, message.Topic); err != nil {
					// Going on would wait out the store's timeout for each of them.
					h.metrics.droppedByStore.Add(float64(len(batch) - i))
					h.options.Logger.Debug("live events were dropped because a topic's members cannot be read", "error", err)
					return
				}
				audiences[about] = users
			}
			if len(batch[i].except) > 0 {
				users = slices.DeleteFunc(slices.Clone(users), batch[i].leavesOut)
			}
			h.routeToUsers(message, users)
		}
	})
}

// localMembers returns the topic's members that have a client on this replica.
func (h *Hub) localMembers(ctx context.Context, tenantKey, topic string) (members []string, _ error) {
	var owner identity.Tenant
	var users []string
	for _, l := range h.lanes {
		l.locked(func() {
			if t := l.tenants[tenantKey]; t != nil {
				owner, users = t.owner, slices.AppendSeq(users, maps.Keys(t.rosters))
			}
		})
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for chunk := range slices.Chunk(users, membersChunk) {
		found, err := h.options.Members.Members(ctx, owner, topic, chunk)
		if err != nil {
			return nil, err
		}
		members = append(members, found...)
	}
	return members, nil
}
