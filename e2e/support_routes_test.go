package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

func TestSupportRoutes(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, d *deployment) {
		client := goClient(t, d.replica(1).URL)
		for _, id := range []string{"deleted", "retracted", "kept"} {
			_, err := client.Publish(d.ctx, belfry.Event{
				ID: id, Type: "of." + id, Tenant: "acme", Users: []string{"ana", "andy"}, Title: "<b>" + id,
				Data: json.RawMessage(`{"n":1.10}`), Actor: belfry.Actor{Name: "Bo"},
			})
			must(t, err)
		}
		_, err := client.Publish(d.ctx, belfry.Event{ID: "later", Type: "t", Tenant: "acme", Users: []string{"ana"}, DeliverAt: time.Now().Add(time.Hour)})
		must(t, err)
		_, err = client.Import(d.ctx, []belfry.ImportedEvent{{Type: "t", Tenant: "b+b", Users: []string{"bob"}, CreatedAt: importEpoch, Read: true}})
		must(t, err)
		_, err = client.Inbox("acme", "ana").Act(d.ctx, belfry.ActionDelete, "0000000000001")
		must(t, err)
		must(t, client.Retract(d.ctx, "acme", "retracted"))

		for name, check := range map[string]func(*testing.T, *deployment, *belfry.Client){
			"history": checkHistory, "search": checkSearch, "names": checkNames, "export": checkExport,
			"refusals": checkSupportRefusals, "another app": checkAnotherAppSeesNothing,
		} {
			t.Run(name, func(t *testing.T) { check(t, d, client) })
		}
	})
}

func checkHistory(t *testing.T, d *deployment, client *belfry.Client) {
	walk := func(query belfry.HistoryQuery) (fates []string) {
		for query.Limit = 2; ; {
			page, err := client.History(d.ctx, "acme", "ana", query)
			must(t, err)
			for _, item := range page.Items {
				fates = append(fates, item.EventID+":"+string(item.RemovedReason))
			}
			if query.Page = page.Next; page.Next == "" {
				return fates
			}
		}
	}
	for query, want := range map[belfry.HistoryQuery]string{
		{}:                                    "kept: retracted:retracted deleted:deleted",
		{EventID: "deleted"}:                  "deleted:deleted",
		{Type: "of.kept", Since: importEpoch}: "kept:",
		{Until: importEpoch}:                  "",
	} {
		if got := strings.Join(walk(query), " "); got != want {
			t.Errorf("%+v: got %q, want %q", query, got, want)
		}
	}
	d.call(t, "GET", "/v1/users/history?tenant=acme&user=ana&since=2020-01-01T00:00:00+01:00&until=2999-01-01", "").
		expect(t, 200, `"title":"<b>kept"`, `"removed_at"`, `"delivered":false`, `"reach":[]`, `"next":null`)
	d.call(t, "GET", "/v1/users/history?tenant=b%2Bb&user=bob", "").expect(t, 200, `"created_at":"2024-03-01T09:00:00Z"`, `"imported":true`, `"read":true`)
}

func checkSearch(t *testing.T, d *deployment, client *belfry.Client) {
	walk := func(query belfry.EventQuery) (ids []string) {
		for query.Limit = 3; ; {
			page, err := client.SearchEvents(d.ctx, "acme", query)
			must(t, err)
			for _, event := range page.Items {
				ids = append(ids, event.ID)
			}
			if query.Page = page.Next; page.Next == "" {
				return ids
			}
		}
	}
	for query, want := range map[belfry.EventQuery]string{
		{}: "later kept retracted deleted", {Status: belfry.StatusScheduled}: "later", {Type: "of.kept"}: "kept", {Until: importEpoch}: "",
		{ID: "kept", Since: importEpoch}: "kept", {ID: "kept", Status: belfry.StatusQueued}: "", {ID: "unknown"}: "",
	} {
		if got := strings.Join(walk(query), " "); got != want {
			t.Errorf("%+v: got %q, want %q", query, got, want)
		}
	}
	const search = "/v1/events/search?tenant=acme&id="
	d.call(t, "GET", search+"kept", "").expect(t, 200, `"title":"<b>kept"`, `"data":{"n":1.10}`, `"actor":{"name":"Bo"}`, `"recipients":2`)
	d.call(t, "GET", search+"later", "").expect(t, 200, `"deliver_at"`, `"users":["ana"]`)
	d.call(t, "GET", search+"retracted", "").expect(t, 200, `"wiped":true`)
}

func checkNames(t *testing.T, d *deployment, client *belfry.Client) {
	for _, read := range []string{"users/history", "users/export"} {
		d.call(t, "GET", "/v1/"+read+"?tenant=acme&user=anon", "").expect(t, 200)
	}
	walk := func(target string) (names []string) {
		for next := ""; ; {
			var page struct {
				Tenants, Users []string
				Next           string
			}
			d.call(t, "GET", target+"&page="+url.QueryEscape(next), "").expect(t, 200).decode(t, &page)
			if names, next = slices.Concat(names, page.Tenants, page.Users), page.Next; next == "" {
				return slices.Sorted(slices.Values(names))
			}
		}
	}
	if got := fmt.Sprint(walk("/v1/tenants?limit=1"), walk("/v1/users?tenant=acme&prefix=an&limit=1")); got != "[acme b+b] [ana andy]" {
		t.Errorf("got %s", got)
	}
	tenants, err := client.Tenants(d.ctx, "")
	must(t, err)
	users, err := client.Users(d.ctx, "acme", "and", "")
	must(t, err)
	key, err := client.Key(d.ctx)
	must(t, err)
	stats, err := client.Stats(d.ctx)
	must(t, err)
	if got := fmt.Sprint(len(tenants.Tenants), users.Users, key.Scopes, stats.Backlogs[0].Waiting); got != "2 [andy] [publish read manage] 1" {
		t.Errorf("got %s", got)
	}
}

func checkExport(t *testing.T, d *deployment, client *belfry.Client) {
	profile := belfry.Profile{Email: "ana@example.com", Name: "Ana"}
	must(t, client.SetProfile(d.ctx, "acme", "ana", profile))
	if got, err := client.Profile(d.ctx, "acme", "ana"); err != nil || got != profile {
		t.Fatalf("got %+v, %v", got, err)
	}
	must(t, client.AddMembers(d.ctx, "acme", "news", "ana"))
	_, err := client.Inbox("acme", "ana").PatchPreferencesJSON(d.ctx, []byte(`{"time_zone":"Europe/Berlin"}`))
	must(t, err)

	var file strings.Builder
	must(t, client.Export(d.ctx, "acme", "ana", &file))
	must(t, contains(file.String(), `"data":{"n":1.10}`, "<b>kept", "Europe/Berlin", profile.Email, `"topic":"news"`, `"records":7`))
	spec, err := definition()
	must(t, err)
	var kinds []string
	for line := range strings.Lines(file.String()) {
		var record map[string]any
		must(t, json.Unmarshal([]byte(line), &record))
		must(t, spec.Components.Schemas["ExportRecord"].Value.VisitJSON(record))
		kinds = append(kinds, fmt.Sprint(record["kind"]))
	}
	if got := strings.Join(kinds, " "); got != "item removed_item removed_item preferences topic profile scheduled_event end" || strings.Contains(file.String(), "andy") {
		t.Errorf("got %s", file.String())
	}
}

func checkSupportRefusals(t *testing.T, d *deployment, _ *belfry.Client) {
	for target, field := range map[string]string{
		"users/history?user=a&since=yesterday": "since", "users/history?user=a&since=2020-01-01T09:00:00": "since",
		"users/history?user=a&since=2021-01-01&until=2020-01-01": "until", "users/history?user=a&page=x": "page",
		"users/history?user=a&limit=201": "limit", "users/history?user=a&event_id=%00": "event_id", "users/export?user=": "user",
		"events/search?status=sent": "status", "events/search?type=a+b": "type", "events/search?page=1-0": "page",
		"users?prefix=%00": "prefix", "users?limit=1001": "limit", "tenants?page=!": "page",
	} {
		d.call(t, "GET", "/v1/"+target, "").expectError(t, 400, "invalid_field", field)
	}
}

func checkAnotherAppSeesNothing(t *testing.T, d *deployment, _ *belfry.Client) {
	for target, want := range map[string]string{
		"users/history?tenant=acme&user=ana": `"items":[]`, "users/export?tenant=acme&user=ana": `"records":0`,
		"events/search?tenant=acme": `"items":[]`, "events/search?tenant=acme&id=kept": `"items":[]`,
		"users?tenant=acme": `"users":[]`, "tenants": `"tenants":[]`, "users/profile?tenant=acme&user=ana": `{}`,
	} {
		d.send(t, "GET", "/v1/"+target, nil, bearer(otherApp.APIKey)).expect(t, 200, want)
	}
}
