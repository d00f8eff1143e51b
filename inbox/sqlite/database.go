package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// database implements sqldb.Database.
type database struct {
	lock            *sql.DB
	writer, readers pool
	wal             wal
}

// pool is connections, and the statements that have been prepared for them.
type pool struct {
	*sql.DB
	prepared sync.Map
}

func (d *database) Read(ctx context.Context, work func(sqldb.Reader) error) error {
	return d.readers.transact(ctx, func(s *session) error { return work(s) })
}

func (d *database) Snapshot(ctx context.Context, work func(sqldb.Snapshot) error) error {
	return d.readers.transact(ctx, func(s *session) error { return work(s) })
}

func (d *database) Write(ctx context.Context, work func(sqldb.Tx) error) error {
	d.wal.bound(ctx, d.writer.DB)
	return d.writer.transact(ctx, func(s *session) error { return work(s) })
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

func (s *session) Now() int64 { return s.now }

func (s *session) Flush() error { return s.failure }

func (s *session) Exec(statement string, args ...any) {
	s.eachRow(statement, args, func(ctx context.Context, prepared *sql.Stmt, values []any) error {
		_, err := prepared.ExecContext(ctx, values...)
		return err
	})
}

func (s *session) Query(statement string, each func(sqldb.Row) error, args ...any) error {
	s.Queue(statement, each, args...)
	return s.failure
}

// Queue runs the statement at once, since there is no round trip to save. If there is a
// statement <name>_result, the rows are that one's: it runs next, with the first argument.
// That is faster than RETURNING, which makes a temporary table and a journal each time.
func (s *session) Queue(statement string, each func(sqldb.Row) error, args ...any) {
	resultName := statement + "_result"
	s.eachRow(statement, args, func(ctx context.Context, prepared *sql.Stmt, values []any) error {
		if statements[resultName] == "" {
			return query(ctx, prepared, values, each)
		}
		result := s.prepare(ctx, resultName)
		if s.failure != nil {
			return s.failure
		}
		if _, err := prepared.ExecContext(ctx, values...); err != nil {
			return err
		}
		return query(ctx, result, values[:1], each)
	})
}

func query(ctx context.Context, prepared *sql.Stmt, values []any, each func(sqldb.Row) error) error {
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
}

// eachRow runs a statement for each row of its arrays, or once if it has none.
// The statement's :now is the transaction's time.
func (s *session) eachRow(statement string, args []any, run func(context.Context, *sql.Stmt, []any) error) {
	count := sqldb.ArrayLength(args)
	if s.failure != nil || count == 0 {
		return
	}
	ctx := context.WithoutCancel(s.ctx)
	prepared := s.prepare(ctx, statement)
	values := make([]any, len(args))
	if strings.Contains(statements[statement], ":now") {
		values = append(values, sql.Named("now", s.now))
	}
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
			return sqldb.Busy(err)
		case codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH:
			return sqldb.RolledBack(err)
		}
	}
	if err == nil {
		return nil
	}
	return sqldb.Unavailable(err)
}
