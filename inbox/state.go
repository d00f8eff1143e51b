package inbox

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/internal/identity"
)

// Actor changes the state of items.
type Actor interface {
	// Act appends one entry, or none if no item changes, and returns the head
	// after it, without RevokedAt. The entry names only the Seqs that changed;
	// an UpTo past the head stops at the head. Act creates no inbox.
	// Unarchiving also appends an EntryEdit for each snooze that it ends.
	Act(ctx context.Context, id identity.Inbox, action Action, selection Selection) (Head, error)
}

// Responder takes a user's answers to items. Its methods create no inbox, and
// return the head as Act does.
type Responder interface {
	// Choose records one of an item's actions and marks the item read. The same choice
	// again changes nothing. It fails with ErrItemNotFound, ErrUnknownAction, or with
	// ErrAlreadyChosen, beside which it returns the item.
	Choose(ctx context.Context, id identity.Inbox, seq int64, action string) (*Item, Head, error)

	// Click is ActionRead, and records the time of each item's first click.
	Click(ctx context.Context, id identity.Inbox, seqs []int64) (Head, error)

	// Snooze archives items, or moves their snooze, and skips unknown numbers. At
	// until, background work replaces each with a new, unread item of its event.
	Snooze(ctx context.Context, id identity.Inbox, seqs []int64, until time.Time) (Head, error)
}

// Ack says that a client holds an inbox up to a position.
type Ack struct {
	Inbox    identity.Inbox
	Position Position
}

// Acker records deliveries.
type Acker interface {
	// Ack marks items as delivered, and appends no entry. It ignores a position
	// that is not in its inbox's log. An inbox may repeat.
	Ack(ctx context.Context, acks []Ack) error
}

// Revoker keeps the time up to which a user's tokens are refused. It outlasts
// an erasure, and every read of a Head carries it.
type Revoker interface {
	// Revoke never moves the time back, and creates no inbox. The caller clears
	// the outbox row once the other replicas know.
	Revoke(ctx context.Context, id identity.Inbox, unixSecond int64) (outboxID int64, err error)

	// RevokedAt returns 0 for a user who was never revoked.
	RevokedAt(ctx context.Context, id identity.Inbox) (unixSecond int64, err error)
}

// Erasure names the inbox whose history is gone, or with no User, all of a tenant's.
type Erasure struct {
	Tenant   identity.Tenant
	User     string
	OutboxID int64
}

// EraseHook hears of each Erasure after its commit, perhaps from background
// work. It must not block.
type EraseHook func(Erasure)

// Eraser removes everything about a user or a tenant but revocations. A call
// works for a few seconds at most. What is then not done goes on in the
// background, and a repeat joins in.
type Eraser interface {
	// EraseUser also removes the events that nobody else holds, and the ids of
	// those that nobody else has had. Other events lose the user as their actor.
	EraseUser(ctx context.Context, id identity.Inbox) (done bool, err error)

	EraseTenant(ctx context.Context, tenant identity.Tenant) (done bool, err error)
}
