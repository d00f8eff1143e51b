package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	defaultTimeout = 5 * time.Second
	// busyTimeouts is how many timeouts a write may spend waiting for its turn.
	busyTimeouts = 4
)

// Options are the settings that every database shares. Each may be zero.
type Options struct {
	OnCommit inbox.CommitHook
	OnErase  inbox.EraseHook
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
	Timeout  time.Duration
}

// Store implements the interfaces of package inbox on a Database.
type Store struct {
	db       Database
	onCommit inbox.CommitHook
	onErase  inbox.EraseHook
	log      *slog.Logger
	metrics  *metrics
	timeout  time.Duration
	// maxItems is the retention by count, which writers flag for the pruner.
	maxItems atomic.Int64

	lifecycle  sync.Mutex
	background *background
}

// New returns a store on a database that has been migrated.
func New(db Database, options Options) *Store {
	store := &Store{
		db:       db,
		onCommit: options.OnCommit,
		onErase:  options.OnErase,
		log:      LoggerOrDiscard(options.Logger),
		metrics:  newMetrics(options.Metrics),
		timeout:  cmp.Or(options.Timeout, defaultTimeout),
	}
	store.maxItems.Store(math.MaxInt64)
	return store
}

// LoggerOrDiscard makes a nil logger usable.
func LoggerOrDiscard(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return log
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.read(ctx, "ping", func(reader Reader) error {
		_, err := column[int64](reader, "ping")
		return err
	})
}

// attempt gives call a deadline, and a second try if its connection was dead.
// So call, like the work of every helper below, must start afresh each time.
func (s *Store) attempt(ctx context.Context, operation string, timeout time.Duration, call func(context.Context) error) error {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(ctx)
	if errors.Is(err, ErrDisconnected) {
		err = call(ctx)
	}
	s.metrics.observe(operation, time.Since(started), err)
	return err
}

func (s *Store) read(ctx context.Context, operation string, work func(Reader) error) error {
	return s.attempt(ctx, operation, s.timeout, func(ctx context.Context) error { return s.db.Read(ctx, work) })
}

func (s *Store) snapshot(ctx context.Context, operation string, work func(Snapshot) error) error {
	return s.attempt(ctx, operation, s.timeout, func(ctx context.Context) error { return s.db.Snapshot(ctx, work) })
}

// write commits work, and tries again while it meets locks.
func (s *Store) write(ctx context.Context, operation string, work func(Tx) error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 5 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 200 * time.Millisecond,
	}
	deadline := time.Now().Add(busyTimeouts * s.timeout)
	for {
		err := s.attempt(ctx, operation, s.timeout, func(ctx context.Context) error { return s.db.Write(ctx, work) })
		if !errors.Is(err, inbox.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) || !routine.Sleep(ctx, pauses.NextBackOff()) {
			return fmt.Errorf("%w: %s found no turn: %s", inbox.ErrUnavailable, operation, err.Error())
		}
	}
}

// exec commits one statement.
func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.write(ctx, statement, func(tx Tx) error {
		tx.Exec(statement, args...)
		return nil
	})
}

// change commits work on a ledger, and announces what it appended.
func (s *Store) change(ctx context.Context, operation string, work func(*ledger) error) error {
	var commit inbox.Commit
	if err := s.write(ctx, operation, s.transact(&commit, work)); err != nil {
		return err
	}
	s.announce(commit)
	return nil
}

func (s *Store) announce(commit inbox.Commit) {
	if s.onCommit != nil && len(commit.Changes) > 0 {
		s.onCommit(commit)
	}
}

// Unavailable marks cause as inbox.ErrUnavailable.
func Unavailable(cause error) error { return fmt.Errorf("%w: %w", inbox.ErrUnavailable, cause) }

// RolledBack marks cause as inbox.ErrRolledBack.
func RolledBack(cause error) error { return fmt.Errorf("%w: %w", inbox.ErrRolledBack, cause) }

// Busy marks cause as inbox.ErrBusy, and so as inbox.ErrRolledBack.
func Busy(cause error) error { return RolledBack(fmt.Errorf("%w: %w", inbox.ErrBusy, cause)) }
