package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// An empty table is looked at less often the longer it stays so. LISTEN would
// need a session, and NOTIFY would serialise the producer's commits.
const (
	firstPause = 2 * time.Millisecond
	lastPause  = 50 * time.Millisecond
)

// Postgres converts every row that a read may return before it can bound their
// bytes. So a read asks for twice as many as the last one got, and for fewestRows
// after a failure, which many large rows may have caused.
const fewestRows = 32

// row names one version of a row.
type row struct {
	id      int64
	version string
}

type reader struct {
	table *Table
	lease *lease

	// Fetch's own. The rows up to inheritedThrough were there before this reader.
	inheriting       bool
	inheritedThrough int64
	lastRead         int

	mu sync.Mutex
	// inHand are the rows that were fetched and are not deleted yet.
	inHand map[row]struct{}
}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	pause, anyRows := firstPause, true
	for {
		if anyRows {
			if entries, err := r.read(ctx); err != nil || len(entries) > 0 {
				return entries, r.table.explain("read", err)
			}
			r.inheriting = false
		}
		if !routine.Sleep(ctx, pause) {
			return nil, ctx.Err()
		}
		pause = min(2*pause, lastPause)
		var err error
		if anyRows, err = r.table.hasRows(ctx); err != nil {
			return nil, r.table.explain("read", err)
		}
	}
}

// hasRows costs the producer's database less than a read that finds nothing.
func (t *Table) hasRows(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var lowest *int64
	err := t.pool.QueryRow(ctx, t.sql.lowest).Scan(&lowest)
	return lowest != nil, err
}

func (r *reader) read(ctx context.Context) ([]source.Entry, error) {
	r.mu.Lock()
	ids, versions := columns(slices.Collect(maps.Keys(r.inHand)))
	r.mu.Unlock()

	limits := r.table.limits
	rowLimit := min(max(2*r.lastRead, fewestRows), limits.BatchEntries)
	r.lastRead = 0
	var entries []source.Entry
	err := r.table.query(ctx, func(rows pgx.Rows) error {
		var id int64
		var entry source.Entry
		if err := rows.Scan(&id, &entry.Receipt, &entry.Size, &entry.Payload); err != nil {
			return err
		}
		entry.Position, entry.Subject = strconv.FormatInt(id, 10), r.table.subject
		// Postgres cut it off by characters.
		entry.Payload = entry.Payload[:min(len(entry.Payload), limits.EntryBytes)]
		entry.Inherited = r.inheriting && id <= r.inheritedThrough
		entries = append(entries, entry)

		r.mu.Lock()
		defer r.mu.Unlock()
		r.inHand[row{id, entry.Receipt}] = struct{}{}
		return nil
	}, r.table.sql.fetch, ids, versions, rowLimit, limits.EntryBytes, limits.BatchBytes)
	if err != nil {
		return nil, err
	}
	r.lastRead = len(entries)
	return entries, nil
}

func columns(rows []row) (ids []int64, versions []string) {
	ids, versions = make([]int64, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		ids[i], versions[i] = row.id, row.version
	}
	return ids, versions
}

func (r *reader) Ack(ctx context.Context, entries []source.Entry) error {
	rows := make([]row, len(entries))
	for i, entry := range entries {
		id, err := strconv.ParseInt(entry.Position, 10, 64)
		if err != nil {
			return fmt.Errorf("an entry is not of this table: %w", err)
		}
		rows[i] = row{id, entry.Receipt}
	}
	if err := r.table.remove(ctx, rows); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range rows {
		delete(r.inHand, row)
	}
	return nil
}

func (r *reader) Renew(ctx context.Context) error {
	if err := r.lease.renew(ctx); err != nil {
		return r.table.explain("lock", err)
	}
	return r.table.checkVisible(ctx)
}

func (r *reader) Release(ctx context.Context) error {
	return r.table.explain("unlock", r.lease.release(ctx))
}
