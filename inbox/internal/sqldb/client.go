package sqldb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/lockwait"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// BusyTimeouts is how many timeouts a write may spend waiting for its turn.
	BusyTimeouts = 4
	// clockLife is how long one reading of the database's clock is used.
	clockLife = 10 * time.Second
)

// Client calls a database with deadlines, retries and metrics. The work that
// its methods take may run more than once, so it must start afresh each time.
type Client struct {
	Database Database
	Timeout  time.Duration
	Log      *slog.Logger
	Metrics  *Metrics

	clock atomic.Pointer[clockReading]
	// turns has a value for each Browse under way or resting.
	turns     chan struct{}
	makeTurns sync.Once
}

// Attempt gives call a deadline, and a second try if its connection was dead.
func (c *Client) Attempt(ctx context.Context, operation string, timeout time.Duration, call func(context.Context) error) error {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(ctx)
	if errors.Is(err, ErrDisconnected) {
		err = call(ctx)
	}
	c.Metrics.observe(operation, time.Since(started), err)
	return err
}

// Read is for work that runs a single statement.
func (c *Client) Read(ctx context.Context, operation string, work func(Reader) error) error {
	return c.Attempt(ctx, operation, c.Timeout, func(ctx context.Context) error { return c.Database.Read(ctx, work) })
}

// ReadColumn runs a statement with one column.
func ReadColumn[T any](ctx context.Context, c *Client, statement string, args ...any) (values []T, err error) {
	err = c.Read(ctx, statement, func(reader Reader) (err error) {
		values, err = Column[T](reader, statement, args...)
		return err
	})
	return values, err
}

// Snapshot runs work on one state of the database.
func (c *Client) Snapshot(ctx context.Context, operation string, work func(Snapshot) error) error {
	return c.Attempt(ctx, operation, c.Timeout, func(ctx context.Context) error { return c.Database.Snapshot(ctx, work) })
}

// TryWrite commits work, or reports inbox.ErrBusy if a lock stays in its way.
func (c *Client) TryWrite(ctx context.Context, operation string, work func(Tx) error) error {
	return c.Attempt(ctx, operation, c.Timeout, func(ctx context.Context) error { return c.Database.Write(ctx, work) })
}

// Write commits work, and tries again while it meets locks.
func (c *Client) Write(ctx context.Context, operation string, work func(Tx) error) error {
	return c.InTurn(ctx, func(ctx context.Context) error { return c.TryWrite(ctx, operation, work) })
}

// InTurn repeats try while it reports inbox.ErrBusy.
func (c *Client) InTurn(ctx context.Context, try func(context.Context) error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 5 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 200 * time.Millisecond,
	}
	deadline := time.Now().Add(BusyTimeouts * c.Timeout)
	err := try(ctx)
	for ; errors.Is(err, inbox.ErrBusy); err = try(lockwait.Retry(ctx)) {
		if time.Now().After(deadline) || !routine.Sleep(ctx, pauses.NextBackOff()) {
			return fmt.Errorf("%w: the write found no turn: %s", inbox.ErrUnavailable, err.Error())
		}
	}
	return err
}

// Exec commits one statement.
func (c *Client) Exec(ctx context.Context, statement string, args ...any) error {
	return c.Write(ctx, statement, func(tx Tx) error {
		tx.Exec(statement, args...)
		return nil
	})
}

type clockReading struct {
	micros int64
	at     time.Time
}

// Clock tells the database's time, late by about a round trip, and mostly without making one.
func (c *Client) Clock(ctx context.Context) (int64, error) {
	reading := c.clock.Load()
	if reading == nil || time.Since(reading.at) > clockLife {
		err := c.Snapshot(ctx, "clock", func(tx Snapshot) error {
			reading = &clockReading{micros: tx.Now(), at: time.Now()}
			return nil
		})
		if err != nil {
			return 0, err
		}
		c.clock.Store(reading)
	}
	return reading.micros + time.Since(reading.at).Microseconds(), nil
}

// LoggerOrDiscard makes a nil logger usable.
func LoggerOrDiscard(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return log
}
