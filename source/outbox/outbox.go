// Package outbox reads a table in a producer's Postgres, and deletes each row
// that is acknowledged. It keeps no state in a session, so it works behind a
// pooler in transaction mode, and it needs no table but that one.
package outbox

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/belfry-gateway/belfry/internal/pgurl"
	"github.com/belfry-gateway/belfry/source"
)

const (
	callTimeout = 5 * time.Second
	// One each for the lease, Fetch, Ack and Backlog.
	connections = 4
)

//go:embed sql
var files embed.FS

// Table is a source.Source.
type Table struct {
	pool *pgxpool.Pool
	// name is quoted, and subject is not.
	name, subject string
	limits        source.Limits
	sql           struct{ create, fetch, delete, survivors, backlog, lowest, hidden string }
	// sightings belong to the reader's Backlog, and outlast the reader.
	sightings sightings
}

// New returns the table, named as table or schema.table. It connects when it is first used.
func New(url, name string, limits source.Limits) (*Table, error) {
	t := &Table{name: pgx.Identifier(strings.SplitN(name, ".", 2)).Sanitize(), subject: name, limits: limits}
	for file, statement := range map[string]*string{
		"create": &t.sql.create, "fetch": &t.sql.fetch, "delete": &t.sql.delete, "survivors": &t.sql.survivors,
		"backlog": &t.sql.backlog, "lowest": &t.sql.lowest, "hidden": &t.sql.hidden,
	} {
		text, err := files.ReadFile("sql/" + file + ".sql")
		if err != nil {
			return nil, err
		}
		*statement = strings.ReplaceAll(string(text), "{table}", t.name)
	}

	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("read the outbox's URL: %w", err)
	}
	config.MaxConns, config.MaxConnIdleTime = connections, time.Minute
	settings := config.ConnConfig
	settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, callTimeout)
	settings.DefaultQueryExecMode = pgx.QueryExecModeExec
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["application_name"] = cmp.Or(settings.RuntimeParams["application_name"], "belfry-outbox")
	if t.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, fmt.Errorf("make the outbox's pool: %w", err)
	}
	return t, nil
}

// Acquire implements source.Source.
func (t *Table) Acquire(ctx context.Context) (source.Reader, error) {
	if err := t.createIfMissing(ctx); err != nil {
		return nil, t.explain("create", err)
	}
	if err := t.checkVisible(ctx); err != nil {
		return nil, err
	}
	lease, err := t.takeLease(ctx)
	if err != nil {
		return nil, t.explain("lock", err)
	}
	r := &reader{table: t, lease: lease, inHand: map[row]struct{}{}}
	// Deleting nothing shows that deleting is allowed, before any row is handled.
	if err = r.Ack(ctx, nil); err == nil {
		var found extent
		found, err = t.measure(ctx, 1)
		r.inheriting, r.inheritedThrough = found.rows > 0, found.highest
	}
	if err != nil {
		lease.abandon(ctx)
		return nil, err
	}
	return r, nil
}

// createIfMissing looks first, because even IF NOT EXISTS needs the right to create.
func (t *Table) createIfMissing(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	exists := func() (found bool, err error) {
		err = t.pool.QueryRow(ctx, "SELECT to_regclass($1::text) IS NOT NULL", t.name).Scan(&found)
		return found, err
	}
	if found, err := exists(); found || err != nil {
		return err
	}
	if _, err := t.pool.Exec(ctx, t.sql.create); err != nil {
		// Another replica may have been quicker.
		if found, _ := exists(); !found {
			return err
		}
	}
	return nil
}

// query runs one statement, and scans each of its rows.
func (t *Table) query(ctx context.Context, scan func(pgx.Rows) error, statement string, args ...any) error {
	return t.transact(ctx, func(batch *pgx.Batch) {
		batch.Queue(statement, args...).Query(func(rows pgx.Rows) error {
			for rows.Next() {
				if err := scan(rows); err != nil {
					return err
				}
			}
			return rows.Err()
		})
	})
}

// transact runs statements in one round trip, whatever the database's defaults.
// An outbox's statistics mostly say that it is empty, and a plan made from them
// would scan the whole of a backlog for each batch.
func (t *Table) transact(ctx context.Context, queue func(*pgx.Batch)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var batch pgx.Batch
	batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	batch.Queue("SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)")
	queue(&batch)
	batch.Queue("COMMIT")
	return t.pool.SendBatch(ctx, &batch).Close()
}

func (t *Table) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the table %s: %w", action, t.name, err)
}

// Close implements source.Source.
func (t *Table) Close() error {
	t.pool.Close()
	return nil
}
