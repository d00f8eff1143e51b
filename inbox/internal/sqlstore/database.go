// Package sqlstore is the store's logic, written once for every SQL database.
//
// Its statements are in Postgres's dialect. A statement that takes arrays must
// mean the same when it is run once for each of their rows, which is how a
// database without arrays runs it.
//
// Two idioms keep plans right whatever the statistics. A term such as "id + 0"
// picks the one index on that expression, or rules out the index on the column.
// And a join says "= ANY(ARRAY[x])" for "= x": Postgres could satisfy a plain
// equality by reading a whole index, and does if the table was once nearly empty.
//
// Lock order: events, then heads, each sorted bytewise by name, and only then
// the rows that belong to an inbox. Whoever holds a head locks no existing event.
package sqlstore

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"strings"

	"github.com/riverqueue/river"
)

// ErrDisconnected marks the ErrUnavailable of a call that lost its connection
// before it could have committed, and so may be made again.
var ErrDisconnected = errors.New("the connection was lost")

// Row is one row of a result.
type Row interface {
	Scan(into ...any) error
}

// Reader runs named statements. An argument that is a []int64, a []string or a
// [][]byte is an array, and one statement's arrays have one length.
type Reader interface {
	Query(statement string, each func(Row) error, args ...any) error
}

// Snapshot is a transaction that sees one state of the database.
type Snapshot interface {
	Reader
	// Now is the database's clock at the start, in Unix microseconds.
	Now() (int64, error)
}

// Tx is a transaction in which each statement sees what has been committed.
type Tx interface {
	Snapshot
	// Exec runs a statement no later than the next query or the commit, which
	// then reports its error.
	Exec(statement string, args ...any)
	// Enqueue inserts jobs, and leaves its error to the commit.
	Enqueue(jobs []river.InsertManyParams)
}

// Database is what the store needs of a database. Its own errors match
// inbox.ErrUnavailable or inbox.ErrRolledBack; those of work come back as they are.
type Database interface {
	// Read is for work that runs a single statement.
	Read(ctx context.Context, work func(Reader) error) error
	Snapshot(ctx context.Context, work func(Snapshot) error) error
	Write(ctx context.Context, work func(Tx) error) error
	Workers(config *river.Config) (Workers, error)
}

// Workers is a River client that works jobs.
type Workers interface {
	Start(ctx context.Context) error
	StopAndCancel(ctx context.Context) error
}

// PlainAppender is a Database that stores plain events with one statement of
// its own, "append_plain", which is a transaction by itself.
type PlainAppender interface {
	AppendPlain(ctx context.Context, each func(Row) error, args ...any) error
}

//go:embed sql/*.sql
var sharedSQL embed.FS

// Statements returns the shared statements by name.
func Statements() map[string]string { return ParseStatements(sharedSQL) }

// ParseStatements reads the statements of sql/*.sql in embedded files. Each
// follows a line "-- name: <name>".
func ParseStatements(files embed.FS) map[string]string {
	statements := map[string]string{}
	// Neither call can fail on a constant pattern and embedded files.
	paths, _ := fs.Glob(files, "sql/*.sql")
	for _, path := range paths {
		text, _ := files.ReadFile(path)
		for _, section := range strings.Split(string(text), "-- name: ")[1:] {
			name, body, _ := strings.Cut(section, "\n")
			statements[strings.TrimSpace(name)] = strings.TrimSuffix(strings.TrimSpace(body), ";")
		}
	}
	return statements
}

// collect runs a statement and returns its rows. fields says where a row's columns go.
func collect[T any](reader Reader, statement string, fields func(*T) []any, args ...any) ([]T, error) {
	var rows []T
	err := reader.Query(statement, func(row Row) error {
		var value T
		err := row.Scan(fields(&value)...)
		rows = append(rows, value)
		return err
	}, args...)
	return rows, err
}

// column is collect for a statement with one column.
func column[T any](reader Reader, statement string, args ...any) ([]T, error) {
	return collect(reader, statement, func(value *T) []any { return []any{value} }, args...)
}

// scanInto is for a statement with at most one row.
func scanInto(into ...any) func(Row) error {
	return func(row Row) error { return row.Scan(into...) }
}

// arrays gathers rows into the array arguments of a statement.
type arrays []any

// add appends a row of int64, string and []byte values.
func (a *arrays) add(values ...any) {
	if *a == nil {
		*a = make(arrays, len(values))
	}
	for i, value := range values {
		switch value := value.(type) {
		case int64:
			push(&(*a)[i], value)
		case string:
			push(&(*a)[i], value)
		case []byte:
			push(&(*a)[i], value)
		default:
			panic("an array holds int64, string or []byte")
		}
	}
}

func push[T any](array *any, value T) {
	values, ok := (*array).(*[]T)
	if !ok {
		values = new([]T)
		*array = values
	}
	*values = append(*values, value)
}

// args returns the arrays, followed by more arguments.
func (a *arrays) args(more ...any) []any {
	args := make([]any, 0, len(*a)+len(more))
	for _, array := range *a {
		switch values := array.(type) {
		case *[]int64:
			args = append(args, *values)
		case *[]string:
			args = append(args, *values)
		case *[][]byte:
			args = append(args, *values)
		}
	}
	return append(args, more...)
}

// exec runs a statement on the rows, if there are any.
func (a *arrays) exec(tx Tx, statement string, more ...any) {
	if len(*a) > 0 {
		tx.Exec(statement, a.args(more...)...)
	}
}

// ArrayLength returns the length of the arrays among args, or -1 if there are
// none. A statement over empty arrays does nothing and has no rows.
func ArrayLength(args []any) int {
	for _, arg := range args {
		switch values := arg.(type) {
		case []int64:
			return len(values)
		case []string:
			return len(values)
		case [][]byte:
			return len(values)
		}
	}
	return -1
}
