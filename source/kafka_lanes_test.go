package source_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/belfry-gateway/belfry/source"
)

// producer writes to the partition that a record names.
func (l kafkaLog) producer(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(l.server.Addrs()...), kgo.DefaultProduceTopic(l.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}, options...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func produce(t *testing.T, client *kgo.Client, partition int, payloads ...string) {
	t.Helper()
	records := make([]*kgo.Record, len(payloads))
	for i, payload := range payloads {
		records[i] = &kgo.Record{Partition: int32(partition), Value: []byte(payload)}
	}
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// kafkaNumbers returns the payloads 0, 1 and so on, padded with spaces.
func kafkaNumbers(count, size int) []string {
	payloads := make([]string, count)
	for i := range payloads {
		payloads[i] = fmt.Sprintf("%-*d", size, i)
	}
	return payloads
}

func partitionOf(t *testing.T, reader *heldReader) int {
	_, index, _ := strings.Cut(reader.Reader.(source.Lane).Name(), "/")
	number, err := strconv.Atoi(index)
	must(t, err)
	return number
}

// acquireLanes returns a topic's lanes by their partitions.
func acquireLanes(t *testing.T, s source.Source, count int) []*heldReader {
	lanes := make([]*heldReader, count)
	for range count {
		reader := acquire(t, s)
		lanes[partitionOf(t, reader)] = reader
	}
	return lanes
}

func TestKafkaHandsARevokedLaneOverAtWhatWasStored(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 2)
	producer, lanes := l.producer(t), acquireLanes(t, l.open(t, roomy), 2)
	var inHand [2][]source.Entry
	for i, lane := range lanes {
		produce(t, producer, i, "stored", "in hand")
		inHand[i] = expect(t, lane, "stored", "in hand")
	}
	other := l.open(t, roomy)
	expectKeptOut(t, other)
	moved := 0
	select {
	case <-lanes[0].Reader.(source.Lane).Revoked():
	case <-lanes[1].Reader.(source.Lane).Revoked():
		moved = 1
	case <-time.After(patience):
		t.Fatal("no lane was revoked")
	}
	must(t, lanes[moved].Ack(t.Context(), inHand[moved][:1]))
	must(t, lanes[moved].Release(t.Context()))
	produce(t, producer, moved, "between readers")

	select {
	case <-other.(*brokerSource).Source.(source.Lanes).Dealt():
	case <-time.After(patience):
		t.Fatal("the other replica was told of no lane")
	}
	if got := expect(t, acquire(t, other), "in hand", "between readers"); !got[0].Inherited || got[1].Inherited {
		t.Errorf("only the first was had before: %+v", got)
	}
	kept := lanes[1-moved]
	must(t, kept.Renew(t.Context()))
	must(t, kept.Ack(t.Context(), inHand[1-moved]))
	produce(t, producer, 1-moved, "next")
	expect(t, kept, "next")
}

func TestKafkaStartsAReleasedLaneAgainAtItsCommit(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	opened := l.open(t, roomy)
	l.add(t, "1")
	reader := acquire(t, opened)
	l.add(t, "2", "3")
	first := expect(t, reader, "1", "2", "3")
	if !first[0].Inherited || first[1].Inherited {
		t.Errorf("only the first is older than the group: %+v", first)
	}
	l.server.Cluster().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.RebalanceInProgress, Count: 2})
	must(t, reader.Ack(t.Context(), first[:1]))
	must(t, reader.Release(t.Context()))
	if again := expect(t, acquire(t, opened), "2", "3")[0]; again.Position != "0:1" || again.Scope != first[1].Scope || !again.Inherited {
		t.Errorf("%+v came again as %+v", first[1], again)
	}
}

// A new leader of the stand-in may disown the last one's epoch, as after an unclean
// election. The client then goes back, and no live event must be sent twice.
func TestKafkaFollowsANewLeader(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 1)
	reader, cluster := acquire(t, l.open(t, roomy)), l.server.Cluster()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for i, payload := range kafkaNumbers(3, 1) {
		l.add(t, payload)
		for found := false; !found; {
			entries, err := reader.Fetch(ctx)
			must(t, err)
			must(t, reader.Ack(ctx, entries))
			for _, entry := range entries {
				if found = string(entry.Payload) == payload; found == entry.Inherited {
					t.Errorf("after %d moves, got %+v", i, entry)
				}
			}
		}
		expectBacklog(t, reader, 0)
		must(t, cluster.MoveTopicPartition(l.topic, 0, (cluster.LeaderFor(l.topic, 0)+1)%3))
		time.Sleep(600 * time.Millisecond) // Until the client has met a leader with nothing new.
	}
}

// Each lane that leaves makes the client stop its fetching and start it again.
func TestKafkaFeedsALaneAfterOthersLeaveInQuickSuccession(t *testing.T) {
	t.Parallel()
	l := newKafkaLog(t, 3)
	producer, lanes := l.producer(t), acquireLanes(t, l.open(t, roomy), 3)
	for i, lane := range lanes {
		produce(t, producer, i, "before")
		expect(t, lane, "before")
	}
	for _, lane := range lanes[1:] {
		must(t, lane.Release(t.Context()))
	}
	for _, payload := range kafkaNumbers(2, 1) {
		produce(t, producer, 0, payload)
		expect(t, lanes[0], payload)
	}
}

// The stalled lanes are sent more than the whole budget, each in one batch.
func TestKafkaStalledLanesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	l, limits := newKafkaLog(t, 4), roomy
	limits.BatchBytes = 16 << 10
	producer, payloads := l.producer(t), kafkaNumbers(20, 4000)
	for i := 1; i < 4; i++ {
		produce(t, producer, i, payloads...)
	}
	lanes := acquireLanes(t, l.open(t, limits), 4)
	expect(t, lanes[1], payloads[0])
	for _, payload := range kafkaNumbers(3, 1) {
		produce(t, producer, 0, payload)
		must(t, lanes[0].Ack(t.Context(), expect(t, lanes[0], payload)))
	}
	expect(t, lanes[1], payloads[1:]...)
}

// Small limits make the lanes pause and resume all the time, and one stalls long enough to be shed.
func TestKafkaLanesSkipNothingThroughPausesAndReleases(t *testing.T) {
	t.Parallel()
	const partitions, each = 4, 1500
	l := newKafkaLog(t, partitions)
	producer := l.producer(t, kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range partitions {
		produce(t, producer, i, kafkaNumbers(each, 20)...)
	}
	opened := l.open(t, source.Limits{BatchEntries: 200, BatchBytes: 32 << 10, EntryBytes: 100, Lease: patience})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	var readers sync.WaitGroup
	stored, turns, finished := make([]int, partitions), make([]uint64, partitions), make(chan int, partitions)
	read := func(lane source.Reader, i int) (err error) {
		defer func() { err = errors.Join(err, lane.Release(ctx)) }()
		turns[i]++
		for random := rand.New(rand.NewPCG(uint64(i), turns[i])); stored[i] < each; {
			entries, err := lane.Fetch(ctx)
			if err != nil {
				return err
			}
			for j, entry := range entries {
				if want := fmt.Sprintf("%-20d", stored[i]+j); string(entry.Payload) != want {
					return fmt.Errorf("partition %d gave %s in place of %s", i, entry.Payload, want)
				}
			}
			if i == 0 && stored[i] == 0 {
				time.Sleep(3 * time.Second)
			} else if random.IntN(8) == 0 {
				return nil
			}
			if err := lane.Ack(ctx, entries); err != nil {
				return err
			}
			stored[i] += len(entries)
		}
		return nil
	}
	for len(finished) < partitions && ctx.Err() == nil {
		lane, err := opened.Acquire(ctx)
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		i := partitionOf(t, &heldReader{Reader: lane})
		if stored[i] == each {
			finished <- i
			continue
		}
		readers.Go(func() {
			if err := read(lane, i); err != nil {
				t.Error(err)
				cancel()
			}
		})
	}
	readers.Wait()
	if len(finished) < partitions {
		t.Errorf("stored only %v", stored)
	}
}
