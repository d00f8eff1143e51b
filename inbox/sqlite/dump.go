package sqlite

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/sqlstore"
)

// NewDump returns what a data directory holds, for postgres.Load. Reading it opens
// the store, which applies pending migrations and keeps other processes out.
func NewDump(dir string, logger *slog.Logger) (sqldb.Dump, error) {
	if _, err := os.Stat(filepath.Join(dir, dataFile)); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a data directory: it has no %s", dir, dataFile)
	}
	return &dump{options: Options{Dir: dir, Logger: logger}}, nil
}

type dump struct {
	options Options
	store   *Store
}

func (d *dump) Close() error {
	if d.store == nil {
		return nil
	}
	return d.store.Close()
}

func (d *dump) Open(ctx context.Context) (tables []sqldb.Table, err error) {
	if d.store, err = Open(ctx, d.options); err != nil {
		return nil, err
	}
	if err := sqlstore.AdoptJobs(ctx, d.store.Store); err != nil {
		return nil, fmt.Errorf("take over the jobs of an earlier release: %w", err)
	}
	for row, err := range d.query(ctx, `
		SELECT t.name, (SELECT group_concat(c.name) FROM pragma_table_info(t.name) AS c), coalesce(s.seq, 0)
		FROM sqlite_schema AS t LEFT JOIN sqlite_sequence AS s USING (name)
		WHERE t.type = 'table' AND t.name GLOB 'belfry_*' AND t.name <> 'belfry_migrations' ORDER BY t.name`) {
		if err != nil {
			return nil, err
		}
		table := sqldb.Table{Name: row[0].(string), Columns: strings.Split(row[1].(string), ","), LastID: row[2].(int64)}
		if err := d.store.db.readers.QueryRowContext(ctx, "SELECT count(*) FROM "+table.Name).Scan(&table.Rows); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

func (d *dump) Rows(ctx context.Context, table sqldb.Table) iter.Seq2[[]any, error] {
	return d.query(ctx, `SELECT "`+strings.Join(table.Columns, `", "`)+`" FROM `+table.Name)
}

func (d *dump) query(ctx context.Context, statement string) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		rows, err := d.store.db.readers.QueryContext(ctx, statement)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		columns, err := rows.Columns()
		values, fields := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			fields[i] = &values[i]
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(fields...); err == nil && !yield(keepEmptyBlobs(values), nil) {
				return
			}
		}
		if err = errors.Join(err, rows.Err()); err != nil {
			yield(nil, err)
		}
	}
}

// keepEmptyBlobs replaces the driver's nil slice, which another driver would take for NULL.
func keepEmptyBlobs(values []any) []any {
	for i, value := range values {
		if blob, isBlob := value.([]byte); isBlob && blob == nil {
			values[i] = []byte{}
		}
	}
	return values
}
