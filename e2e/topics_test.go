package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func (d *deployment) awaitReport(t *testing.T, id string, fragments ...string) {
	t.Helper()
	d.eventually(t, func() error { return contains(d.call(t, "GET", events+"?id="+id, "").body, fragments...) })
}

func TestTopicsAndReceipts(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, d *deployment) {
		const members = "/v1/topics/members?topic=project/7"
		d.call(t, "POST", members, `{"add":[1,"Zoë","gone","a&b"]}`).expect(t, 204)
		d.call(t, "POST", members, `{"remove":["gone","never"]}`).expect(t, 204)
		d.call(t, "POST", members, `{"add":[4.2]}`).expectError(t, 400, "invalid_field", "add[0]")
		var page struct{ Next string }
		d.call(t, "GET", members+"&limit=2", "").expect(t, 200, `["1","Zoë"]`).decode(t, &page)
		d.call(t, "GET", members+"&page="+page.Next, "").expect(t, 200, `{"next":null,"users":["a&b"]}`)

		member, outsider := mainApp.User("1"), mainApp.User("outsider")
		foreigner := testclient.User{App: mainApp, Tenant: "other", Name: "1"}
		inside, outside := d.connect(t, 1, member, testclient.WebSocket), d.connect(t, 1, outsider, testclient.SSE)
		d.connect(t, 1, foreigner, testclient.SSE)
		must(t, contains(d.awaitLive(t, 0, `{"id":"to members","type":"t","topic":"project/7","delivery":"live"}`, inside).Raw, "to members"))
		must(t, contains(d.awaitLive(t, 0, `{"id":"to all","type":"t","everyone":true,"delivery":"live"}`, outside).Raw, "to all"))

		const broadcast = `{"id":"topic","type":"t","topic":"project/7"}`
		d.call(t, "POST", events, broadcast).expect(t, 202, `"status":"queued"`)
		d.awaitReport(t, "topic", `"status":"stored"`, `"recipients":3`, `"delivered":0`)
		d.call(t, "POST", events, broadcast).expect(t, 202, `"status":"queued"`, `"replayed":true`)
		cursor := d.await(t, inside, testclient.KindNotification).Cursor
		must(t, inside.Send(d.ctx, map[string]string{"kind": "ack", "cursor": cursor}))
		d.act(t, mainApp.User("Zoë"), "read", `{"up_to":"0000000000001"}`).expect(t, 200)
		d.awaitReport(t, "topic", `"delivered":2`, `"seen":1`, `"read":1`)

		d.call(t, "POST", events, `{"id":"all","type":"t","everyone":true}`).expect(t, 202)
		d.awaitReport(t, "all", `"status":"stored"`, `"recipients":5`)
		d.expectListed(t, member, "topic all")
		d.expectListed(t, outsider, "all")
		d.expectListed(t, foreigner, "")
		d.call(t, "GET", events+"?id=unknown", "").expectError(t, 404, "event_not_found", "id")
	})
}

func TestBroadcastSurvivesAKillMidway(t *testing.T) {
	t.Parallel()
	const inboxes = 1500
	database := testenv.PostgresURL(t)
	d := startCluster(t, 1, settings{"postgres.url": database})
	users := make([]string, inboxes)
	for i := range users {
		users[i] = fmt.Sprintf(`"%04d"`, i)
	}
	d.call(t, "POST", "/v1/topics/members?topic=all", `{"add":[`+strings.Join(users, ",")+`]}`).expect(t, 204)

	// The lock on the last inbox keeps the broadcast from finishing.
	execute := connectProducer(t, database)
	execute("BEGIN; SELECT FROM belfry_heads ORDER BY name DESC LIMIT 1 FOR UPDATE")
	d.call(t, "POST", events, `{"id":"all","type":"t","everyone":true}`).expect(t, 202)
	d.eventually(t, func() error { return contains(d.listed(t, mainApp.User("0000")), "all") })
	d.awaitReport(t, "all", `"status":"queued"`)
	d.replica(0).Kill()
	execute("ROLLBACK")
	must(t, d.replica(0).Start())
	d.awaitReport(t, "all", `"status":"stored"`, fmt.Sprintf(`"recipients":%d`, inboxes))

	connection := connectPostgres(t, database)
	defer connection.Close(d.ctx)
	var items, holders int
	must(t, connection.QueryRow(d.ctx, "SELECT count(*), count(DISTINCT inbox) FROM belfry_entries").Scan(&items, &holders))
	if items != inboxes || holders != inboxes {
		t.Fatalf("%d items in %d inboxes, want one in each of %d", items, holders, inboxes)
	}
}
