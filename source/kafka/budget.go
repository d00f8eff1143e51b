package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/source"
)

// All lanes share one budget, so that memory does not grow with their number. A lane
// may always have its equal share, and more while the others leave room.
const (
	// batchesInHand is how many full batches all holders together may have.
	batchesInHand = 3
	// Once the waiting records weigh one batch, the partitions past their share are
	// paused. But Kafka sends a producer's batch whole, however small the share. So
	// at batchesWaiting the feed stops, and drops the records of lanes that stall.
	batchesWaiting = 4
	stallTime      = 2 * time.Second

	minFetchBytes = 16 << 10
)

func (f *feed) queueLocked(l *lane, records []record) {
	if len(l.waiting) == 0 {
		l.movedAt = time.Now()
	}
	l.waiting = append(l.waiting, records...)
	f.addWaitingLocked(l, weigh(records))
	signal(l.arrived)
}

// handOverLocked moves a batch from waiting to inHand.
func (f *feed) handOverLocked(l *lane) []record {
	allowance := func(batch, inHand int) int { return min(batch, max(1, batch/len(f.lanes), batchesInHand*batch-inHand)) }
	maxEntries, maxBytes := allowance(f.limits.BatchEntries, f.inHandEntries), allowance(f.limits.BatchBytes, f.inHandBytes)
	count, bytes := 0, 0
	for ; count < min(len(l.waiting), maxEntries) && bytes < maxBytes; count++ {
		bytes += l.waiting[count].weight
	}
	l.inHand, l.waiting, l.movedAt = append(l.inHand, l.waiting[:count]...), dropFirst(l.waiting, count), time.Now()
	f.inHandEntries, f.inHandBytes = f.inHandEntries+count, f.inHandBytes+bytes
	f.addWaitingLocked(l, -bytes)
	return l.inHand[len(l.inHand)-count:]
}

// settleLocked forgets the first records in hand.
func (f *feed) settleLocked(l *lane, count int) {
	f.inHandEntries, f.inHandBytes = f.inHandEntries-count, f.inHandBytes-weigh(l.inHand[:count])
	l.inHand = dropFirst(l.inHand, count)
}

// shedLocked drops the lane's waiting records, to be fetched again when it asks for more.
func (f *feed) shedLocked(l *lane) {
	if len(l.waiting) > 0 {
		l.next = l.waiting[0].at
	}
	l.waiting, l.shed, l.fed = nil, true, false
	f.addWaitingLocked(l, -l.waitingBytes)
	f.interrupt()
}

func (f *feed) addWaitingLocked(l *lane, bytes int) {
	l.waitingBytes, f.waitingBytes = l.waitingBytes+bytes, f.waitingBytes+bytes
	if bytes < 0 {
		signal(f.room)
	}
	pause := f.waitingBytes > f.limits.BatchBytes && l.waitingBytes > f.limits.BatchBytes/len(f.lanes)
	if pause && !l.paused {
		f.client.PauseFetchPartitions(byTopic(l.partition))
	} else if !pause && l.paused {
		f.client.ResumeFetchPartitions(byTopic(l.partition))
	}
	l.paused = pause
}

// awaitRoom reports whether there is room for a poll, or else waits a while for some.
func (f *feed) awaitRoom(ctx context.Context) bool {
	f.mu.Lock()
	full := f.waitingBytes >= batchesWaiting*f.limits.BatchBytes
	if full {
		for _, l := range f.lanes {
			if len(l.waiting) > 0 && time.Since(l.movedAt) > stallTime {
				f.shedLocked(l)
			}
		}
	}
	f.mu.Unlock()
	if full {
		select {
		case <-f.room:
		case <-time.After(stallTime / 4):
		case <-ctx.Done():
		}
	}
	return !full
}

func weigh(records []record) (bytes int) {
	for i := range records {
		bytes += records[i].weight
	}
	return bytes
}

// dropFirst lets go of the records' payloads, and of the array once most of it is unused.
func dropFirst(records []record, count int) []record {
	clear(records[:count])
	if rest := records[count:]; len(rest) > count {
		return rest
	} else if len(rest) > 0 {
		return slices.Clone(rest)
	}
	return nil
}

// fetchSizer sets the size of a request, which Kafka counts in compressed bytes,
// so that each broker's response weighs about half a batch once it is opened.
type fetchSizer struct {
	target int

	mu sync.Mutex
	// expansion is the greatest since the last adjustment.
	expansion float64
}

func newFetchSizer(limits source.Limits) *fetchSizer {
	return &fetchSizer{target: limits.BatchBytes / 2}
}

// OnFetchBatchRead is a hook of the client.
func (s *fetchSizer) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expansion = max(s.expansion, float64(batch.UncompressedBytes+batch.NumRecords*recordOverhead)/float64(max(1, batch.CompressedBytes)))
}

func (s *fetchSizer) adjust(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expansion > 0 {
		size := int32(max(minFetchBytes, float64(s.target)/max(1, s.expansion)))
		c.UpdateFetchMaxBytes(size, size)
	}
	s.expansion = 0
}
