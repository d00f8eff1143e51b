package postgres

import (
	"log/slog"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/inboxtest"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func TestAnInterruptedMigrationIsFinished(t *testing.T) {
	url := testenv.PostgresURL(t)
	must(t, Migrate(t.Context(), url, nil))
	db := outside(t, url)
	_, err := db.Exec(`DELETE FROM belfry_migrations WHERE version_id >= 3;
		UPDATE pg_index SET indisvalid = false WHERE indexrelid::regclass::text ~ '^belfry_(events_turn|events_actor|tasks_snooze)$'`)
	must(t, err)
	must(t, Migrate(t.Context(), url, nil))
	if valid := countRows(t, db, "pg_index WHERE indisvalid AND indexrelid::regclass::text ~ '^belfry_(events_turn|events_actor|tasks_snooze)$'"); valid != 3 {
		t.Errorf("%d of the 3 indexes are valid", valid)
	}
}

// A replica for schema 2 announces itself by touching its River queue.
func TestFullLogsKeepTheirEntriesBesideAnOlderReplica(t *testing.T) {
	url := testenv.PostgresURL(t)
	first, db := open(t, Options{URL: url}), outside(t, url)
	addRiver(t, first)
	_, err := db.Exec("INSERT INTO river_queue (name, updated_at) VALUES ('belfry_fanout', now())")
	must(t, err)
	store := open(t, Options{URL: url})
	must(t, store.Start(t.Context(), inbox.Background{Interval: tick, MaxItems: 2}))
	must(t, publish(t, store, "a", "alice", "bob"))
	must(t, publish(t, store, "b", "alice"))
	toggle := func(user string) {
		for _, action := range slices.Repeat([]inbox.Action{inbox.ActionRead, inbox.ActionUnread}, 4) {
			_, err := store.Act(t.Context(), alice.Owner().Inbox(user), action, inbox.Selection{UpTo: 1})
			must(t, err)
		}
	}
	toggle("alice")
	toggle("bob")
	awaitRow(t, db, "belfry_heads WHERE items = 1 AND spared = 1")
	if spared := countRows(t, db, "belfry_heads WHERE items = 2 AND spared > 0"); spared != 0 {
		t.Error("a full inbox has items that the older replica cannot see")
	}
	_, err = db.Exec("UPDATE river_queue SET updated_at = now() - interval '1 hour'")
	must(t, err)
	eventually(t, func() error {
		toggle("alice")
		return db.QueryRow("SELECT 1 FROM belfry_heads WHERE spared = 2").Scan(new(int))
	})
}

func TestAnOlderReplicaRemovesWhatItDoesNotKnowOf(t *testing.T) {
	url := testenv.PostgresURL(t)
	store, db := open(t, Options{URL: url}), outside(t, url)
	event := inboxtest.Event("a", "alice")
	event.Display = []byte(`{"actor":{"id":"ana"}}`)
	_, err := store.Append(t.Context(), []*inbox.Event{event})
	must(t, err)
	_, err = store.PatchPreferences(t.Context(), alice, []byte(`{"time_zone":"Europe/Berlin"}`), nil)
	must(t, err)
	const left = "(SELECT FROM belfry_preferences UNION ALL SELECT FROM belfry_events WHERE extras IS NOT NULL OR actor IS NOT NULL) kept"
	before := countRows(t, db, left)
	_, err = db.Exec("UPDATE belfry_events SET type = '', title = NULL; DELETE FROM belfry_heads")
	must(t, err)
	if after := countRows(t, db, left); before != 2 || after != 0 {
		t.Errorf("%d of %d rows are left", after, before)
	}
}

func TestReplicasAdoptEachJobOnce(t *testing.T) {
	url := testenv.PostgresURL(t)
	first, db := open(t, Options{URL: url}), outside(t, url)
	addRiver(t, first)
	must(t, publish(t, first, "a", "alice"))
	_, err := db.Exec(`INSERT INTO river_job (kind, state, scheduled_at, max_attempts, args)
		SELECT 'belfry_escalation', 'scheduled', now() + interval '1 hour', 1, jsonb_build_object('inbox', id, 'seq', 1, 'unless', 'read')
		FROM belfry_heads, generate_series(1, 500)`)
	must(t, err)
	for _, store := range []*Store{open(t, Options{URL: url}), open(t, Options{URL: url}), open(t, Options{URL: url})} {
		must(t, store.Start(t.Context(), inbox.Background{Interval: tick}))
	}
	awaitRow(t, db, "(SELECT FROM river_job HAVING count(*) = 0) emptied")
	if posts := countRows(t, db, "belfry_tasks"); posts != 500 {
		t.Errorf("500 jobs became %d posts", posts)
	}
}

func addRiver(t *testing.T, store *Store) {
	migrator, err := rivermigrate.New(riverpgxv5.New(store.db.reads), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	must(t, err)
}

func TestASchemaOfItsOwnSharesNothingWithPublic(t *testing.T) {
	url := testenv.PostgresURL(t)
	must(t, Migrate(t.Context(), url, nil))
	db := outside(t, url)
	addRiver(t, open(t, Options{URL: url}))
	_, err := db.Exec(`INSERT INTO river_job (kind, args, max_attempts) VALUES ('belfry_fanout', '{"event": 1}', 1);
		CREATE SCHEMA "My staging"; ALTER DATABASE "` + path.Base(strings.Split(url, "?")[0]) + `" SET search_path = "My staging", public`)
	must(t, err)

	broadcast := inboxtest.Event("broadcast")
	broadcast.Everyone = true
	store := open(t, Options{URL: url})
	_, err = store.Append(t.Context(), []*inbox.Event{broadcast})
	must(t, err)
	must(t, store.Start(t.Context(), inbox.Background{}))
	awaitRow(t, db, `"My staging".belfry_events WHERE status = 'stored'`)
	if jobs := countRows(t, db, "public.river_job"); jobs != 1 {
		t.Errorf("public has %d jobs left of 1", jobs)
	}
	for schema, want := range map[string]int{"public": 5, "My staging": 5} {
		if got := countRows(t, db, `pg_indexes WHERE schemaname = '`+schema+`' AND indexname ~ '_turn$|^belfry_tasks_(due|revisit)$'`); got != want {
			t.Errorf("%s has %d of the %d indexes for tasks", schema, got, want)
		}
	}
}
