package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testclient"
	"github.com/belfry-gateway/belfry/internal/testenv"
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

func TestTheManualNamesEveryMetric(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	d := startCluster(t, 1, nil)
	user := mainApp.User("42")
	d.connect(t, 0, user, testclient.WebSocket)
	d.publish(t, 0, user.Event("counted"))
	page, err := d.replica(0).Admin(d.ctx, "/metrics")
	must(t, err)
	declared := regexp.MustCompile(`# TYPE belfry_(\w+)`).FindAllSubmatch(page, -1)
	if len(declared) == 0 {
		t.Fatalf("no metrics in %s", page)
	}
	for _, match := range declared {
		if !strings.Contains(string(manual), "`"+string(match[1])+"`") {
			t.Errorf("docs/operations.md lacks belfry_%s", match[1])
		}
	}
}
