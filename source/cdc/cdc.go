// Package cdc reads a logical replication slot of a producer's Postgres: the
// messages with a prefix, and the rows of a publication's tables, in commit order.
//
// Postgres lets one connection read a slot, and that is the lease: it ends a
// connection that has been silent for wal_sender_timeout. A slot moves by whole
// transactions, so one that was stored in part is read again from its start.
package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/pgurl"
	"github.com/belfry-gateway/belfry/source"
)

const callTimeout = 5 * time.Second

// The SQLSTATEs that have a meaning here.
const (
	codeInUse           = "55006"
	codeDuplicateObject = "42710"
	codeUniqueViolation = "23505"
	codeUndefinedObject = "42704"
)

// slot is a source.Source.
type slot struct {
	settings config.CDC
	limits   source.Limits
	log      *slog.Logger
	// pool runs the queries, which a connection that is streaming cannot.
	pool *pgxpool.Pool
	// seen is set once the slot is known to have existed.
	seen atomic.Bool
}

// New returns the slot. It connects when it is first used.
func New(settings config.CDC, limits source.Limits, log *slog.Logger) (source.Source, error) {
	options, err := pgurl.Parse(settings.URL)
	if err != nil {
		return nil, fmt.Errorf("read the cdc URL: %w", err)
	}
	options.MaxConns, options.MaxConnIdleTime = 2, time.Minute // One each for Renew and Backlog.
	connection := options.ConnConfig
	connection.ConnectTimeout = cmp.Or(connection.ConnectTimeout, callTimeout)
	connection.DefaultQueryExecMode = pgx.QueryExecModeExec
	connection.RuntimeParams["client_encoding"] = "UTF8"
	connection.RuntimeParams["application_name"] = cmp.Or(connection.RuntimeParams["application_name"], "belfry-cdc")
	pool, err := pgxpool.NewWithConfig(context.Background(), options)
	if err != nil {
		return nil, fmt.Errorf("make the cdc pool: %w", err)
	}
	return &slot{settings: settings, limits: limits, log: log, pool: pool}, nil
}

func (s *slot) Acquire(ctx context.Context) (source.Reader, error) {
	publication, err := s.prepare(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	stream, err := s.startStream(ctx, publication)
	if err != nil {
		return nil, s.explain(err)
	}
	// Only now can no other reader move the slot, or be sent more.
	state, err := s.state(ctx)
	if err != nil {
		stream.close()
		return nil, s.explain(err)
	}
	return startReader(s, stream, state), nil
}

func (s *slot) Close() error {
	s.pool.Close()
	return nil
}

func (s *slot) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, source.ErrTaken) || hasCode(err, codeInUse):
		return source.ErrTaken
	}
	return fmt.Errorf("read the slot %s: %w", s.settings.Slot, err)
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}
