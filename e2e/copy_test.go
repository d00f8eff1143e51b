package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

func TestASingleNodeGrowsIntoACluster(t *testing.T) {
	t.Parallel()
	binary, err := testgateway.Binary()
	must(t, err)
	data, database, hooks, user := t.TempDir(), testenv.PostgresURL(t), startReceiver(t), mainApp.User("42")
	shell, command := workplace{dir: t.TempDir()}, []string{"copy", "--from", data, "--to", database}
	expectRefusal := func(cause string) {
		t.Helper()
		output, err := shell.command(t.Context(), binary, command...).CombinedOutput()
		if err == nil || contains(string(output), cause) != nil {
			t.Fatalf("got %v: %s, want %q", err, output, cause)
		}
	}
	expectRefusal("is not a data directory")

	// Its webhook refuses connections, so the escalation is still owed when the node stops.
	away, err := testgateway.FreeAddr()
	must(t, err)
	d := startSingle(t, (&receiver{url: "http://" + away}).settings(mainApp).With(settings{"data_dir": data}))
	d.publish(t, 0, user.Event("read"))
	cursor := d.list(t, user, "").Cursor
	d.act(t, user, "read", `{"up_to":"0000000000001"}`).expect(t, http.StatusOK)
	d.publish(t, 0, escalating(user, "owed", "1ms", ""))
	// Another user keeps the payload, whose wiping would change the replies.
	d.publish(t, 0, `{"id":"deleted","type":"t","users":["42","43"],"category":"c"}`)
	d.act(t, user, "delete", `{"ids":["0000000000004"]}`).expect(t, http.StatusOK)
	scheduled := user.Event("scheduled")
	scheduled.DeliverAt = time.Now().Add(time.Hour)
	d.publish(t, 0, scheduled)
	d.call(t, http.MethodPost, "/v1/topics/members?topic=t", `{"add":["42"]}`).expect(t, http.StatusNoContent)
	d.call(t, http.MethodPatch, "/v1/inbox/preferences?user=42", `{"time_zone":"Europe/Berlin"}`).expect(t, http.StatusOK)
	replies := map[string]string{}
	for _, read := range []string{
		"/v1/inbox?status=all&user=42", "/v1/inbox/counts?by=category&user=42", "/v1/inbox/preferences?user=42", "/v1/users/topics?user=42",
		"/v1/users/history?user=42&event_id=deleted", "/v1/events/search", "/v1/events?id=read", "/v1/tenants", "/v1/users",
	} {
		replies[read] = d.call(t, http.MethodGet, read, "").expect(t, http.StatusOK).body
	}
	expectRefusal("another Belfry process is using it")
	must(t, d.replica(0).Stop())

	must(t, contains(shell.run(t, binary, command...), "Copied "))
	d = startCluster(t, 1, hooks.settings(mainApp).With(settings{"postgres.url": database}))
	for read, want := range replies {
		if got := d.call(t, http.MethodGet, read, "").body; got != want {
			t.Errorf("GET %s answers\n%s\nand the single node\n%s", read, got, want)
		}
	}
	if !d.publish(t, 0, user.Event("read")).Replayed {
		t.Error("an event's id was forgotten")
	}
	d.call(t, http.MethodPatch, events+"?id=scheduled", `{"deliver_at":"`+time.Now().Format(time.RFC3339)+`"}`).expect(t, http.StatusNoContent)
	d.expectEvents(t, d.dial(t, d.client(0, user), testclient.WebSocket, cursor), "owed", "scheduled")
	d.eventually(t, hooks.holds("owed/42"))
	expectRefusal("the database is not empty")
}
