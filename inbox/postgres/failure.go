package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
)

// probeTimeout is the longest that a call waits while Postgres is known to be away.
const probeTimeout = 1500 * time.Millisecond

// classify says what a session's failure means for the caller.
func (d *database) classify(s *session) error {
	var refusal *pgconn.PgError
	if errors.As(s.failure, &refusal) && !s.conn.IsClosed() && len(refusal.Code) == 5 {
		switch class := refusal.Code[:2]; {
		case refusal.Code == "55P03", class == "40":
			// A lock timeout; a deadlock or a serialization failure.
			return sqlstore.Busy(s.failure)
		case class == "21", class == "22", class == "23", class == "54", class == "P0":
			// The data may be the cause.
			return sqlstore.RolledBack(s.failure)
		case refusal.Code == "25006":
			// Read-only: after a failover, new connections find the new primary.
			d.writes.Reset()
		}
		return sqlstore.Unavailable(s.failure)
	}
	d.noteFailure(s.ctx)
	if s.ctx.Err() != nil || !s.conn.IsClosed() {
		return sqlstore.Unavailable(s.failure)
	}
	// Whatever ended this connection has probably ended the idle ones too.
	d.writes.Reset()
	d.reads.Reset()
	if !s.mayCommit || pgconn.SafeToRetry(s.failure) {
		return sqlstore.Unavailable(fmt.Errorf("%w: %w", sqlstore.ErrDisconnected, s.failure))
	}
	return sqlstore.Unavailable(s.failure)
}

func (d *database) noteFailure(ctx context.Context) {
	if !errors.Is(ctx.Err(), context.Canceled) {
		d.suspect.Store(true)
	}
}

// checkReachable makes the calls that follow a failure share one short probe,
// so that they do not each wait out a deadline. The probe has a connection of
// its own, as the pools may be full of stuck ones.
func (d *database) checkReachable(ctx context.Context) error {
	if !d.suspect.Load() {
		return nil
	}
	result := d.probes.DoChan("", func() (any, error) {
		settings := d.reads.Config().ConnConfig
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*settings.ConnectTimeout)
		defer cancel()
		err := ping(ctx, settings)
		// Too many connections: Postgres is there, and the pools may hold some.
		var refusal *pgconn.PgError
		if errors.As(err, &refusal) && refusal.Code == "53300" {
			err = nil
		}
		d.suspect.Store(err != nil)
		return nil, err
	})
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	select {
	case probe := <-result:
		return probe.Err
	case <-ctx.Done():
		return fmt.Errorf("wait for Postgres to answer again: %w", ctx.Err())
	}
}

func ping(ctx context.Context, settings *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return err
	}
	return errors.Join(conn.Ping(ctx), conn.Close(ctx))
}
