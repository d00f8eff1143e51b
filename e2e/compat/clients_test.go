//go:build compat

package compat

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// The release's own tests of its SDK call every route that it has, against
// whichever gateway they are given.
func TestReleasedGoSDKWorks(t *testing.T) {
	t.Parallel()
	binary, err := testgateway.Binary()
	must(t, err)
	output, err := run(releaseTree(t), []string{testgateway.BinaryVariable + "=" + binary},
		"go", "test", "-vet=off", "-count=1", "-v", "-run=^TestGoSDK", "./e2e")
	must(t, err)
	if !strings.Contains(output, "--- PASS: TestGoSDKRoutes") {
		t.Fatalf("the release's tests did not run:\n%s", output)
	}
}

// bellPage shows the element on a client that has one transport.
const bellPage = `<!doctype html><script src="/belfry.js"></script><belfry-inbox inline></belfry-inbox><script>
const query = new URLSearchParams(location.search), bell = document.querySelector("belfry-inbox"), live = [];
const client = new Belfry({url: query.get("gateway"), getToken: () => query.get("token"), transports: [query.get("transport")]});
client.on("live", (event) => live.push(event.title));
bell.client = client;
client.connect();
const rows = () => [...bell.shadowRoot.querySelectorAll("[part~=item] [part~=title]")];
const shown = () => {
  const {connection, counts} = client.getSnapshot();
  return [connection.status, connection.transport, counts.unread, ...rows().map((row) => row.textContent)].join(" ");
};
</script>`

func TestReleasedBrowserBundleWorks(t *testing.T) {
	t.Parallel()
	host := serveReleasedBundle(t, bellPage)
	s := &site{current: prepare(t, "", settings{"apps.shop.allowed_origins": []string{host}})}
	s.upgrade(t)
	tab := testbrowser.Start(t, patience)
	evaluate := func(script string) string {
		t.Helper()
		result, err := chromedp.Run(tab, chromedp.Evaluate[string](script))
		must(t, err)
		return result
	}

	for _, transport := range []string{"websocket", "sse", "poll"} {
		user := userOf(transport, "ann")
		expect := func(want string) {
			t.Helper()
			eventually(t, func() error { return equal("the page", evaluate("shown()"), "online "+transport+" "+want) })
		}
		s.publish(t, user.Event("listed"))
		query := url.Values{"gateway": {s.current.URL}, "token": {user.Token()}, "transport": {transport}}
		must(t, chromedp.Do(tab, chromedp.Navigate(host+"?"+query.Encode())))
		expect("1 listed")

		for _, id := range []string{"replaced", "keyed"} {
			event := user.Event(id)
			event.Key = "k"
			s.publish(t, event)
			expect("2 " + id + " listed")
		}
		s.call(t, http.MethodPatch, "/v1/events", eventQuery(user.Tenant, "keyed"), `{"title":"edited"}`, nil)
		s.call(t, http.MethodDelete, "/v1/events", eventQuery(user.Tenant, "listed"), nil, nil)
		expect("1 edited")

		evaluate(`rows()[0].click(), ""`)
		expect("0 edited")
		eventually(t, func() error { return equal("that the click was stored", s.item(t, user, "keyed").Read, true) })

		must(t, s.current.Stop())
		must(t, s.current.Start())
		s.publish(t, user.Event("resumed"))
		evaluate(`client.connect(), ""`) // It cuts the backoff short.
		expect("1 resumed edited")
		eventually(t, func() error {
			var report struct{ Delivered int }
			s.call(t, http.MethodGet, "/v1/events", eventQuery(user.Tenant, "resumed"), nil, &report)
			return equal("the acknowledgements", report.Delivered, 1)
		})
		// A live event between two polls is missed, so it is sent until one arrives.
		eventually(t, func() error {
			s.publish(t, fmt.Sprintf(`{"type":"t","tenant":%q,"users":["ann"],"delivery":"live","title":"typing"}`, user.Tenant))
			return equal("the live event", evaluate(`live[0] ?? ""`), "typing")
		})
	}
}
