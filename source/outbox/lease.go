package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

const (
	// lockKey is "belf" and the table, however its name is spelled.
	lockKey = "(1650814054, $1::text::regclass::oid::int)"
	// renewalGap is far longer than a holder takes between two transactions.
	renewalGap = 50 * time.Millisecond

	lockNotAvailable     = "55P03"
	idleTransactionEnded = "25P03"
)

// lease is an advisory lock in a transaction that does nothing else. Postgres
// ends it if the holder falls silent. Renewing starts another transaction, so
// that none grows old and a pooler can pause.
type lease struct {
	table *Table
	conn  *pgxpool.Conn
}

func (t *Table) takeLease(ctx context.Context) (*lease, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Looking twice tells a free lock from one that is being renewed.
	for _, pause := range []time.Duration{0, renewalGap} {
		routine.Sleep(ctx, pause)
		var free bool
		if err := t.pool.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock"+lockKey, t.name).Scan(&free); err != nil {
			return nil, err
		}
		if !free {
			return nil, source.ErrTaken
		}
	}
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	l := &lease{table: t, conn: conn}
	if err := l.lock(ctx); err != nil {
		l.abandon(ctx)
		return nil, err
	}
	return l, nil
}

// lock waits a little, since a replica that only looks holds the lock for a moment.
func (l *lease) lock(ctx context.Context) error {
	_, err := l.conn.Exec(ctx, fmt.Sprintf(
		"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = %d; SET LOCAL lock_timeout = 500",
		l.table.limits.Lease.Milliseconds()))
	if err == nil {
		_, err = l.conn.Exec(ctx, "SELECT pg_advisory_xact_lock"+lockKey, l.table.name)
	}
	return asTaken(err)
}

func (l *lease) unlock(ctx context.Context) error {
	_, err := l.conn.Exec(ctx, "ROLLBACK")
	return asTaken(err)
}

func asTaken(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == lockNotAvailable || refusal.Code == idleTransactionEnded) {
		return source.ErrTaken
	}
	return err
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := l.unlock(ctx); err != nil {
		return err
	}
	return l.lock(ctx)
}

// release frees the lock even if it fails: the pool closes a connection that
// is left in a transaction.
func (l *lease) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer l.conn.Release()
	return l.unlock(ctx)
}

// abandon is release for a caller that has a better error to report.
func (l *lease) abandon(ctx context.Context) { _ = l.release(ctx) }
