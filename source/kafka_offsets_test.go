package source_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// reacquire waits for a source that may be down for a while.
func reacquire(t *testing.T, s source.Source) *heldReader {
	t.Helper()
	return acquire(t, &brokerSource{Source: forgiving{s}, limits: roomy})
}

type forgiving struct{ source.Source }

func (f forgiving) Acquire(ctx context.Context) (source.Reader, error) {
	reader, err := f.Source.Acquire(ctx)
	if err != nil {
		return nil, errors.Join(err, source.ErrTaken)
	}
	return reader, nil
}

func TestKafkaLatestSkipsOnlyWhatWasThereAtFirst(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 2)
	producer, settings := l.producer(t), l.with("start: latest")
	produce(t, producer, 0, "old")

	// The first replica ends before it is in the group.
	joins := l.server.Cluster().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, TopLevel: true, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	first := openBroker(t, settings, roomy)
	expectKeptOut(t, first)
	must(t, first.Close())
	joins.Remove()

	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: l.topic, Count: 3}}
	_, err := grow.RequestWith(t.Context(), producer)
	must(t, err)
	producer = l.producer(t)
	for i := range 3 {
		produce(t, producer, i, "new")
	}
	for _, lane := range acquireLanes(t, openBroker(t, settings, roomy), 3) {
		if entry := expect(t, lane, "new")[0]; entry.Inherited {
			t.Errorf("%+v has had no reader", entry)
		}
	}
}

func TestKafkaLatestInAGroupThatReadsAnotherTopic(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	must(t, l.server.Cluster().CreateTopic("other", 1, nil))
	acquire(t, openBroker(t, "kafka: {brokers: '"+l.server.Addrs()[0]+"', topics: other, group: "+l.topic+"}", roomy))
	l.add(t, "old")
	opened := openBroker(t, l.with("start: latest"), roomy)
	expectKeptOut(t, opened)
	l.add(t, "new")
	expect(t, acquire(t, opened), "new")
}

func TestKafkaTakesNoErrorForAMissingCommit(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	first := openBroker(t, l.with("start: latest"), roomy)
	must(t, acquire(t, first).Release(t.Context()))
	must(t, first.Close())
	l.add(t, "waiting")

	var mended atomic.Bool
	cluster := l.server.Cluster()
	id := cluster.TopicInfo(l.topic).TopicID
	cluster.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: l.topic, Topics: []kmsg.OffsetFetchResponseGroupTopic{{
			Topic: l.topic, TopicID: id, Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: -1, ErrorCode: kerr.UnknownTopicID.Code}},
		}}}}
		return response, nil, !mended.Load()
	})
	second := openBroker(t, l.with("start: latest"), roomy)
	expectDown(t, second, "UNKNOWN_TOPIC_ID")
	mended.Store(true)
	expect(t, reacquire(t, second), "waiting")
}

func TestKafkaNoticesANewPartition(t *testing.T) {
	t.Parallel()
	l, limits := newKafkaLog(t, 1), roomy
	limits.Lease = 2 * time.Second
	opened := openBroker(t, l.with("start: latest"), limits)
	acquire(t, opened)
	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: l.topic, Count: 2}}
	_, err := grow.RequestWith(t.Context(), l.producer(t))
	must(t, err)
	produce(t, l.producer(t), 1, "first")
	expect(t, acquire(t, opened), "first")
}

func TestKafkaOffsetsOutsideTheLog(t *testing.T) {
	t.Parallel()
	for name, committed := range map[string]int64{"deleted": 1, "past the end": 100} {
		t.Run(name, func(t *testing.T) {
			l := newKafkaLog(t, 1)
			l.add(t, "0", "1", "2", "3")
			commit := kmsg.NewPtrOffsetCommitRequest()
			commit.Group, commit.Topics = l.topic, []kmsg.OffsetCommitRequestTopic{{
				Topic: l.topic, TopicID: l.server.Cluster().TopicInfo(l.topic).TopicID,
				Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: committed, LeaderEpoch: -1}},
			}}
			_, err := commit.RequestWith(t.Context(), l.producer(t))
			must(t, err)
			must(t, l.server.Cluster().DeleteRecords(l.topic, 0, 2))
			if entry := expect(t, acquire(t, openBroker(t, l.with("start: latest"), roomy)), "2", "3")[0]; !entry.Inherited {
				t.Errorf("%+v passes for new after another program's commit", entry)
			}
		})
	}
}

func TestKafkaReadsATopicThatWasMadeAgainFromItsStart(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	opened := openBroker(t, l.with("start: latest"), roomy)
	reader := acquire(t, opened)
	l.add(t, "same")
	old := expect(t, reader, "same")
	must(t, reader.Ack(t.Context(), old))
	must(t, l.server.Cluster().DeleteTopic(l.topic))
	must(t, l.server.Cluster().CreateTopic(l.topic, 1, nil))
	produce(t, l.producer(t), 0, "same", "next")

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for reader.Renew(ctx) == nil && routine.Sleep(ctx, 20*time.Millisecond) {
		_, _ = opened.Acquire(ctx) // As a replica does all the time.
	}
	_ = reader.Release(ctx) // It has nowhere to commit.
	if entry := expect(t, reacquire(t, opened), "same", "next")[0]; entry.Scope == old[0].Scope {
		t.Errorf("%+v would be taken for a repeat", entry)
	}
}

func TestKafkaGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	opened := l.open(t, roomy)
	reader := acquire(t, opened)
	l.add(t, "1", "2")
	entries := expect(t, reader, "1", "2")
	must(t, reader.Ack(t.Context(), entries[:1]))
	l.server.Stop()
	expectError(t, reader.Ack(t.Context(), entries[1:]), "commit the offset")
	expectError(t, reader.Renew(t.Context()), "Kafka group")
	_ = reader.Release(t.Context()) // The broker is down.
	expectDown(t, opened, "connection refused")
	must(t, l.server.Start())
	l.add(t, "3")
	expect(t, reacquire(t, opened), "2", "3")
}
