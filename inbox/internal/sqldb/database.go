// Package sqldb is what the store needs of a SQL database, and how it calls one.
//
// Shared statements are in Postgres's dialect. One that takes arrays must mean
// the same when it is run once for each of their rows, which is how a database
// without arrays runs it.
//
// Three idioms keep plans right whatever the statistics. A term such as "id + 0"
// picks the one index on that expression, or rules out the index on the column.
// A join says "= ANY(ARRAY[x])" for "= x": Postgres could satisfy a plain
// equality by reading a whole index, and does if the table was once nearly empty.
// And where a key's two columns come from different tables, a CASE has each name
// them all, or Postgres may look up the first column alone and filter the rest.
package sqldb

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/belfry-gateway/belfry/inbox"
)

// ErrDisconnected marks the ErrUnavailable of a call that lost its connection
// before it could have committed, and so may be made again.
var ErrDisconnected = errors.New("the connection was lost")

// Unavailable marks cause as inbox.ErrUnavailable.
func Unavailable(cause error) error { return fmt.Errorf("%w: %w", inbox.ErrUnavailable, cause) }

// RolledBack marks cause as inbox.ErrRolledBack.
func RolledBack(cause error) error { return fmt.Errorf("%w: %w", inbox.ErrRolledBack, cause) }

// Busy marks cause as inbox.ErrBusy, and so as inbox.ErrRolledBack.
func Busy(cause error) error { return RolledBack(fmt.Errorf("%w: %w", inbox.ErrBusy, cause)) }

// Row is one row of a result.
type Row interface {
	Scan(into ...any) error
}

// Reader runs named statements. An argument that is a []int64, a []string or a
// [][]byte is an array, and one statement's arrays have one length.
type Reader interface {
	Query(statement string, each func(Row) error, args ...any) error
}

// Snapshot is a transaction that sees one state of the database. After a
// failure it runs nothing more, and every call returns that failure.
type Snapshot interface {
	Reader
	// Now is the database's clock at the start, in Unix microseconds. It is 0 if
	// the transaction failed at once.
	Now() int64
	// Queue is a Query that shares the round trip of the next query, flush or commit.
	Queue(statement string, each func(Row) error, args ...any)
	Flush() error
}

// Tx is a transaction in which each statement sees what has been committed.
type Tx interface {
	Snapshot
	// Exec is Queue for a statement without rows.
	Exec(statement string, args ...any)
}

// Database is one database. Its own errors match inbox.ErrUnavailable or
// inbox.ErrRolledBack; those of work come back as they are.
type Database interface {
	// Read is for work that runs a single statement.
	Read(ctx context.Context, work func(Reader) error) error
	Snapshot(ctx context.Context, work func(Snapshot) error) error
	Write(ctx context.Context, work func(Tx) error) error
}

// ParseStatements reads the statements of sql/*.sql in embedded files. Each
// follows a line "-- name: <name>".
func ParseStatements(folders ...embed.FS) map[string]string {
	statements := map[string]string{}
	for _, files := range folders {
		// Neither call can fail on a constant pattern and embedded files.
		paths, _ := fs.Glob(files, "sql/*.sql")
		for _, path := range paths {
			text, _ := files.ReadFile(path)
			for _, section := range strings.Split(string(text), "-- name: ")[1:] {
				name, body, _ := strings.Cut(section, "\n")
				statements[strings.TrimSpace(name)] = strings.TrimSuffix(strings.TrimSpace(body), ";")
			}
		}
	}
	return statements
}
