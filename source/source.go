// Package source says what a source of events does. A source is one ordered
// log, such as a stream, a table or a partition, with one reader at a time.
package source

import (
	"context"
	"errors"
	"time"
)

// DefaultLease is how long a silent reader keeps others out.
const DefaultLease = 10 * time.Second

// ErrTaken means that another reader has the source, or may have it.
var ErrTaken = errors.New("the source has another reader")

// Source is one replica's way to a log. Each call to it, and to its readers,
// sets its own deadline.
type Source interface {
	// Acquire returns the source's reader, or ErrTaken, without waiting. It
	// creates what is missing. Release one reader before acquiring the next.
	Acquire(ctx context.Context) (Reader, error)
	Close() error
}

// Reader reads a source under a lease. Different methods may be called
// concurrently. After an error from Fetch, Ack or Renew, only Release is of use.
type Reader interface {
	// Fetch waits for the next entries, and returns at least one. The first call
	// starts at the oldest entry that no reader has acknowledged. Even after the
	// lease is lost, it never passes over an entry that is not acknowledged.
	Fetch(ctx context.Context) ([]Entry, error)

	// Ack says that entries need never be read again. They come in the order in
	// which they were fetched, so a log may commit the last one's offset.
	Ack(ctx context.Context, entries []Entry) error

	// Renew makes the lease last from now.
	Renew(ctx context.Context) error

	// Backlog measures what is not acknowledged yet.
	Backlog(ctx context.Context) (Backlog, error)

	// Release ends the lease. Call it once, after the other calls have returned.
	Release(ctx context.Context) error
}

// Limits bound what a reader holds, and for how long.
type Limits struct {
	// A batch ends at BatchEntries, or with the entry that takes it to BatchBytes.
	BatchEntries int
	BatchBytes   int
	// EntryBytes is where a payload is cut off, before it reaches this process.
	EntryBytes int
	Lease      time.Duration
}

// Entry is one element of a log.
type Entry struct {
	// Position is its place in the log: at most 48 printable ASCII characters.
	Position string
	// Receipt is whatever else Ack needs.
	Receipt string
	Payload []byte
	// Size is that of the whole payload, which is more than Payload has if it was cut off.
	Size int
	// Defect, unless empty, says why Payload is not an event.
	Defect string

	// Trimmed means that an earlier reader was given the entry, and that it left
	// the log before it was acknowledged. It has no payload.
	Trimmed bool
	// Redelivered means that an earlier reader was given the entry.
	Redelivered bool
	// Inherited means that one may have been, and that the source cannot tell.
	Inherited bool
}

// Backlog is what waits in a source.
type Backlog struct {
	// Entries may be an estimate.
	Entries int64
	// Age is that of the oldest entry, or 0.
	Age time.Duration
}
