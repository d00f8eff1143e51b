package conn

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// namedMembers takes a topic's name as the list of its members, and a second to say so.
type namedMembers struct{ questions atomic.Int64 }

func (m *namedMembers) Members(_ context.Context, tenant identity.Tenant, topic string, users []string) ([]string, error) {
	m.questions.Add(1)
	time.Sleep(time.Second)
	if topic == "unreadable" || tenant != acme {
		return nil, inbox.ErrUnavailable
	}
	return slices.DeleteFunc(slices.Clone(users), func(user string) bool { return !strings.Contains(topic, user) }), nil
}

func topicMessage(topic, title string) fanout.Message {
	message := liveMessage(acme.Key(), title)
	message.Topic = topic
	return message
}

func TestTopicReachesItsMembersInOrder(t *testing.T) {
	members := new(namedMembers)
	simulate(t, func(t *testing.T, r *rig) {
		first, second := r.connect(WebSocket, ada), r.connect(SSE, bob)
		r.announce(topicMessage("unreadable", "lost"))
		time.Sleep(time.Millisecond)
		r.announce(topicMessage("ada", "1"), topicMessage("ada.bob", "2"), topicMessage("empty", "3"), topicMessage("ada", "4"), topicMessage("bob", "5"))

		began := time.Now()
		r.publish(ada, "not held up")
		first.expect("notification not held up")
		within(t, began, 0, 0)

		first.expect("live 1", "live 2", "live 4")
		second.expect("live 2", "live 5")
		same(t, "questions", members.questions.Load(), 5)
		same(t, "drops", testutil.ToFloat64(r.hub.metrics.droppedByStore), 1)
	}, func(o *Options) { o.Members = members })
}

func TestLiveEventsLeaveUsersOut(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		first, second := r.connect(WebSocket, ada), r.connect(SSE, bob)
		except := func(message fanout.Message, users ...string) fanout.Message {
			message.Kind, message.Users = fanout.KindLiveExcept, users
			return message
		}
		everyone := func(title string) fanout.Message { return liveMessage(acme.Key(), title) }
		r.announce(everyone("1"), except(everyone("2"), "ada", "cy"), everyone("3"), except(everyone("4"), "bob"))
		r.announce(except(topicMessage("ada.bob", "5"), "ada", "bob"), except(topicMessage("ada.bob", "6"), "ada"), topicMessage("ada.bob", "7"))
		first.expect("live 1", "live 3", "live 4", "live 7")
		second.expect("live 1", "live 2", "live 3", "live 6", "live 7")
	}, func(o *Options) { o.Members = new(namedMembers) })
}

func TestTopicEventsThatWaitAreBounded(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p := r.connect(WebSocket, ada)
		r.announce(topicMessage("ada", "first"))
		time.Sleep(time.Millisecond)
		large := topicMessage("empty", strings.Repeat("x", topicBudget/4))
		r.announce(slices.Repeat([]fanout.Message{large}, 10)...)
		same(t, "drops", testutil.ToFloat64(r.hub.metrics.droppedByReplica), 6)
		time.Sleep(3 * time.Second)
		r.announce(topicMessage("ada", "later"))
		p.expect("live first", "live later")
	}, func(o *Options) { o.Members = new(namedMembers) })
}
