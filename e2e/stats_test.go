package e2e

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

// expectStats waits until the first replica gives these figures for an app.
func (d *deployment) expectStats(t *testing.T, app testclient.App, want string) {
	t.Helper()
	d.eventually(t, func() error {
		var stats belfry.Stats
		d.send(t, "GET", "/v1/stats", nil, bearer(app.APIKey)).expect(t, 200).decode(t, &stats)
		var events int64
		for _, minute := range stats.Minutes {
			events += minute.Events
		}
		got := fmt.Sprintf("replicas %d, ws %d, sse %d, now %d, events %d, %s %d, letters %d", stats.Replicas, stats.Connections.Websocket, stats.Connections.Sse,
			stats.Minutes[59].Connections, events, stats.Backlogs[0].Name, stats.Backlogs[0].Waiting, stats.DeadLetters)
		for _, source := range stats.Sources {
			got += fmt.Sprintf(", %s %s up %t, readers %d", source.Kind, source.Name, source.Up, source.Readers)
		}
		for _, channel := range stats.Channels {
			got += fmt.Sprintf(", %s %d", channel.Name, channel.Waiting)
		}
		if got != want {
			return fmt.Errorf("got  %s\nwant %s", got, want)
		}
		return nil
	})
}

func TestStatsAddUpAcrossReplicasForOneApp(t *testing.T) {
	t.Parallel()
	database := testenv.PostgresURL(t)
	producer, err := pgx.Connect(t.Context(), database)
	must(t, err)
	defer producer.Close(t.Context())
	_, err = producer.Exec(t.Context(), `create table belfry_outbox (id bigserial primary key, event json not null);
		insert into belfry_outbox (event) values ('{"type":"t","users":[7]}'), ('{}')`)
	must(t, err)
	d := startCluster(t, 2, settings{
		"sources":           []map[string]string{{"name": "orders", "outbox_url": database, "app": otherApp.Name}},
		"apps.main.webhook": map[string]any{"url": startReceiver(t).url, "secrets": webhookSecrets},
	})
	user := mainApp.User("42")
	d.connect(t, 0, user, testclient.WebSocket)
	d.connect(t, 1, user, testclient.WebSocket)
	d.connect(t, 1, user, testclient.SSE)
	d.connect(t, 1, otherApp.User("42"), testclient.SSE)
	for i, id := range []string{"a", "b", "a"} {
		d.publish(t, i, user.Event(id))
	}
	d.call(t, "POST", "/v1/events", `{"type":"t","users":[42],"deliver_at":"2999-01-01T00:00:00Z"}`).expect(t, 202)
	d.expectStats(t, mainApp, "replicas 2, ws 2, sse 1, now 3, events 3, scheduled 1, letters 0, webhook 0")
	d.expectStats(t, otherApp, "replicas 2, ws 0, sse 1, now 1, events 1, scheduled 0, letters 1, outbox orders up true, readers 1")
	d.call(t, "GET", "/v1/dead-letters", "").expect(t, 200, `"items":[]`)

	d.replica(1).Kill()
	d.expectStats(t, mainApp, "replicas 1, ws 1, sse 0, now 1, events 3, scheduled 1, letters 0, webhook 0")
}

func TestStatsOutlastARestartOfASingleNode(t *testing.T) {
	t.Parallel()
	d := startSingle(t, nil)
	d.connect(t, 0, mainApp.User("42"), testclient.SSE)
	d.publish(t, 0, mainApp.User("42").Event("a"))
	d.expectStats(t, mainApp, "replicas 1, ws 0, sse 1, now 1, events 1, scheduled 0, letters 0")
	must(t, d.replica(0).Stop())
	must(t, d.replica(0).Start())
	d.call(t, "GET", "/v1/stats", "").expect(t, 200, `"replicas":1`, `"sse":0`, `"events":1}`)
}
