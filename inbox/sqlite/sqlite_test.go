package sqlite

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/inboxtest"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// migrated is an empty database. Copying it is much faster than migrating.
var migrated = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "belfry-sqlite")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	store, err := Open(context.Background(), Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	if err := store.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, dataFile))
})

func newDatabase(t testing.TB) inboxtest.Database {
	file, err := migrated()
	must(t, err)
	return databaseOf(t, file)
}

func databaseOf(t testing.TB, file []byte) inboxtest.Database {
	dir := filepath.Join(t.TempDir(), "odd ?#%name")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, dataFile), file, 0o600))
	return inboxtest.Database{
		Open: func(hooks inboxtest.Hooks) (inbox.Store, error) {
			return Open(t.Context(), Options{Dir: dir, Timeout: inboxtest.Patience, OnCommit: hooks.OnCommit, OnErase: hooks.OnErase})
		},
		SQL:        outside(t, dir),
		ListTables: "SELECT name FROM sqlite_schema WHERE type = 'table'",
		Backup: func() inboxtest.Database {
			file, err := os.ReadFile(filepath.Join(dir, dataFile))
			must(t, err)
			return databaseOf(t, file)
		},
	}
}

func outside(t testing.TB, dir string) *sql.DB {
	db, err := openFile(filepath.Join(dir, dataFile), "_pragma=busy_timeout(60000)", 1)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBehaviour(t *testing.T) { inboxtest.Run(t, newDatabase) }

func TestOneStorePerDirectory(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	for range 2 {
		first, err := Open(t.Context(), options)
		must(t, err)
		if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "another Belfry process") {
			t.Fatalf("a second store opened with %v", err)
		}
		must(t, first.Close())
	}
}

func TestWritesAreDurable(t *testing.T) {
	db := &database{}
	defer db.close() //nolint:errcheck // nothing was written
	must(t, db.open(t.Context(), Options{Dir: t.TempDir()}))
	var journal string
	var synchronous int
	must(t, db.writer.QueryRow("SELECT * FROM pragma_journal_mode, pragma_synchronous").Scan(&journal, &synchronous))
	if journal != "wal" || synchronous != 2 {
		t.Fatalf("journal_mode is %s and synchronous %d", journal, synchronous)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	store, err := Open(t.Context(), options)
	must(t, err)
	must(t, store.Close())
	_, err = outside(t, options.Dir).Exec("INSERT INTO belfry_migrations (version_id, is_applied) VALUES (9999, 1)")
	must(t, err)
	if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "schema version 9999") {
		t.Fatalf("opened with %v", err)
	}
}

// Each reader begins before the last has ended, so SQLite itself never starts the log afresh.
func TestTheWriteAheadLogStaysBoundedUnderConstantReaders(t *testing.T) {
	db := &database{}
	must(t, db.open(t.Context(), Options{Dir: t.TempDir()}))
	defer func() { must(t, db.close()) }()
	db.wal.limit = 256 << 10
	ctx, stop := context.WithTimeout(t.Context(), inboxtest.Patience)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	turns := make(chan struct{})
	for first := range 2 {
		reading.Go(func() {
			for wait := first == 1; ctx.Err() == nil; wait = true {
				_ = db.Snapshot(ctx, func(tx sqldb.Snapshot) error {
					_, err := sqldb.Column[int64](tx, "oldest_commit")
					if wait {
						select {
						case turns <- struct{}{}:
						case <-ctx.Done():
						}
					}
					select {
					case <-turns:
					case <-ctx.Done():
					}
					return err
				})
			}
		})
	}
	var peak int64
	for range 100 {
		must(t, db.Write(t.Context(), func(tx sqldb.Tx) error {
			tx.Queue("insert_commit", sqldb.IntoValues(new(int64)), tx.Now(), make([]byte, 32<<10))
			return nil
		}))
		info, err := os.Stat(db.wal.path)
		must(t, err)
		peak = max(peak, info.Size())
	}
	if peak > 3*db.wal.limit {
		t.Errorf("the log reached %d bytes", peak)
	}
}

// Whatever a statement's table holds, it must be found by a key.
func TestNoStatementScansATable(t *testing.T) {
	db := newDatabase(t).SQL
	for name, text := range statements {
		rows, err := db.Query("EXPLAIN QUERY PLAN "+text, append(make([]any, 30), sql.Named("now", 0))...)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		plan := ""
		for rows.Next() {
			var ignored any
			var step string
			must(t, rows.Scan(&ignored, &ignored, &ignored, &step))
			if tableScan.MatchString(step) && name != "published_since" || pagedBy[name] != "" && strings.Contains(step, "TEMP B-TREE") {
				t.Errorf("%s: %s", name, step)
			}
			plan += step + "\n"
		}
		if !strings.Contains(plan, pagedBy[name]) {
			t.Errorf("%s does not seek by %s:\n%s", name, pagedBy[name], plan)
		}
		must(t, rows.Err())
	}
}

// pagedBy has, for each statement that reads a page of a long range, the lookup that it must make.
var pagedBy = map[string]string{
	"newest_events": "(<expr>=? AND created_at>? AND created_at<?)", "newest_unsettled_events": "(<expr>=? AND status=? AND created_at>? AND created_at<?)",
	"history_stretch": "(inbox=? AND seq>? AND seq<?)", "entry_before": "(inbox=? AND seq<?)", "inboxes_from": "(name>? AND name<?)",
	"first_event_between": "(name>? AND name<?)", "first_recipients": "(event=?)", "events_of_actor": "(actor=? AND <expr>>?)",
	"events_waiting_for": "(<expr>=? AND <expr>>?)", "letters_listing_user": "(digest=? AND letter>?)", "letters_to_search": "_inexact (<expr>=? AND <expr>>?)",
	"topics_of": "(<expr>=? AND <expr>>?)", "letters_of_app": "_open (<expr>=? AND <expr>>?)", "letters_of_tenant": "_open (<expr>=? AND <expr>>?)",
}

var tableScan = regexp.MustCompile(`^SCAN (belfry_|[ehklnoptuvx]\b|edited)`)

func BenchmarkStore(b *testing.B) { inboxtest.Benchmark(b, newDatabase) }
