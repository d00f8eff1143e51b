package sqlite

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/inboxtest"
)

func newDatabase(t testing.TB) inboxtest.Database {
	dir := filepath.Join(t.TempDir(), "odd ?#%name")
	return inboxtest.Database{
		Open: func(hooks inboxtest.Hooks) (inbox.Store, error) {
			return Open(t.Context(), Options{Dir: dir, Timeout: inboxtest.Patience, OnCommit: hooks.OnCommit})
		},
		SQL:        outside(t, dir),
		ListTables: "SELECT name FROM sqlite_schema WHERE type = 'table'",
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
