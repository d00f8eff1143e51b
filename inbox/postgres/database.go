package postgres

import (
	"context"
	"embed"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
	"github.com/belfry-gateway/belfry/internal/routine"
)

//go:embed sql/*.sql
var ownSQL embed.FS

var statements = func() map[string]string {
	all := sqlstore.Statements()
	maps.Copy(all, sqlstore.ParseStatements(ownSQL))
	return all
}()

// database implements sqlstore.Database and sqlstore.PlainAppender.
type database struct {
	writes, reads *pgxpool.Pool
	inserter      *river.Client[pgx.Tx]
	// lockTimeout is in milliseconds.
	lockTimeout string

	// suspect is set from a failure to reach Postgres until it answers again.
	suspect atomic.Bool
	probes  *routine.Group
	mu      sync.Mutex
	// probe is the latest, under mu.
	probe *probe
}

func (d *database) Read(ctx context.Context, work func(sqlstore.Reader) error) error {
	return d.use(ctx, d.reads, func(s *session) error {
		s.Exec("settings")
		return work(s)
	})
}

func (d *database) Snapshot(ctx context.Context, work func(sqlstore.Snapshot) error) error {
	return d.use(ctx, d.reads, func(s *session) error {
		s.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
		return s.end(work(s))
	})
}

func (d *database) Write(ctx context.Context, work func(sqlstore.Tx) error) error {
	return d.use(ctx, d.writes, func(s *session) error {
		s.begin("BEGIN ISOLATION LEVEL READ COMMITTED")
		s.Exec("write_settings", d.lockTimeout)
		err := work(s)
		s.mayCommit = err == nil && s.failure == nil
		return s.end(err)
	})
}

func (d *database) AppendPlain(ctx context.Context, each func(sqlstore.Row) error, args ...any) error {
	return d.use(ctx, d.writes, func(s *session) error {
		s.mayCommit = true
		s.queued.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
		s.Exec("settings")
		s.Exec("write_settings", d.lockTimeout)
		s.queueQuery("append_plain", each, args...)
		return s.end(nil)
	})
}

func (d *database) use(ctx context.Context, pool *pgxpool.Pool, work func(*session) error) error {
	if err := d.checkReachable(ctx); err != nil {
		return sqlstore.Unavailable(err)
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		d.noteFailure(ctx)
		return sqlstore.Unavailable(err)
	}
	defer conn.Release()
	s := &session{ctx: ctx, db: d, conn: conn.Conn(), queued: &pgx.Batch{}}
	err = work(s)
	if s.failure != nil && errors.Is(err, s.failure) {
		return d.classify(s)
	}
	return err
}

// session is one use of a connection. Statements wait in a pipeline until a
// result is needed.
type session struct {
	ctx    context.Context
	db     *database
	conn   *pgx.Conn
	queued *pgx.Batch
	now    int64
	// failure is the first error from Postgres or from the connection.
	failure error
	// mayCommit is set once a write's COMMIT may have been sent.
	mayCommit bool
}

func (s *session) begin(statement string) {
	s.queued.Queue(statement)
	s.Exec("settings")
	s.queueQuery("now", func(row sqlstore.Row) error { return row.Scan(&s.now) })
}

func (s *session) Now() (int64, error) {
	if s.now != 0 {
		return s.now, nil
	}
	err := s.flush()
	return s.now, err
}

func (s *session) Exec(statement string, args ...any) {
	if sqlstore.ArrayLength(args) != 0 {
		s.queued.Queue(statements[statement], args...)
	}
}

func (s *session) Query(statement string, each func(sqlstore.Row) error, args ...any) error {
	if sqlstore.ArrayLength(args) == 0 {
		return nil
	}
	s.queueQuery(statement, each, args...)
	return s.flush()
}

func (s *session) queueQuery(statement string, each func(sqlstore.Row) error, args ...any) {
	s.queued.Queue(statements[statement], args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func (s *session) flush() error {
	if s.failure == nil && s.queued.Len() > 0 {
		s.failure = s.conn.SendBatch(s.ctx, s.queued).Close()
		s.queued = &pgx.Batch{}
	}
	return s.failure
}

// end commits, unless the work has failed with err.
func (s *session) end(err error) error {
	if err == nil {
		s.queued.Queue("COMMIT")
		err = s.flush()
	}
	if err != nil && !s.conn.IsClosed() && s.conn.PgConn().TxStatus() != 'I' {
		// If this fails too, the pool drops the connection, which rolls back.
		_, _ = s.conn.Exec(s.ctx, "ROLLBACK")
	}
	return err
}
