//go:build compat

package compat

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

// responses returns steps that the release knows nothing of, for this checkout's gateway.
func (s *site) responses(t *testing.T, user testclient.User) []func() {
	publish := func(id, fields string) func() {
		return func() {
			s.publish(t, fmt.Sprintf(`{"id":%q,"type":"t","tenant":%q,"users":[%q],"title":%[1]q,%[4]s}`, id, user.Tenant, user.Name, fields))
		}
	}
	post := func(route, event, body string) {
		s.call(t, http.MethodPost, "/v1/inbox/"+route, user.Query(), fmt.Sprintf(body, s.item(t, user, event).ID), nil)
	}
	snooze := func(event string, in time.Duration) {
		post("snooze", event, `{"ids":[%q],"until":"`+time.Now().Add(in).UTC().Format(time.RFC3339Nano)+`"}`)
	}
	const grouped = `"key":"k","group_title":"{count} comments"`
	return []func(){
		publish("invited", `"actor":{"name":"Ana"},"actions":[{"id":"yes","label":"Accept"}]`),
		publish("first", grouped),
		publish("second", grouped),
		func() {
			s.call(t, http.MethodPatch, "/v1/inbox/preferences", user.Query(), `{"categories":{"noise":{"inbox":false}}}`, nil)
		},
		publish("muted", `"category":"noise"`),
		func() { post("choose", "invited", `{"id":%q,"action":"yes"}`) },
		func() { snooze("second", time.Hour) },
		func() { s.act(t, user, "unarchive", "second") },
		func() { post("click", "second", `{"ids":[%q]}`) },
		func() {
			snooze("invited", 2*time.Second)
			eventually(t, func() error { return equal("the returned item's state", s.list(t, user).Items[0].EventID, "invited") })
		},
		func() { snooze("muted", time.Hour) },
	}
}

// summary is what both builds know of a list.
func summary(page testclient.Page) string {
	parts := []string{fmt.Sprint(page.Counts.Unread, page.Counts.Unseen)}
	for _, item := range page.Items {
		parts = append(parts, fmt.Sprint(item.ID, " ", item.EventID, " ", item.Seen, item.Read, item.Archived))
	}
	return strings.Join(parts, ", ")
}

// listPage has a client list once, and count whether it ever does so again.
const listPage = `<!doctype html><script src="/belfry.js"></script><script>
const query = new URLSearchParams(location.search), plainFetch = fetch;
let lists = 0;
window.fetch = (to, options) => (lists += new URL(to).searchParams.get("status") === "all", plainFetch(to, options));
const client = new Belfry({url: query.get("gateway"), getToken: () => query.get("token")}), all = client.list({status: "all"});
all.subscribe(() => {});
client.connect();
const summary = () => {
  const {counts, items} = all.getSnapshot();
  return [counts.unread + " " + counts.unseen, ...items.map((i) => [i.id, i.event_id, i.seen, i.read, i.archived].join(" "))].join(", ");
};
const ready = () => all.getSnapshot().connection.status === "online" && !all.getSnapshot().loading;
</script>`

func TestReleasedBrowserBundleFollowsResponses(t *testing.T) {
	t.Parallel()
	host := serveReleasedBundle(t, listPage)
	s := &site{current: prepare(t, "", settings{"apps.shop.allowed_origins": []string{host}})}
	s.upgrade(t)
	tab := testbrowser.Start(t, patience)
	evaluate := func(script string) string {
		t.Helper()
		result, err := chromedp.Run(tab, chromedp.Evaluate[string]("String("+script+")"))
		must(t, err)
		return result
	}

	for _, mode := range []string{"live", "replayed"} {
		user := userOf(mode, "ann")
		agree := func() {
			t.Helper()
			eventually(t, func() error { return equal(mode+": the page", evaluate("summary()"), summary(s.list(t, user))) })
		}
		must(t, chromedp.Do(tab, chromedp.Navigate(host+"?"+url.Values{"gateway": {s.current.URL}, "token": {user.Token()}}.Encode())))
		eventually(t, func() error { return equal("that the page is ready", evaluate("ready()"), "true") })
		lists := evaluate("lists")
		if mode == "replayed" {
			evaluate("client.pause()")
		}
		for _, step := range s.responses(t, user) {
			if step(); mode == "live" {
				agree()
			}
		}
		evaluate("client.connect()")
		agree()
		must(t, equal("that the page has listed, and only at first", lists != "0" && evaluate("lists") == lists, true))
	}
}

func TestReleaseSharesInboxesWithResponses(t *testing.T) {
	t.Parallel()
	s := newSite(t, postgresSettings(t))
	must(t, s.released.Start())
	s.upgrade(t)
	ctx, user := patiently(t), userOf("responses", "ann")
	old := &site{backend: shop.Backend(s.released.URL)}
	start := old.list(t, user)
	agree := func() {
		t.Helper()
		must(t, equal("the release's list", summary(old.list(t, user)), summary(s.list(t, user))))
	}
	for _, step := range s.responses(t, user) {
		step()
		agree()
	}

	var mirror testclient.Mirror
	mirror.Load(start)
	stream, err := user.Client(s.released.URL).Dial(ctx, testclient.WebSocket, start.Cursor)
	must(t, err)
	defer stream.Close()
	for synced := false; !synced; {
		frame, err := stream.Next(ctx)
		must(t, err)
		must(t, mirror.Apply(frame))
		synced = frame.Kind == testclient.KindSynced
	}
	must(t, mirror.Compare(old.list(t, user)))

	old.call(t, http.MethodPost, "/v1/inbox/seen", user.Query(), map[string]string{"up_to": s.item(t, user, "invited").ID}, nil)
	old.act(t, user, "unarchive", "muted")
	agree()
	must(t, equal("the snooze of an item that the release unarchived", s.item(t, user, "muted").SnoozedUntil, ""))
	must(t, equal("the choice on an item that the release changed", s.item(t, user, "invited").Chosen, "yes"))
	old.call(t, http.MethodDelete, "/v1/events", eventQuery(user.Tenant, "invited"), nil, nil)
	must(t, equal("the items after the release's retraction", len(s.list(t, user).Items), 2))

	old.call(t, http.MethodDelete, "/v1/users", user.Query(), nil, nil)
	db := s.tables.open(t)
	defer db.Close()
	eventually(t, func() error {
		var rows int
		must(t, db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM belfry_preferences) + (SELECT count(*) FROM belfry_events WHERE extras IS NOT NULL)`).Scan(&rows))
		return equal("the rows that the release's erasure leaves", rows, 0)
	})
}
