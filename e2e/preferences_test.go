package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

func preferencesOf(user testclient.User) string {
	return "/v1/inbox/preferences?" + user.Query().Encode()
}

func categorised(user testclient.User, id, category string) testclient.Event {
	event := user.Event(id)
	event.Category = category
	return event
}

func TestPreferences(t *testing.T) {
	t.Parallel()
	extra := settings{
		"apps.main.categories":      map[string]any{"comments": nil, "security": map[string]any{"label": "Security alerts", "required": true}},
		"apps.main.allowed_origins": "https://site.test",
	}
	inBothModes(t, extra, func(t *testing.T, d *deployment) {
		for name, test := range map[string]func(*testing.T, *deployment){
			"a page patches them from another origin":     aPagePatchesPreferences,
			"the next event obeys them on any replica":    theNextEventObeysPreferences,
			"two devices keep each other's changes":       devicesKeepEachOthersPreferences,
			"bad patches name their field and do nothing": badPatchesChangeNothing,
		} {
			t.Run(name, func(t *testing.T) { test(t, d) })
		}
	})
}

func aPagePatchesPreferences(t *testing.T, d *deployment) {
	const path, origin = "/v1/inbox/preferences", "Origin: https://site.test"
	user := mainApp.User("page")
	stream := d.connect(t, 1, user, testclient.Poll)
	preflight := d.send(t, "OPTIONS", path, nil, origin, "Access-Control-Request-Method: PATCH").expect(t, 204)
	must(t, contains(preflight.Header.Get("Access-Control-Allow-Methods"), "PATCH"))

	const patch = `{"categories":{"*":{"email":false}},"quiet_hours":{"from":"22:00","to":"7:00"},"time_zone":"Europe/Berlin"}`
	reply := d.send(t, "PATCH", path, strings.NewReader(patch), origin, bearer(user.Token()), "Content-Type: application/merge-patch+json").
		expectHeader(t, "Access-Control-Allow-Origin", "https://site.test").
		expect(t, 200, `"categories":{"*":{"email":false}}`, `"to":"07:00"`, `"topics":{}`, `"version":1`, `"channels":["inbox"]`,
			`"available":{"comments":{"label":"comments","required":false},"security":{"label":"Security alerts","required":true}}`)
	must(t, contains(d.awaitDefined(t, stream, testclient.KindPreferences).Raw, `"time_zone":"Europe/Berlin"`, `"version":1`))
	d.call(t, "GET", preferencesOf(user), "").expect(t, 200, reply.body)
	d.call(t, "PATCH", preferencesOf(user), reply.body).expect(t, 200, reply.body)
	d.call(t, "PATCH", preferencesOf(user), `{"categories":null,"quiet_hours":{"to":"06:00"}}`).expect(t, 200, `"categories":{}`, `{"from":"22:00","to":"06:00"}`)
	d.send(t, "GET", preferencesOf(user), nil, bearer(mainApp.User("nosy").Token())).expectError(t, 403, "identity_mismatch", "user")
}

func theNextEventObeysPreferences(t *testing.T, d *deployment) {
	user := mainApp.User("muter")
	stream := d.connect(t, 1, user, testclient.WebSocket)
	d.call(t, "POST", "/v1/topics/members?topic=noisy", `{"add":["muter"]}`).expect(t, 204)
	inTopic := categorised(user, "", "comments")
	inTopic.Users, inTopic.Topic = nil, "noisy"
	for i, step := range []struct {
		patch string
		event testclient.Event
		muted bool
	}{
		{`{"categories":{"comments":{"inbox":false}}}`, categorised(user, "", "comments"), true},
		{`{}`, categorised(user, "", "other"), false},
		{`{"categories":{"*":{"inbox":false},"comments":{"inbox":true}}}`, categorised(user, "", "other"), true},
		{`{}`, categorised(user, "", "security"), false},
		{`{}`, inTopic, false},
		{`{"topics":{"noisy":{"inbox":false}}}`, inTopic, true},
	} {
		must(t, errorOf(d.client(i, user).PatchPreferences(d.ctx, step.patch)))
		d.publish(t, i+1, step.event)
		if frame := d.awaitDefined(t, stream, testclient.KindNotification); frame.Silent != step.muted || frame.Item.Muted != step.muted || frame.Item.Archived != step.muted {
			t.Fatalf("step %d: %s", i, frame.Raw)
		}
	}
	if page := d.list(t, user, ""); len(page.Items) != 3 || page.Counts.Unread != 3 {
		t.Fatalf("got %+v", page)
	}
	d.call(t, "DELETE", "/v1/users?user=muter", "").expect(t, 204)
	d.call(t, "GET", preferencesOf(user), "").expect(t, 200, `"categories":{}`, `"topics":{}`)
}

func devicesKeepEachOthersPreferences(t *testing.T, d *deployment) {
	const changes = 20
	user := mainApp.User("many devices")
	var devices sync.WaitGroup
	for i := range changes {
		devices.Go(func() {
			patch := fmt.Sprintf(`{"topics":{"t%d":{%q:false}}}`, i/2, []string{"inbox", "email"}[i%2])
			if err := testclient.Retry(d.ctx, func() error { return errorOf(d.client(i, user).PatchPreferences(d.ctx, patch)) }); err != nil {
				t.Error(err)
			}
		})
	}
	devices.Wait()
	if got := d.call(t, "GET", preferencesOf(user), "").body; strings.Count(got, `{"email":false,"inbox":false}`) != changes/2 {
		t.Fatalf("got %s", got)
	}
}

func badPatchesChangeNothing(t *testing.T, d *deployment) {
	path := preferencesOf(mainApp.User("full"))
	topics := make([]string, 1000)
	for i := range topics {
		topics[i] = fmt.Sprintf(`"%0128d":{"inbox":false,"push":false,"email":false}`, i)
	}
	before := d.call(t, "PATCH", path, `{"topics":{`+strings.Join(topics, ",")+`}}`).expect(t, 200).body
	for patch, field := range map[string]string{
		`{"time_zone":"Mars/Olympus","topics":null}`:                "time_zone",
		`{"topics":null,"categories":{"security":{"inbox":false}}}`: "categories.security.inbox",
		`{"categories":{"one too many":{"inbox":false}}}`:           "categories",
	} {
		d.call(t, "PATCH", path, patch).expectError(t, 400, "invalid_field", field)
	}
	d.call(t, "PATCH", path, `{"topics":null,"quiet_hours":{"from":"22:00"}}`).expectError(t, 400, "missing_field", "quiet_hours.to")
	d.call(t, "GET", path, "").expect(t, 200, before)
}

func TestCategoriesApplyToEveryWayInAndReload(t *testing.T) {
	t.Parallel()
	hooks, stream := startReceiver(t), newProducer(t, testenv.RedisURL(t))
	d := startSingle(t, hooks.settings(mainApp).With(settings{
		"sources":                       []settings{stream.source(nil)},
		"apps.main.categories.security": map[string]any{"required": true, "escalate": map[string]any{"after": "1s"}},
	}))
	user := mainApp.User("42")
	must(t, errorOf(d.client(0, user).PatchPreferences(d.ctx, `{"categories":{"*":{"inbox":false}}}`)))
	frames := d.connect(t, 0, user, testclient.SSE)
	expectMuted := func(id, category string, muted bool) {
		t.Helper()
		d.publish(t, 0, categorised(user, id+"-http", category))
		// The actor has the wrong shape, which a source has always ignored.
		stream.add(t, fmt.Sprintf(`{"id":"%s-source","type":"t","users":["42"],"category":%q,"actor":"ana"}`, id, category))
		for range 2 {
			if frame := d.await(t, frames, testclient.KindNotification); frame.Item.Muted != muted {
				t.Fatalf("got %s", frame.Raw)
			}
		}
	}
	expectMuted("a", "security", false)
	expectMuted("b", "billing", true)

	d.reload(t, "reloaded the apps", "security:", "billing:")
	d.call(t, "GET", preferencesOf(user), "").expect(t, 200, `"available":{"billing":`)
	expectMuted("c", "security", true)
	expectMuted("d", "billing", false)
	d.call(t, "POST", events, `{"id":"a-http","type":"test.event","users":["42"],"title":"a-http","category":"security"}`).expect(t, 201, `"replayed":true`)
	d.eventually(t, hooks.holds("a-http/42 a-source/42 d-http/42 d-source/42"))
}
