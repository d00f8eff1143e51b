package e2e

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

func TestRestoringABackupAsTheManualSays(t *testing.T) {
	t.Parallel()
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		data, backup := filepath.Join(t.TempDir(), "data"), t.TempDir()
		expectRestore(t, startSingle(t, settings{"data_dir": data}),
			func() error { return os.CopyFS(backup, os.DirFS(data)) },
			func() error { return errors.Join(os.RemoveAll(data), os.CopyFS(data, os.DirFS(backup))) })
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		database, dump := testenv.PostgresURL(t), filepath.Join(t.TempDir(), "belfry.dump")
		// The server's own tools match its version, and may not be on PATH.
		conn, err := pgx.Connect(t.Context(), database)
		must(t, err)
		var tools string
		must(t, errors.Join(conn.QueryRow(t.Context(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'").Scan(&tools), conn.Close(t.Context())))
		run := func(program string, args ...string) error {
			if output, err := exec.CommandContext(t.Context(), filepath.Join(tools, program), args...).CombinedOutput(); err != nil {
				return errors.Join(err, errors.New(string(output)))
			}
			return nil
		}
		expectRestore(t, startCluster(t, 1, settings{"postgres.url": database}),
			func() error { return run("pg_dump", "--format=custom", "--file="+dump, database) },
			func() error {
				return errors.Join(
					run("psql", "--command=DROP SCHEMA public CASCADE; CREATE SCHEMA public", database),
					run("pg_restore", "--no-owner", "--dbname="+database, dump))
			})
	})
}

func expectRestore(t *testing.T, d *deployment, backUp, restore func() error) {
	t.Helper()
	gateway, user := d.replica(0), mainApp.User("42")
	cursorAfter := func(id string) string {
		d.publish(t, 0, user.Event(id))
		page, err := d.client(0, user).List(d.ctx, nil)
		must(t, err)
		return page.Cursor
	}
	older := cursorAfter("kept")
	must(t, errors.Join(gateway.Stop(), backUp(), gateway.Start()))
	newer := cursorAfter("lost")
	must(t, errors.Join(gateway.Stop(), restore(), gateway.Start()))

	for id, known := range map[string]bool{"kept": true, "lost": false} {
		if result := d.publish(t, 0, user.Event(id)); result.Replayed != known {
			t.Errorf("publishing %s again answered %+v", id, result)
		}
	}
	d.publish(t, 0, user.Event("later"))
	d.expectEvents(t, d.dial(t, d.client(0, user), testclient.WebSocket, older), "lost", "later")
	d.await(t, d.dial(t, d.client(0, user), testclient.WebSocket, newer), testclient.KindReset)
}

func TestMigrateCommand(t *testing.T) {
	t.Parallel()
	binary, err := testgateway.Binary()
	must(t, err)
	data, database := t.TempDir(), testenv.PostgresURL(t)
	for _, store := range []string{"BELFRY_DATA_DIR=" + data, "BELFRY_POSTGRES_URL=" + database} {
		for range 2 {
			workplace{dir: t.TempDir(), env: []string{store}}.run(t, binary, "migrate")
		}
	}
	must(t, contains(dumpTables(t, database), "public.belfry_heads", "public.belfry_tasks"))
	_, err = os.Stat(filepath.Join(data, "belfry.db"))
	must(t, err)
}

// The source is read because a labelled series is exposed only once it has a sample.
func TestTheManualListsExactlyTheMetrics(t *testing.T) {
	t.Parallel()
	// Tables, buckets and kinds of job have names like those of metrics.
	others := []string{"escalation", "fanout", "leases", "migrations", "outbox", "unfinished_copy"}
	declared, literal := map[string]bool{}, regexp.MustCompile(`"belfry_(\w+)"`)
	must(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "loadtest", "inboxtest", "testkit"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range literal.FindAllStringSubmatch(string(source), -1) {
			if !slices.Contains(others, match[1]) {
				declared[match[1]] = true
			}
		}
		return err
	}))

	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	_, table, _ := strings.Cut(string(manual), "## Metrics")
	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `(\\w+(?:`, `\\w+)*)` ").FindAllStringSubmatch(table, -1) {
		listed = append(listed, strings.Split(cell[1], "`, `")...)
	}
	slices.Sort(listed)
	if want := slices.Sorted(maps.Keys(declared)); len(want) == 0 || !slices.Equal(listed, want) {
		t.Errorf("docs/operations.md lists\n%v\nand the source declares\n%v", listed, want)
	}
}
