package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/source"
)

const (
	// fetchWait is also how long a partition that is resumed may wait for the next request.
	fetchWait    = 250 * time.Millisecond
	wakeInterval = time.Second
	// maxBatchBytes is the most that one compressed batch may hold.
	maxBatchBytes = 128 << 20
)

// feed fetches records for all lanes with one client. budget.go bounds what it holds.
type feed struct {
	client *client
	sizer  *fetchSizer
	limits source.Limits
	log    *slog.Logger
	// room receives when records have left the lanes' queues.
	room chan struct{}
	// fed are the lanes whose partitions the client has. It belongs to run.
	fed map[partition]*lane

	mu    sync.Mutex
	lanes map[partition]*lane
	// interrupt ends the current poll, because fed is out of date.
	interrupt context.CancelFunc
	// These are sums over the lanes.
	waitingBytes, inHandBytes, inHandEntries int
}

func newFeed(options []kgo.Opt, limits source.Limits, log *slog.Logger) (*feed, error) {
	f := &feed{
		sizer: newFetchSizer(limits), limits: limits, log: log, room: make(chan struct{}, 1),
		fed: map[partition]*lane{}, lanes: map[partition]*lane{}, interrupt: func() {},
	}
	var err error
	f.client, err = newClient(options,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker takes an offset, which would count as backlog for good.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(minFetchBytes), kgo.FetchMaxPartitionBytes(minFetchBytes),
		kgo.MaxDecompressBatchBytes(maxBatchBytes), kgo.WithHooks(f.sizer),
	)
	return f, err
}

func (f *feed) add(l *lane) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lanes[l.partition] = l
	f.interrupt()
}

func (f *feed) remove(l *lane) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failLocked(l, source.ErrTaken)
	f.settleLocked(l, len(l.inHand))
	delete(f.lanes, l.partition)
}

// fail ends a lane's reading and committing.
func (f *feed) fail(l *lane, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failLocked(l, err)
}

func (f *feed) failLocked(l *lane, err error) {
	if l.err == nil {
		l.err = err
		f.shedLocked(l)
		signal(l.arrived)
	}
}

func (f *feed) revision(l *lane) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return l.revision
}

// run alone polls and changes the client's partitions, so a poll never returns
// records that were fetched for a partition's earlier lane.
func (f *feed) run(ctx context.Context) {
	for ctx.Err() == nil {
		polling, interrupt := context.WithCancel(ctx)
		f.assign(interrupt)
		for polling.Err() == nil {
			if f.awaitRoom(polling) {
				f.client.PollFetches(polling).EachPartition(f.deliver)
				f.sizer.adjust(f.client)
			}
		}
		interrupt()
	}
}

// wake starts any of the client's fetch loops that has stopped, and resumes no partition. When two
// removals of partitions come close together, franz-go v1.22.3 can miss its own signal to
// start the loop again, and the partitions that remain would then get no more records.
func (f *feed) wake(context.Context) { f.client.ResumeFetchPartitions(nil) }

// assign gives the client the partitions of the lanes that want records.
func (f *feed) assign(interrupt context.CancelFunc) {
	var gone []partition
	added := map[string]map[int32]kgo.Offset{}
	f.mu.Lock()
	for p, l := range f.fed {
		if !l.fed {
			gone = append(gone, p)
			delete(f.fed, p)
		}
	}
	for p, l := range f.lanes {
		if !l.fed && !l.shed {
			if added[p.topic] == nil {
				added[p.topic] = map[int32]kgo.Offset{}
			}
			added[p.topic][p.index] = kgo.NewOffset().At(l.next.offset).WithEpoch(l.next.epoch)
			f.fed[p], l.fed = l, true
		}
	}
	f.interrupt = interrupt
	f.mu.Unlock()
	f.client.RemoveConsumePartitions(byTopic(gone...))
	f.client.AddConsumePartitions(added)
}

func (f *feed) deliver(fetched kgo.FetchTopicPartition) {
	l := f.fed[partition{fetched.Topic, fetched.Partition}]
	if l == nil {
		return
	}
	records := make([]record, 0, len(fetched.Records))
	for _, r := range fetched.Records {
		if !r.Attrs.IsControl() {
			records = append(records, newRecord(r, f.limits))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !l.fed {
		return
	}
	if count := len(fetched.Records); count > 0 {
		if fetched.LogStartOffset > l.next.offset && fetched.Records[0].Offset >= fetched.LogStartOffset {
			warnOfDeleted(f.log, l.partition, l.next.offset, fetched.LogStartOffset)
		}
		last := fetched.Records[count-1]
		l.next = position{last.Offset + 1, last.LeaderEpoch}
		f.queueLocked(l, records)
	}
	if fetched.Err != nil {
		f.handleLocked(l, fetched.Err)
	}
}

func (f *feed) handleLocked(l *lane, err error) {
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
		f.log.Warn("a Kafka partition may have lost its newest messages, so Belfry goes back", "lane", l.Name(), "from", loss.ConsumedTo, "to", loss.ResetTo)
		// The records from there on may have come ahead of this error.
		if l.next.offset == loss.ConsumedTo {
			l.next = position{loss.ResetTo, -1}
		}
	} else if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		f.queueLocked(l, []record{oversizedBatch(batch)})
		l.next, l.fed = position{batch.NextOffset, batch.Epoch}, false
		f.interrupt()
	} else {
		f.failLocked(l, fmt.Errorf("fetch from the Kafka partition %s: %w", l.partition, err))
	}
}

func warnOfDeleted(log *slog.Logger, p partition, from, start int64) {
	log.Warn("Kafka has deleted messages before Belfry read them", "lane", p.String(), "from", from, "count", start-from)
}

// take returns the lane's next batch, or nothing if no record waits.
func (f *feed) take(l *lane) ([]source.Entry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.err != nil {
		return nil, l.err
	}
	if l.shed {
		l.shed = false
		f.interrupt()
	}
	batch := f.handOverLocked(l)
	entries := make([]source.Entry, 0, len(batch))
	for _, r := range batch {
		r.Inherited = r.at.offset < l.handedBelow
		l.handedBelow = max(l.handedBelow, r.at.offset+1)
		entries = append(entries, r.Entry)
	}
	return entries, nil
}
