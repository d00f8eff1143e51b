// Package ledger keeps inboxes' logs: every write to one goes through a Book,
// and every read of one is here.
//
// Lock order: a task's row, then events, then heads, each sorted bytewise by name,
// and only then the rows that belong to an inbox. Whoever holds a head locks no
// existing event. A lock that is passed over when it is taken needs no order.
package ledger

import (
	"context"
	"embed"
	"errors"
	"math"
	"sync/atomic"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/lockwait"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// Store implements the interfaces of package inbox that read a log or write to it at once.
type Store struct {
	DB       *sqldb.Client
	Runner   *tasks.Runner
	OnCommit inbox.CommitHook
	// MaxItems is the retention by count, or 0. Writers flag it for the pruner.
	MaxItems atomic.Int64
	// BesideSchema2 says that a replica for schema 2 may be running.
	BesideSchema2 atomic.Bool
	// StateEvents has, by app, the state webhooks that writers enqueue.
	StateEvents atomic.Pointer[map[string][]inbox.StateEvent]
}

// Change commits work on a book, and announces what it appended.
func (s *Store) Change(ctx context.Context, operation string, work func(*Book) error) error {
	return s.DB.InTurn(ctx, func(ctx context.Context) error { return s.TryChange(ctx, operation, work) })
}

// ChangePatiently is TryChange for work that may wait for one lock. If that is in vain, it runs without.
func (s *Store) ChangePatiently(ctx context.Context, operation string, work func(book *Book, patient bool) error) error {
	err := s.TryChange(lockwait.Retry(ctx), operation, func(book *Book) error { return work(book, true) })
	if errors.Is(err, inbox.ErrBusy) {
		err = s.TryChange(ctx, operation, func(book *Book) error { return work(book, false) })
	}
	return err
}

// TryChange is Change, but reports inbox.ErrBusy if a lock stays in its way.
func (s *Store) TryChange(ctx context.Context, operation string, work func(*Book) error) error {
	return s.transact(work, func(write func(sqldb.Tx) error) error { return s.DB.TryWrite(ctx, operation, write) })
}

func (s *Store) transact(work func(*Book) error, commit func(func(sqldb.Tx) error) error) error {
	var book *Book
	err := commit(func(tx sqldb.Tx) error {
		book = &Book{Tx: tx, maxItems: math.MaxInt64 / 4, besideSchema2: s.BesideSchema2.Load()}
		if limit := s.MaxItems.Load(); limit > 0 {
			book.maxItems = min(book.maxItems, limit)
		}
		if events := s.StateEvents.Load(); events != nil {
			book.stateEvents = *events
		}
		err := work(book)
		if err == nil {
			book.save()
		}
		return err
	})
	if err != nil {
		return err
	}
	if s.OnCommit != nil && len(book.commit.Changes) > 0 {
		s.OnCommit(book.commit)
	}
	for _, kind := range book.wakes {
		s.Runner.Wake(kind)
	}
	return nil
}
