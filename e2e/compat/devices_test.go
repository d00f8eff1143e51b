//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/belfry-gateway/belfry/internal/testkit/testbrowser"
	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testhistory"
)

// serveReleasedBundle returns the URL of a page, beside which is the release's /belfry.js.
func serveReleasedBundle(t *testing.T, page string) string {
	t.Helper()
	pages := http.NewServeMux()
	pages.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	pages.Handle("/belfry.js", http.FileServer(http.Dir(filepath.Join(releaseTree(t), "internal", "sdkbundle"))))
	host := httptest.NewServer(pages)
	t.Cleanup(host.Close)
	return host.URL
}

// devicesPage has a client for each token, on a transport of its own. Each holds
// its usual list and that of all items.
const devicesPage = `<!doctype html><script src="/belfry.js"></script><script>
const query = new URLSearchParams(location.search), gateways = query.getAll("gateway");
const devices = query.getAll("token").map((token, i) => {
  const client = new Belfry({url: gateways[i % 2], getToken: () => token, transports: [["websocket", "sse", "poll"][i]], pageSize: 200});
  const lists = [client, client.list({status: "all"})];
  for (const list of lists) list.subscribe(() => {});
  client.connect();
  return lists;
});
const ready = () => String(devices.flat().map((list) => list.getSnapshot()).every((s) => s.connection.status === "online" && !s.loading));
const held = (i) => JSON.stringify(devices[i].map((list) => list.getSnapshot()));
</script>`

// The release knows nothing of choices, groups, snoozes or preferences, and must
// still hold what the list and the counts show.
func TestReleasedBrowserBundleAgreesWithTheInbox(t *testing.T) {
	t.Parallel()
	host := serveReleasedBundle(t, devicesPage)
	shared := postgresSettings(t).With(settings{"apps.shop.allowed_origins": []string{host}, "limits.client_requests.per_second": 0})
	churn := testhistory.Churn{Users: []testclient.User{shop.User("ann"), shop.User("bob"), shop.User("cy")}, Steps: 60, Seed: 1}
	for range 2 {
		replica := prepare(t, "", shared)
		must(t, replica.Start())
		churn.URLs = append(churn.URLs, replica.URL)
	}
	query := url.Values{"gateway": churn.URLs}
	for _, user := range churn.Users {
		query.Add("token", user.Token())
	}
	tab := testbrowser.Start(t, patience)
	evaluate := func(script string) string {
		t.Helper()
		result, err := chromedp.Run(tab, chromedp.Evaluate[string](script))
		must(t, err)
		return result
	}
	must(t, chromedp.Do(tab, chromedp.Navigate(host+"?"+query.Encode())))
	eventually(t, func() error { return equal("that the page is ready", evaluate("ready()"), "true") })

	must(t, churn.Run(patiently(t)))
	for i, user := range churn.Users {
		eventually(t, func() error {
			all, err := user.Client(churn.URLs[0]).ListAll(patiently(t))
			must(t, err)
			var held []testclient.Page
			must(t, json.Unmarshal([]byte(evaluate(fmt.Sprintf("held(%d)", i))), &held))
			current := slices.DeleteFunc(slices.Clone(all.Items), func(item testclient.Item) bool { return item.Archived })
			return errors.Join(
				equal("that the inbox is empty", len(all.Items) == 0, false), testhistory.AwaitsNoSnooze(all),
				sameItems(held[0].Items, current), sameItems(held[1].Items, all.Items),
				equal("unread", held[0].Counts.Unread, all.Counts.Unread), equal("unseen", held[0].Counts.Unseen, all.Counts.Unseen),
			)
		})
	}
}

func sameItems(held, listed []testclient.Item) error {
	if !slices.EqualFunc(held, listed, func(a, b testclient.Item) bool { return reflect.DeepEqual(a, b) }) {
		return fmt.Errorf("the page holds %+v, the list has %+v", held, listed)
	}
	return nil
}
