// Package source says what a source of events does. A source is one ordered
// log, such as a stream or a table, with one reader at a time, or it is several
// such logs, called lanes.
package source

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// DefaultLease is how long a silent reader keeps others out.
const DefaultLease = 10 * time.Second

// RevokeGrace is how long the holder of a revoked lane may go on storing.
const RevokeGrace = 2 * time.Second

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

// Lanes is a Source whose broker deals lanes out to the replicas, as Kafka does
// with partitions. Its readers are held side by side: each Acquire returns a Lane
// that this replica has been dealt and is not reading, or ErrTaken if there is
// none. A lane that was released, and not revoked, can be acquired again.
type Lanes interface {
	Source
	// Dealt receives when Acquire may have a new lane.
	Dealt() <-chan struct{}
}

// Lane is a Reader that the broker can take away.
type Lane interface {
	Reader
	// Name tells the lane from the source's others, in logs.
	Name() string
	// Revoked is closed when the broker wants the lane back. Its holder then stops
	// fetching, has RevokeGrace to acknowledge what it holds, and releases it.
	Revoked() <-chan struct{}
}

// Holder is a Reader that is kept through an outage of the store, however long,
// because its broker counts each redelivery against a message, or would not give
// the lane to another replica.
type Holder interface {
	Reader
	HoldThroughOutages()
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
	// EntryBytes is where a payload is cut off: on the server, where it can be.
	EntryBytes int
	Lease      time.Duration
}

// Entry is one element of a log.
type Entry struct {
	// Position is its place in the log: at most 48 printable ASCII characters.
	Position string
	// Scope, with Position, is the entry's identity where Position alone is not:
	// a topic's name, say. It is the same for every reader.
	Scope string
	// Receipt is whatever else Ack needs.
	Receipt string
	Payload []byte
	// Size is that of the whole payload, which is more than Payload has if it was cut off.
	Size int
	// Defect, unless empty, says why Payload is not an event.
	Defect string

	// Key, Subject and Headers are what a map sees beside the payload. Subject is
	// the topic, subject, routing key or table.
	Key     string
	Subject string
	Headers map[string]string

	// Tombstone means that the entry has no value, which is not an empty one.
	Tombstone bool
	// Anonymous means that the broker gives the entry no identity, so Position is
	// made up, and another reader would make up another.
	Anonymous bool
	// Trimmed means that an earlier reader was given the entry, and that it left
	// the log before it was acknowledged. It has no payload.
	Trimmed bool
	// Redelivered means that an earlier reader was given the entry.
	Redelivered bool
	// Inherited means that one may have been, and that the source cannot tell.
	Inherited bool
}

// SetPayload sets Payload and Size, and lets go of what is past the limit.
func (e *Entry) SetPayload(payload []byte, limits Limits) {
	if e.Payload, e.Size = payload, len(payload); e.Size > limits.EntryBytes {
		e.Payload = bytes.Clone(payload[:limits.EntryBytes])
	}
}

// Backlog is what waits in a source.
type Backlog struct {
	// Entries may be an estimate.
	Entries int64
	// Age is that of the oldest entry, or 0.
	Age time.Duration
	// Bytes is what the server keeps for this reader alone, such as a slot's WAL.
	Bytes int64
}
