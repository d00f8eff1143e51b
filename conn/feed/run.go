package feed

import (
	"slices"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
)

// What does not fit among the early runs is read from the store instead.
const (
	maxEarlyRuns  = 32
	maxEarlyBytes = 64 << 10
)

// Run is a stretch of committed entries that was pushed to this replica. Runs
// may be lost, repeated, reordered, or left over from an erased history.
type Run struct {
	After   inbox.Position
	Entries []fanout.Entry
}

func (r Run) lastSeq() int64 { return r.After.Seq + int64(len(r.Entries)) }

// tagAt returns the tag at a sequence from After's to the last.
func (r Run) tagAt(seq int64) int64 {
	if seq == r.After.Seq {
		return r.After.Tag
	}
	return r.Entries[seq-r.After.Seq-1].Tag
}

func (r Run) size() (bytes int) {
	for i := range r.Entries {
		bytes += len(r.Entries[i].Frame)
	}
	return bytes
}

// Receive gives the sink whatever the run lets follow the position.
func (f *Feed) Receive(run Run, sink Sink) Step {
	f.highest = max(f.highest, run.lastSeq())
	switch {
	case f.phase == due || f.phase == blocked:
		return Rest
	case f.phase == fetching:
		f.keep(run)
		return Rest
	case run.After.Seq > f.position.Seq:
		f.keep(run)
	case !f.relay(run, sink):
		return f.block()
	}
	return f.advance(sink)
}

func (f *Feed) keep(run Run) {
	bytes := run.size()
	for _, other := range f.early {
		bytes += other.size()
	}
	if len(f.early) >= maxEarlyRuns || bytes > maxEarlyBytes {
		// It is never compared with the position, so the store must be asked.
		f.doubted = true
		return
	}
	place := len(f.early)
	for place > 0 && f.early[place-1].After.Seq > run.After.Seq {
		place--
	}
	f.early = slices.Insert(f.early, place, run)
}

// advance relays the early runs whose turn has come, and decides what is next.
func (f *Feed) advance(sink Sink) Step {
	for len(f.early) > 0 && f.early[0].After.Seq <= f.position.Seq {
		if !f.relay(f.early[0], sink) {
			return f.block()
		}
		f.early = f.early[1:]
	}
	switch {
	case f.doubted:
		return f.fetch()
	case f.highest <= f.position.Seq:
		f.phase, f.early = current, nil
	case f.phase == current:
		f.phase = waiting
		return Wait
	}
	return Rest
}

// relay sends the new part of a run that starts at or before the position. It
// reports false if the sink filled up.
func (f *Feed) relay(run Run, sink Sink) bool {
	if last := run.lastSeq(); last < f.position.Seq {
		// Tags never decrease along one log.
		f.doubted = f.doubted || run.tagAt(last) > f.position.Tag
		return true
	}
	if run.tagAt(f.position.Seq) != f.position.Tag {
		f.doubted = true
		return true
	}
	for _, entry := range run.Entries[f.position.Seq-run.After.Seq:] {
		next := inbox.Position{Seq: f.position.Seq + 1, Tag: entry.Tag}
		if !sink.Relay(next, entry.Frame) {
			return false
		}
		f.position = next
	}
	return true
}
