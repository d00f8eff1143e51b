package sqldb

import (
	"context"
	"iter"
)

// Dump is all that a store holds, while nothing changes it. Every database has the
// same tables and columns, so a dump of one loads into another.
type Dump interface {
	// Open comes first, once, and may take long.
	Open(ctx context.Context) ([]Table, error)
	// Rows yields one slice again and again, with nil for NULL.
	Rows(ctx context.Context, table Table) iter.Seq2[[]any, error]
	Close() error
}

// Table describes one table of a dump.
type Table struct {
	Name    string
	Columns []string
	Rows    int64
	// LastID is the highest id that was ever given out, or 0. Tasks refer to rows
	// that may be gone, so none may be given out again.
	LastID int64
}
