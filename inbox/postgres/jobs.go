package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
)

// Workers gives River the pool of reads, so that its polling never takes a
// connection from a publish.
func (d *database) Workers(config *river.Config) (sqlstore.Workers, error) {
	return river.NewClient(riverpgxv5.New(d.reads), config)
}

func (s *session) Enqueue(jobs []river.InsertManyParams) {
	if s.flush() == nil {
		_, s.failure = s.db.inserter.InsertManyTx(s.ctx, lentTx{s.conn}, jobs)
	}
}

var errLent = errors.New("the transaction is only lent")

// lentTx shows River a session's transaction, which began in a pipeline and so
// has no pgx.Tx. The borrower can run statements, but not end or nest it.
type lentTx struct{ *lentConn }

type lentConn = pgx.Conn

func (t lentTx) Conn() *pgx.Conn                     { return t.lentConn }
func (lentTx) Begin(context.Context) (pgx.Tx, error) { return nil, errLent }
func (lentTx) Commit(context.Context) error          { return errLent }
func (lentTx) Rollback(context.Context) error        { return errLent }
func (lentTx) LargeObjects() pgx.LargeObjects        { return pgx.LargeObjects{} }
