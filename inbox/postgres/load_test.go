package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/inboxtest"
	"github.com/belfry-gateway/belfry/inbox/sqlite"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

// singleNode returns a data directory whose newest inbox has been erased.
func singleNode(t *testing.T) string {
	dir := t.TempDir()
	store, err := sqlite.Open(t.Context(), sqlite.Options{Dir: dir, Timeout: inboxtest.Patience})
	must(t, err)
	defer store.Close()
	keyed, later, broadcast := inboxtest.Event("keyed", "alice", "Zoë"), inboxtest.Event("later", "alice"), inboxtest.Event("to all")
	keyed.Key, keyed.Category, keyed.Title = "k", "c", "a\x00b"
	keyed.Escalation = &inbox.Escalation{After: time.Hour}
	later.DeliverAt, broadcast.Everyone = time.Now().Add(time.Hour), true
	for _, event := range []*inbox.Event{keyed, later, broadcast, inboxtest.Event("gone", "leaver")} {
		_, err = store.Append(t.Context(), []*inbox.Event{event})
		must(t, err)
	}
	_, err = store.Act(t.Context(), alice, inbox.ActionRead, inbox.Selection{UpTo: 1})
	must(t, err)
	_, err = store.PatchPreferences(t.Context(), alice, []byte(`{"categories":{"c":{"inbox":false}}}`), nil)
	must(t, err)
	_, err = store.EraseUser(t.Context(), alice.Owner().Inbox("leaver"))
	must(t, err)
	return dir
}

func copyInto(ctx context.Context, t *testing.T, dir, url string, progress func(sent, total int64)) error {
	dump, err := sqlite.NewDump(dir, nil)
	must(t, err)
	defer dump.Close()
	return Load(ctx, url, dump, progress, nil)
}

func unheard(int64, int64) {}

// lines returns a query's rows, sorted. NULL and an empty value differ.
func lines(t *testing.T, db *sql.DB, query string) (lines []string) {
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		values, fields := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			fields[i] = &values[i]
		}
		must(t, rows.Scan(fields...))
		lines = append(lines, strings.Trim(fmt.Sprint(values), "[]"))
	}
	must(t, rows.Err())
	slices.Sort(lines)
	return lines
}

func TestACopyHasEveryRowOfEveryTable(t *testing.T) {
	t.Parallel()
	dir, url := singleNode(t), testenv.PostgresURL(t)
	var sent, total int64
	must(t, copyInto(t.Context(), t, dir, url, func(s, all int64) { sent, total = s, all }))
	if sent == 0 || sent != total {
		t.Errorf("the progress ended at %d of %d", sent, total)
	}
	source, err := sql.Open("sqlite", filepath.Join(dir, "belfry.db"))
	must(t, err)
	defer source.Close()
	target := outside(t, url)

	// A column that only one database gains, or gains in another type, would break the copy.
	columns := lines(t, source, `SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name GLOB 'belfry_*' AND t.name <> 'belfry_migrations'`)
	if got := lines(t, target, `SELECT table_name::text, column_name::text,
		CASE WHEN udt_name LIKE 'int_' THEN 'INTEGER' WHEN udt_name = 'bytea' THEN 'BLOB' ELSE upper(udt_name) END
		FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'belfry_migrations'`); !slices.Equal(got, columns) {
		t.Fatalf("Postgres has\n%q\nand SQLite\n%q", got, columns)
	}
	names := map[string][]string{}
	for _, column := range columns {
		words := strings.Fields(column)
		names[words[0]] = append(names[words[0]], `"`+words[1]+`"`)
	}
	for table, columns := range names {
		query := "SELECT " + strings.Join(columns, ", ") + " FROM " + table
		if got, want := lines(t, target, query), lines(t, source, query); !slices.Equal(got, want) {
			t.Errorf("%s has\n%q\nwant\n%q", table, got, want)
		}
	}

	must(t, publish(t, open(t, Options{URL: url}), "new", "newcomer"))
	if id := lines(t, target, "SELECT id > 3 FROM belfry_heads WHERE name LIKE '%newcomer'"); !slices.Equal(id, []string{"true"}) {
		t.Error("a new inbox got the id of an erased one")
	}
}

func TestNoStoreOpensOnAnInterruptedCopy(t *testing.T) {
	t.Parallel()
	dir, url := singleNode(t), testenv.PostgresURL(t)
	running, err := sqlite.Open(t.Context(), sqlite.Options{Dir: dir})
	must(t, err)
	if err := copyInto(t.Context(), t, dir, url, unheard); err == nil || !errors.Is(Migrate(t.Context(), url, nil), errUnfinishedLoad) {
		t.Fatalf("a copy that ended before it had read anything, with %v, left no mark", err)
	}
	must(t, running.Close())
	for _, share := range []int64{0, 1, 2} {
		ctx, interrupt := context.WithCancel(t.Context())
		err := copyInto(ctx, t, dir, url, func(sent, total int64) {
			if sent == total*share/2 {
				interrupt()
			}
		})
		if interrupt(); err == nil {
			t.Fatal("the interrupted copy succeeded")
		}
		if _, err := Open(t.Context(), Options{URL: url}); !errors.Is(err, errUnfinishedLoad) || errors.Is(err, inbox.ErrUnavailable) {
			t.Fatalf("opening the store gave %v", err)
		}
	}
	must(t, copyInto(t.Context(), t, dir, url, unheard))
	store := open(t, Options{URL: url})
	awaitTitles(t, store, "Zoë", "a\x00b")

	if err := copyInto(t.Context(), t, dir, url, unheard); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Fatalf("a second copy gave %v", err)
	}
	// The refusal has left no mark.
	must(t, Migrate(t.Context(), url, nil))
}
