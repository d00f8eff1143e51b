package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Change is what one transaction appended to one inbox.
type Change struct {
	Inbox identity.Inbox
	// Prev is where the log stood before. Entries follow it without a gap.
	Prev    Position
	Entries []Entry
	// Counts hold after the last entry.
	Counts Counts
	// ArrivedAt is that of the first event among them, if it was stored at once.
	ArrivedAt time.Time
	// Traces has the events among them whose traces are being recorded.
	Traces []Trace
}

// Trace is an event's place in a W3C trace.
type Trace struct{ EventID, Traceparent, Tracestate string }

// Commit is what one transaction appended, and the outbox row that records it.
type Commit struct {
	OutboxID int64
	Changes  []Change
	// Partial says that some items lack their content, which only a replay has.
	Partial bool
}

// CommitHook hears of each transaction that appended entries, after its commit
// and before the write returns. It must not block.
type CommitHook func(Commit)

// Hint says that an inbox's log has reached Seq.
type Hint struct {
	Inbox identity.Inbox
	Seq   int64
}

// OutboxRow is a commit that may not have reached the other replicas.
type OutboxRow struct {
	ID    int64
	Age   time.Duration
	Hints []Hint
	// Sweep marks the row of a revocation or an erasure, which names no inbox.
	Sweep bool
}

// OutboxClaim asks for rows that their writers left behind.
type OutboxClaim struct {
	Owner string
	// MinAge leaves a row to its writer for this long.
	MinAge time.Duration
	// Lease keeps other owners off a claimed row for this long.
	Lease time.Duration
	Limit int
}

// Outbox holds a row for each Commit, Erasure and revocation until it has been announced.
type Outbox interface {
	// ClearOutbox removes rows that their writer has announced.
	ClearOutbox(ctx context.Context, ids []int64) error

	// ClaimOutbox leases the oldest rows that nobody else holds.
	ClaimOutbox(ctx context.Context, claim OutboxClaim) ([]OutboxRow, error)

	// FinishOutbox removes those of the rows that owner still holds.
	FinishOutbox(ctx context.Context, owner string, ids []int64) error

	// OutboxAge returns the age of the oldest row, or 0 if there is none.
	OutboxAge(ctx context.Context) (time.Duration, error)
}
