package kafka

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/source"
)

var testLimits = source.Limits{BatchEntries: 2000, BatchBytes: 1 << 20, EntryBytes: 1 << 20}

// idleFeed is not run, so its client never connects.
func idleFeed(t *testing.T, count int) (*feed, []*lane) {
	f, err := newFeed([]kgo.Opt{kgo.SeedBrokers("127.0.0.1:1")}, testLimits, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.client.close)
	lanes := make([]*lane, count)
	for i := range lanes {
		lanes[i] = newLane(&member{feed: f}, partition{"t", int32(i)}, nil, position{}, 0)
		f.add(lanes[i])
	}
	return f, lanes
}

func send(f *feed, l *lane, count int) {
	f.fed[l.partition], l.fed = l, true
	fetched := kgo.FetchTopicPartition{Topic: "t", FetchPartition: kgo.FetchPartition{Partition: l.partition.index}}
	for i := range int64(count) {
		fetched.Records = append(fetched.Records, &kgo.Record{Offset: l.next.offset + i, Value: make([]byte, 200)})
	}
	f.deliver(fetched)
}

func TestStalledLanesHoldNoMoreForBeingMany(t *testing.T) {
	const sent, weight = 600, 200 + recordOverhead
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, count := range []int{1, 20, 300} {
		f, lanes := idleFeed(t, count)
		for _, l := range lanes {
			for !f.awaitRoom(interrupted) {
				for _, stalled := range lanes {
					stalled.movedAt = stalled.movedAt.Add(-stallTime - time.Second)
				}
			}
			send(f, l, sent)
			for range batchesInHand {
				if _, err := f.take(l); err != nil {
					t.Fatal(err)
				}
			}
			if len(l.inHand) == 0 {
				t.Fatalf("lane %s of %d was given nothing", l.Name(), count)
			}
		}
		held := 0
		for _, l := range lanes {
			held += weigh(l.inHand) + weigh(l.waiting)
			if want := int64(len(l.inHand) + len(l.waiting)); l.next.offset != want {
				t.Fatalf("lane %s would go on at %d, not %d", l.Name(), l.next.offset, want)
			}
		}
		if limit := (2*batchesInHand+batchesWaiting)*testLimits.BatchBytes + sent*weight; held > limit {
			t.Errorf("%d lanes hold %d bytes, and the limit is %d", count, held, limit)
		}
		for _, l := range lanes {
			f.remove(l)
		}
		if paused := f.client.PauseFetchPartitions(nil); f.waitingBytes != 0 || f.inHandBytes != 0 || f.inHandEntries != 0 || len(paused) > 0 {
			t.Errorf("without lanes, the sums are %d, %d and %d, and %v are paused", f.waitingBytes, f.inHandBytes, f.inHandEntries, paused)
		}
	}
}

func TestABusyLaneUsesTheRoomOfIdleOnesAndIsThenPaused(t *testing.T) {
	f, lanes := idleFeed(t, 100)
	if send(f, lanes[0], 2000); lanes[0].paused {
		t.Error("paused with room to spare")
	}
	send(f, lanes[0], 500)
	send(f, lanes[1], 1)
	if paused := f.client.PauseFetchPartitions(nil)["t"]; len(paused) != 1 || paused[0] != 0 {
		t.Errorf("the partitions %v are paused", paused)
	}
	if entries, _ := f.take(lanes[0]); len(entries) != testLimits.BatchEntries || lanes[0].paused {
		t.Errorf("took %d entries, and paused is %v", len(entries), lanes[0].paused)
	}
}
