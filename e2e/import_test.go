package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

const importedPerUser = 100

var importEpoch = time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC)

// pastNotification is number n of a file. Every other round of users has no ids.
func pastNotification(n, users int) (line string, want belfry.Item) {
	round := n / users
	want = belfry.Item{
		Title: fmt.Sprint("number ", n), CreatedAt: importEpoch.Add(time.Duration(n) * time.Second),
		Seen: round%4 > 0, Read: round%4 > 1, Archived: round%5 == 0,
	}
	id := ""
	if round%2 == 0 {
		id = fmt.Sprintf(`"id":"n-%d",`, n)
	}
	return fmt.Sprintf(`{%s"type":"t","category":"urgent","users":[%d],"title":%q,"created_at":%q,"seen":%t,"read":%t,"archived":%t}`+"\n",
		id, n%users, want.Title, want.CreatedAt.Format(time.RFC3339), want.Seen, want.Read, want.Archived), want
}

// IMPORT_LINES sets the size of the file, a multiple of 100.
func TestAnInterruptedImportRunAgainStoresEachOnceAndSilently(t *testing.T) {
	t.Parallel()
	total, err := strconv.Atoi(cmp.Or(os.Getenv("IMPORT_LINES"), "1200"))
	must(t, err)
	users := total / importedPerUser
	var lines []string
	for n := range total {
		line, _ := pastNotification(n, users)
		lines = append(lines, line)
	}
	lines = append(lines[:700:700], append([]string{`{"type":"t","topic":"news"}` + "\n", "{broken\n"}, lines[700:]...)...)
	binary, err := testgateway.Binary()
	must(t, err)

	run := func(t *testing.T, stores settings) {
		t.Parallel()
		hooks := startReceiver(t)
		d := startSingle(t, stores.With(settings{
			"apps.main.webhook":    map[string]any{"url": hooks.url, "secrets": webhookSecrets},
			"apps.main.categories": map[string]any{"urgent": map[string]any{"escalate": map[string]string{"after": "1ms"}}},
		}))
		var cancel context.CancelFunc
		d.ctx, cancel = context.WithTimeout(t.Context(), patience*time.Duration(1+total/10_000))
		defer cancel()
		here := workplace{dir: t.TempDir(), env: []string{"BELFRY_URL=" + d.replica(0).URL, "BELFRY_API_KEY=" + mainApp.APIKey}}
		stream := d.connect(t, 1, mainApp.User("0"), testclient.WebSocket)

		first := here.command(d.ctx, binary, "import")
		input, err := first.StdinPipe()
		must(t, err)
		must(t, first.Start())
		_, err = io.WriteString(input, strings.Join(lines[:len(lines)*9/10], ""))
		must(t, err)
		must(t, contains(d.awaitDefined(t, stream, testclient.KindNotification).Raw, `"silent":true`))
		must(t, first.Process.Kill())
		if first.Wait() == nil {
			t.Fatal("the first run was not interrupted")
		}

		must(t, os.WriteFile(filepath.Join(here.dir, "past.jsonl"), []byte(strings.Join(lines, "")), 0o600))
		began := time.Now()
		output, err := here.command(d.ctx, binary, "import", "past.jsonl").CombinedOutput()
		t.Logf("the second run took %s:\n%s", time.Since(began), output)
		var stored, known int
		_, summary, _ := strings.Cut(string(output), "Imported ")
		if _, scanErr := fmt.Sscanf(summary, "%d, found %d already there, refused 2.", &stored, &known); scanErr != nil || err == nil || stored+known != total || min(stored, known) == 0 {
			t.Fatalf("got %v, %v", err, scanErr)
		}
		must(t, contains(string(output), "line 701: topic cannot be imported", "line 702: it is not JSON"))

		for range importedPerUser - 1 {
			must(t, contains(d.await(t, stream, testclient.KindNotification).Raw, `"silent":true`))
		}
		for user := range users {
			expectImported(t, d, user, users)
		}
		// An event that is published afterwards does escalate, and its webhook is the only one.
		d.call(t, "POST", "/v1/events", `{"id":"fresh","type":"t","category":"urgent","users":["0"]}`).expect(t, 201)
		d.eventually(t, hooks.holds("fresh/0"))
	}
	t.Run("sqlite", func(t *testing.T) { run(t, nil) })
	t.Run("postgres", func(t *testing.T) { run(t, clusterSettings(t, nil)) })
}

func expectImported(t *testing.T, d *deployment, user, users int) {
	t.Helper()
	page, err := goClient(t, d.replica(1).URL).Inbox("", strconv.Itoa(user)).List(d.ctx, belfry.ListQuery{Status: belfry.FilterAll, Limit: 200})
	must(t, err)
	if len(page.Items) != importedPerUser {
		t.Fatalf("user %d has %d items", user, len(page.Items))
	}
	var unread, unseen int64
	for i, got := range page.Items {
		_, want := pastNotification((importedPerUser-1-i)*users+user, users)
		if got.Title != want.Title || !got.CreatedAt.Equal(want.CreatedAt) || got.Seen != want.Seen || got.Read != want.Read || got.Archived != want.Archived {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if !want.Archived && !want.Read {
			unread++
		}
		if !want.Archived && !want.Seen {
			unseen++
		}
	}
	if page.Counts.Unread != unread || page.Counts.Unseen != unseen {
		t.Fatalf("user %d has %+v, want %d unread and %d unseen", user, page.Counts, unread, unseen)
	}
}
