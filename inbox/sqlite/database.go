package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
)

// database implements sqlstore.Database.
type database struct {
	lock            *sql.DB
	writer, readers pool
}

// pool is connections, and the statements that have been prepared for them.
type pool struct {
	*sql.DB
	prepared sync.Map
	inserter *river.Client[*sql.Tx]
}

func (d *database) Read(ctx context.Context, work func(sqlstore.Reader) error) error {
	return d.readers.transact(ctx, func(s *session) error { return work(s) })
}

func (d *database) Snapshot(ctx context.Context, work func(sqlstore.Snapshot) error) error {
	return d.readers.transact(ctx, func(s *session) error { return work(s) })
}

func (d *database) Write(ctx context.Context, work func(sqlstore.Tx) error) error {
	return d.writer.transact(ctx, func(s *session) error { return work(s) })
}

func (d *database) Workers(config *river.Config) (sqlstore.Workers, error) {
	return river.NewClient(riversqlite.New(d.writer.DB), config)
}

func (p *pool) transact(ctx context.Context, work func(*session) error) error {
	s := &session{ctx: ctx, pool: p, prepared: map[string]*sql.Stmt{}}
	err := s.run(work)
	p.keep(ctx, s.prepared)
	if s.failure != nil && errors.Is(err, s.failure) {
		return classify(s.failure)
	}
	return err
}

// keep prepares for good the statements that a session had to prepare for
// itself. That takes a connection, so it cannot be done during the session.
func (p *pool) keep(ctx context.Context, used map[string]*sql.Stmt) {
	for name := range used {
		if _, kept := p.prepared.Load(name); kept {
			continue
		}
		statement, err := p.PrepareContext(ctx, statements[name])
		if err != nil {
			return // The next session to use it tries again.
		}
		if _, lost := p.prepared.LoadOrStore(name, statement); lost {
			_ = statement.Close()
		}
	}
}

// session is one transaction.
type session struct {
	ctx      context.Context
	pool     *pool
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	now      int64
	// failure is the first error from SQLite.
	failure error
}

func (s *session) run(work func(*session) error) error {
	var conn *sql.Conn
	if conn, s.failure = s.pool.Conn(s.ctx); s.failure != nil {
		return s.failure
	}
	defer func() { _ = conn.Close() }() // It only goes back to the pool.
	// The context is checked between statements: the driver would spend a
	// goroutine on each, and drop an interrupted connection.
	if s.tx, s.failure = conn.BeginTx(context.WithoutCancel(s.ctx), nil); s.failure != nil {
		return s.failure
	}
	defer func() { _ = s.tx.Rollback() }() // It does nothing after a commit.
	s.now = time.Now().UnixMicro()
	if err := work(s); err != nil {
		return err
	}
	if s.failure == nil {
		s.failure = s.tx.Commit()
	}
	return s.failure
}

func (s *session) Now() (int64, error) { return s.now, nil }

func (s *session) Exec(statement string, args ...any) {
	s.eachRow(statement, args, func(ctx context.Context, prepared *sql.Stmt, values []any) error {
		_, err := prepared.ExecContext(ctx, values...)
		return err
	})
}

func (s *session) Enqueue(jobs []river.InsertManyParams) {
	if s.failure == nil {
		_, s.failure = s.pool.inserter.InsertManyTx(context.WithoutCancel(s.ctx), s.tx, jobs)
	}
}

func (s *session) Query(statement string, each func(sqlstore.Row) error, args ...any) error {
	s.eachRow(statement, args, func(ctx context.Context, prepared *sql.Stmt, values []any) error {
		rows, err := prepared.QueryContext(ctx, values...)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }() // Err reports what matters.
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
	return s.failure
}

// eachRow runs a statement for each row of its arrays, or once if it has none.
func (s *session) eachRow(statement string, args []any, run func(context.Context, *sql.Stmt, []any) error) {
	count := sqlstore.ArrayLength(args)
	if s.failure != nil || count == 0 {
		return
	}
	ctx := context.WithoutCancel(s.ctx)
	prepared := s.prepare(ctx, statement)
	values := make([]any, len(args))
	for row := 0; row < max(count, 1) && s.failure == nil; row++ {
		for i, arg := range args {
			values[i] = valueAt(arg, row)
		}
		if s.failure = s.ctx.Err(); s.failure == nil {
			s.failure = run(ctx, prepared, values)
		}
	}
}

func (s *session) prepare(ctx context.Context, name string) *sql.Stmt {
	if s.prepared[name] == nil {
		kept, _ := s.pool.prepared.Load(name)
		if statement, ok := kept.(*sql.Stmt); ok {
			s.prepared[name] = s.tx.StmtContext(ctx, statement)
		} else {
			s.prepared[name], s.failure = s.tx.PrepareContext(ctx, statements[name])
		}
	}
	return s.prepared[name]
}

func valueAt(arg any, row int) any {
	switch values := arg.(type) {
	case []int64:
		return values[row]
	case []string:
		return values[row]
	case [][]byte:
		return valueAt(values[row], 0)
	case []byte:
		if values == nil {
			return nil
		}
	}
	return arg
}

func classify(err error) error {
	var refusal *driver.Error
	if errors.As(err, &refusal) {
		switch refusal.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
			return sqlstore.Busy(err)
		case codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH:
			return sqlstore.RolledBack(err)
		}
	}
	if err == nil {
		return nil
	}
	return sqlstore.Unavailable(err)
}
