// Package feed is the state machine that keeps one client's place in an inbox's
// log. It does no I/O and reads no clock: its owner reports what happened, and
// carries out the Step that comes back.
package feed

import "github.com/belfry-gateway/belfry/inbox"

// Sink takes a client's frames, in order.
type Sink interface {
	// Relay takes an entry's ready-made frame, or reports that there is no room.
	Relay(at inbox.Position, frame []byte) bool
	// Entry takes an entry from the store, or reports that there is no room.
	Entry(entry *inbox.Entry, replayed bool) bool
	// Reset and Synced are small and rare, so there is always room for them.
	Reset(at inbox.Position, reason string)
	Synced(at inbox.Position, counts inbox.Counts)
}

// Step is what a feed asks of its owner.
type Step uint8

const (
	// Rest asks for nothing new.
	Rest Step = iota
	// Wait asks for a call of GapExpired after a short while.
	Wait
	// Fetch asks for a call of BeginFetch, and then of Apply or FetchFailed.
	Fetch
)

type phase uint8

const (
	fetching phase = iota // a page is being read
	current               // nothing is known to be missing
	waiting               // an entry is missing, but may be on its way
	due                   // a fetch has been asked for
	blocked               // the sink is full, and entries are left over
)

// Feed is one client's place in a log. The zero Feed awaits its first page,
// which goes to Open. It is not safe for concurrent use.
type Feed struct {
	position inbox.Position
	// highest is the highest sequence heard of since the last fetch began. What
	// was heard before is in that fetch's snapshot, or has been erased.
	highest int64
	// storedBefore is the head's sequence when the stream opened.
	storedBefore int64
	// early holds runs that came ahead of their turn.
	early []Run
	phase phase
	// doubted says that the position may no longer be in the log.
	doubted    bool
	owesSynced bool
}

// Position is the place up to which the sink has been given everything.
func (f *Feed) Position() inbox.Position { return f.position }

// Open applies the first page. If resetReason is set, the client's cursor was
// unusable, and the page was read from now.
func (f *Feed) Open(page *inbox.Page, resetReason string, sink Sink) Step {
	f.position, f.storedBefore, f.owesSynced = page.Start, page.Head.Seq, true
	if resetReason != "" {
		sink.Reset(page.Start, resetReason)
	}
	return f.Apply(page, sink)
}

// BeginFetch returns the position after which to read a page. The read must
// start after this call.
func (f *Feed) BeginFetch() inbox.Position {
	f.phase, f.highest, f.doubted, f.early = fetching, 0, false, nil
	return f.position
}

// FetchFailed reports that the page could not be read.
func (f *Feed) FetchFailed() Step { return f.fetch() }

// Apply gives the sink as much of a page as it takes. A fetch that finds nothing
// new sends nothing.
func (f *Feed) Apply(page *inbox.Page, sink Sink) Step {
	if page.Loss != "" {
		f.storedBefore, f.owesSynced = 0, true
		sink.Reset(page.Reached, string(page.Loss))
	}
	f.owesSynced = f.owesSynced || page.Reached != f.position
	for i := range page.Entries {
		entry := &page.Entries[i]
		if !sink.Entry(entry, entry.Seq <= f.storedBefore) {
			return f.block()
		}
		f.position = entry.Position
	}
	f.position = page.Reached
	if f.position.Seq < page.Head.Seq {
		return f.fetch()
	}
	if f.owesSynced {
		f.owesSynced = false
		sink.Synced(f.position, page.Head.Counts)
	}
	f.phase = current
	return f.advance(sink)
}

// Hint reports that the log has reached seq, and that no frames will say so.
func (f *Feed) Hint(seq int64) Step {
	f.highest = max(f.highest, seq)
	if seq > f.position.Seq && f.following() {
		return f.fetch()
	}
	return Rest
}

// Observe reports the log's head, as read at some moment in the past.
func (f *Feed) Observe(head inbox.Position) Step {
	switch {
	case f.phase == fetching:
		// The page under way may be from a history that this head has replaced.
		return f.Doubt()
	case head == f.position:
		return Rest
	case head.Seq <= f.position.Seq:
		return f.Doubt()
	}
	// The entries' frames may be about to arrive, so this counts as a gap.
	f.highest = max(f.highest, head.Seq)
	if f.phase != current {
		return Rest
	}
	f.phase = waiting
	return Wait
}

// Doubt reports that the log may have been erased or rewritten.
func (f *Feed) Doubt() Step {
	f.doubted = true
	if f.following() {
		return f.fetch()
	}
	return Rest
}

// GapExpired ends a Wait.
func (f *Feed) GapExpired() Step {
	if f.phase == waiting {
		return f.fetch()
	}
	return Rest
}

// Drained reports that a sink that was full has room again.
func (f *Feed) Drained() Step {
	if f.phase == blocked {
		return f.fetch()
	}
	return Rest
}

// following reports whether runs can go straight to the sink.
func (f *Feed) following() bool { return f.phase == current || f.phase == waiting }

func (f *Feed) fetch() Step {
	f.phase, f.early = due, nil
	return Fetch
}

func (f *Feed) block() Step {
	f.phase, f.early, f.owesSynced = blocked, nil, true
	return Rest
}
