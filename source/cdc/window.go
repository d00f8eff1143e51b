package cdc

import (
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/belfry-gateway/belfry/source"
)

// window is the entries that were received and are not acknowledged, and knows
// from them how far the slot may move. Its methods may be called concurrently.
type window struct {
	limits source.Limits
	// filled receives when the batch may have an entry, and emptied when it may have room.
	filled, emptied chan struct{}

	mu sync.Mutex
	// batch is what has not been fetched yet.
	batch      []source.Entry
	batchBytes int
	held       []heldEntry
	safe       pglogrepl.LSN
}

type heldEntry struct {
	committedAt time.Time
	// frees is how far the slot may move once the entry is acknowledged. It is 0
	// in the middle of a transaction.
	frees pglogrepl.LSN
}

func newWindow(limits source.Limits, confirmed pglogrepl.LSN) *window {
	return &window{limits: limits, safe: confirmed, filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

// awaitRoom waits until the batch can take an entry, or returns false once stop is closed.
func (w *window) awaitRoom(stop <-chan struct{}) bool {
	for w.full() {
		select {
		case <-w.emptied:
		case <-stop:
			return false
		}
	}
	return true
}

func (w *window) full() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.batch) >= w.limits.BatchEntries || w.batchBytes >= w.limits.BatchBytes
}

func (w *window) add(entry source.Entry, committedAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.batch, w.batchBytes = append(w.batch, entry), w.batchBytes+len(entry.Payload)
	w.held = append(w.held, heldEntry{committedAt: committedAt})
	signal(w.filled)
}

// reach notes that every entry before a position has been added.
func (w *window) reach(position pglogrepl.LSN) {
	w.mu.Lock()
	defer w.mu.Unlock()
	mark := &w.safe
	if len(w.held) > 0 {
		mark = &w.held[len(w.held)-1].frees
	}
	// A server that is rereading old WAL reports positions behind the slot's.
	*mark = max(*mark, position)
}

func (w *window) take() []source.Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch := w.batch
	w.batch, w.batchBytes = nil, 0
	signal(w.emptied)
	return batch
}

// acknowledge lets go of the oldest entries.
func (w *window) acknowledge(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range w.held[:count] {
		w.safe = max(w.safe, entry.frees)
	}
	w.held = w.held[count:]
}

func (w *window) confirmable() pglogrepl.LSN {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.safe
}

func (w *window) unacknowledged() (count int, oldest time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.held) > 0 {
		oldest = w.held[0].committedAt
	}
	return len(w.held), oldest
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
