package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/source"
)

const releaseTimeout = time.Second

// lane is a source.Lane and a source.Holder.
type lane struct {
	member    *member
	feed      *feed
	partition partition
	tenure    *tenure
	// arrived receives when there are new records or an error.
	arrived  chan struct{}
	released chan struct{}

	// claimed belongs to Fetch.
	claimed bool
	// committed is the last revision that the broker has. It belongs to whoever is committing.
	committed int

	// The rest is guarded by the feed's mutex.
	err error
	// inHand have been fetched and not acknowledged; waiting come after them.
	inHand, waiting []record
	waitingBytes    int
	// next is where the feed goes on.
	next position
	// This reader or an earlier one may have had the offsets below handedBelow.
	handedBelow int64
	// revision counts the changes to the lane's mark.
	revision  int
	releasing bool
	paused    bool
	// fed means that the records that the client returns follow on next.
	fed bool
	// shed means that the feed has dropped the partition until the next Fetch.
	shed bool
	// movedAt is when the first of waiting came to be the first.
	movedAt time.Time
}

func newLane(m *member, p partition, owned *tenure, from position, inheritedBelow int64) *lane {
	return &lane{
		member: m, feed: m.feed, partition: p, tenure: owned, arrived: make(chan struct{}, 1), released: make(chan struct{}),
		next: from, handedBelow: inheritedBelow, revision: 1,
	}
}

func (l *lane) Name() string { return l.partition.String() }

func (l *lane) Revoked() <-chan struct{} { return l.tenure.revoked }

// HoldThroughOutages is because the group would not give a released lane to another replica.
func (l *lane) HoldThroughOutages() {}

func (l *lane) Fetch(ctx context.Context) ([]source.Entry, error) {
	// The first commit tells the next reader that there was one, even if this one dies.
	if !l.claimed {
		if err := l.member.commit(ctx, l); err != nil {
			return nil, err
		}
		l.claimed = true
	}
	for {
		if entries, err := l.feed.take(l); len(entries) > 0 || err != nil {
			return entries, err
		}
		select {
		case <-l.arrived:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *lane) Ack(ctx context.Context, entries []source.Entry) error {
	l.feed.mu.Lock()
	l.feed.settleLocked(l, min(len(entries), len(l.inHand)))
	l.revision++
	l.feed.mu.Unlock()
	return l.member.commit(ctx, l)
}

// oldestLocked returns the first record that is not acknowledged. If there is none,
// it has only a position, which is past any markers of transactions.
func (l *lane) oldestLocked() record {
	switch {
	case len(l.inHand) > 0:
		return l.inHand[0]
	case len(l.waiting) > 0:
		return l.waiting[0]
	default:
		return record{at: l.next}
	}
}

func (l *lane) markLocked() mark {
	if l.releasing {
		return mark{l.oldestLocked().at, fmt.Sprintf(releasedNote, l.handedBelow)}
	}
	return mark{l.oldestLocked().at, readingNote}
}

func (l *lane) Renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := l.member.heartbeats.get(ctx, l.member.heartbeat)
	l.feed.mu.Lock()
	defer l.feed.mu.Unlock()
	return cmp.Or(l.err, err)
}

func (l *lane) Backlog(ctx context.Context) (source.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ends, err := l.member.stableEnds(ctx)
	end, found := ends[l.partition]
	if !found && err != nil {
		return source.Backlog{}, err
	}
	l.feed.mu.Lock()
	defer l.feed.mu.Unlock()
	oldest := l.oldestLocked()
	backlog := source.Backlog{Entries: max(end, l.next.offset) - oldest.at.offset}
	if oldest.sentAt > 0 {
		backlog.Age = max(0, time.Since(time.UnixMilli(oldest.sentAt)))
	}
	return backlog, nil
}

// Release notes how far this reader got, so that the next one sends the live
// events after that. It leaves the partition with this replica.
func (l *lane) Release(ctx context.Context) error {
	defer l.member.release(l)
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	l.feed.mu.Lock()
	l.releasing = true
	l.revision++
	l.feed.mu.Unlock()
	return l.member.commit(ctx, l)
}
