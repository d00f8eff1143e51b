package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

const pushSubscriptions = "/v1/push/subscriptions"

// pushing is a deployment whose main app may call one push service.
type pushing struct {
	*deployment
	service *testpush.Service
}

func (d pushing) subscribe(t *testing.T, user testclient.User, browser *testpush.Browser) *testpush.Browser {
	t.Helper()
	d.send(t, "POST", pushSubscriptions, strings.NewReader(browser.JSON()), bearer(user.Token())).expect(t, 204)
	return browser
}

// pushAtOnce publishes an event whose title is its id.
func (d pushing) pushAtOnce(t *testing.T, user testclient.User, id string) {
	t.Helper()
	d.publish(t, 1, fmt.Sprintf(`{"id":%q,"title":%[1]q,"type":"t","users":[%q],"escalate":[{"after":"0s","via":"push"}]}`, id, user.Name))
}

func (d pushing) expectPush(t *testing.T, browser *testpush.Browser, title string) testpush.Message {
	t.Helper()
	push, err := browser.Next(d.ctx)
	if must(t, err); push.Message.Title != title {
		t.Fatalf("got %s, want the title %q", push.Text, title)
	}
	return push.Message
}

// awaitOutcomes waits until the history of a user's event has these attempts, and no others.
func (d pushing) awaitOutcomes(t *testing.T, user testclient.User, event, want string) {
	t.Helper()
	d.eventually(t, func() error {
		var history struct {
			Items []struct{ Reach []struct{ Outcome string } }
		}
		d.call(t, "GET", "/v1/users/history?user="+user.Name+"&event_id="+event, "").expect(t, 200).decode(t, &history)
		var got []string
		for _, item := range history.Items {
			for _, attempt := range item.Reach {
				got = append(got, attempt.Outcome)
			}
		}
		if strings.Join(got, " ") != want {
			return fmt.Errorf("the attempts for %s are %q, want %q", event, got, want)
		}
		return nil
	})
}

func expectPushes(t *testing.T, browser *testpush.Browser, want int) {
	t.Helper()
	if pushes := browser.Pushes(); len(pushes) != want {
		t.Errorf("the browser got %d pushes, want %d", len(pushes), want)
	}
}

func TestPush(t *testing.T) {
	t.Parallel()
	service := testpush.Start(t)
	inBothModes(t, settings{"apps.main.push": service.Settings(), "log.level": "debug"}, func(t *testing.T, deployed *deployment) {
		d := pushing{deployed, service}
		t.Cleanup(func() {
			for _, replica := range d.replicas {
				if log := replica.Log(); strings.Contains(log, service.URL+"/") || strings.Contains(log, testpush.PrivateKey) {
					t.Errorf("the log has an endpoint or a key:\n%s", log)
				}
			}
		})
		// The cases mostly wait, so they run together whatever -parallel allows.
		var cases sync.WaitGroup
		defer cases.Wait()
		for name, run := range map[string]func(*testing.T, testclient.User){
			"key": d.testKey, "tabs": d.testUnlessDelivered, "click": d.testClick, "owners": d.testOwners,
			"ended": d.testEnded, "retry": d.testRetry, "forbidden": d.testForbidden,
		} {
			cases.Go(func() { t.Run(name, func(t *testing.T) { run(t, mainApp.User(name)) }) })
		}
	})
}

func (d pushing) testKey(t *testing.T, user testclient.User) {
	d.send(t, "GET", "/v1/push/key", nil, bearer(user.Token())).expect(t, 200, testpush.PublicKey)
	d.call(t, "GET", "/v1/push/key", "").expect(t, 200, testpush.PublicKey)
	withoutPush, subscription := bearer(otherApp.User("1").Token()), d.service.NewBrowser().JSON()
	d.send(t, "GET", "/v1/push/key", nil, withoutPush).expectError(t, 400, "push_not_configured", "")
	d.send(t, "POST", pushSubscriptions, strings.NewReader(subscription), withoutPush).expectError(t, 400, "push_not_configured", "")
	d.send(t, "DELETE", pushSubscriptions, strings.NewReader(subscription), withoutPush).expect(t, 204)
	d.send(t, "POST", pushSubscriptions, strings.NewReader(subscription)).expectError(t, 401, "credentials_missing", "")
}

func (d pushing) testUnlessDelivered(t *testing.T, here testclient.User) {
	away := mainApp.User("away")
	open, closed := d.subscribe(t, here, d.service.NewBrowser()), d.subscribe(t, away, d.service.NewBrowser())
	tab := d.connect(t, 1, here, testclient.WebSocket)
	d.publish(t, 0, `{"id":"mention","type":"t","users":["tabs","away"],"title":"Ana mentioned you","body":"Look","url":"/plans/7",
		"escalate":[{"after":"3s","unless":"delivered","via":"push"}]}`)
	must(t, tab.Send(d.ctx, map[string]string{"kind": "ack", "cursor": d.await(t, tab, testclient.KindNotification).Cursor}))
	if got := d.expectPush(t, closed, "Ana mentioned you"); got.Body != "Look" || got.URL != "/plans/7" {
		t.Errorf("got %+v", got)
	}
	d.awaitOutcomes(t, away, "mention", "sent")
	d.pushAtOnce(t, here, "later")
	d.expectPush(t, open, "later")
	expectPushes(t, open, 1)
	expectPushes(t, closed, 1)
}

func (d pushing) testClick(t *testing.T, user testclient.User) {
	click := func(token string) answer {
		return d.send(t, "POST", "/v1/push/click", strings.NewReader(`{"token":"`+token+`"}`), "Content-Type: text/plain", "Origin: https://shop.test")
	}
	expectUnread := func(want int) {
		t.Helper()
		d.call(t, "GET", "/v1/inbox/counts?user=click", "").expect(t, 200, fmt.Sprintf(`"unread":%d`, want))
	}
	browser := d.subscribe(t, user, d.service.NewBrowser())
	d.pushAtOnce(t, user, "clicked")
	token := d.expectPush(t, browser, "clicked").Click
	d.publish(t, 0, user.Event("not clicked"))
	d.send(t, "GET", "/v1/push/click?token="+token, nil).expect(t, 405)
	click(token[:5]+"_"+token[6:]).expectError(t, 401, "token_invalid", "token")
	expectUnread(2)
	click(token).expect(t, 204)
	click(token).expect(t, 204)
	expectUnread(1)
	d.call(t, "GET", "/v1/users/history?user=click&event_id=clicked", "").expect(t, 200, `"clicked_at"`)

	// The new inbox's first item has the number that the token names.
	d.call(t, "DELETE", "/v1/users?user=click", "").expect(t, 204)
	d.pushAtOnce(t, user, "anew")
	click(token).expect(t, 204)
	expectUnread(1)
	d.awaitOutcomes(t, user, "anew", "skipped_no_subscription")
}

func (d pushing) testOwners(t *testing.T, first testclient.User) {
	second := mainApp.User("second")
	shared, loggedOut := d.subscribe(t, first, d.service.NewBrowser()), d.subscribe(t, first, d.service.NewBrowser())
	d.subscribe(t, second, shared)
	d.send(t, "DELETE", pushSubscriptions, strings.NewReader(`{"endpoint":"`+loggedOut.Endpoint+`"}`), bearer(first.Token())).expect(t, 204)
	d.pushAtOnce(t, first, "for-first")
	d.pushAtOnce(t, second, "for-second")
	d.awaitOutcomes(t, first, "for-first", "skipped_no_subscription")
	d.expectPush(t, shared, "for-second")
}

func (d pushing) testEnded(t *testing.T, user testclient.User) {
	gone, unknown, alive := d.service.NewBrowser(), d.service.NewBrowser(), d.service.NewBrowser()
	gone.Answer(testpush.Status(http.StatusGone))
	unknown.Answer(testpush.Status(http.StatusNotFound))
	for _, browser := range []*testpush.Browser{gone, unknown, alive} {
		d.subscribe(t, user, browser)
	}
	for _, id := range []string{"ended-1", "ended-2"} {
		d.pushAtOnce(t, user, id)
		d.awaitOutcomes(t, user, id, "sent")
	}
	expectPushes(t, gone, 1)
	expectPushes(t, unknown, 1)
	expectPushes(t, alive, 2)
}

func (d pushing) testRetry(t *testing.T, user testclient.User) {
	prompt, busy := d.subscribe(t, user, d.service.NewBrowser()), d.subscribe(t, user, d.service.NewBrowser())
	busy.Answer(testpush.Status(http.StatusServiceUnavailable))
	d.pushAtOnce(t, user, "repeated")
	first := d.expectPush(t, busy, "repeated")
	busy.Answer(nil)
	if again := d.expectPush(t, busy, "repeated"); again != first {
		t.Errorf("%+v came again as %+v", first, again)
	}
	d.awaitOutcomes(t, user, "repeated", "failed sent")
	expectPushes(t, prompt, 1)
}

func (d pushing) testForbidden(t *testing.T, user testclient.User) {
	var dialled atomic.Int64
	forbidden := httptest.NewUnstartedServer(testpush.Status(http.StatusCreated))
	forbidden.Config.ConnState = func(net.Conn, http.ConnState) { dialled.Add(1) }
	forbidden.Start()
	defer forbidden.Close()
	redirecting := d.subscribe(t, user, d.service.NewBrowser())
	redirecting.Answer(testpush.Status(http.StatusTemporaryRedirect, "Location", forbidden.URL))
	outside := strings.Replace(redirecting.JSON(), d.service.URL, forbidden.URL, 1)
	d.send(t, "POST", pushSubscriptions, strings.NewReader(outside), bearer(user.Token())).expectError(t, 400, "invalid_field", "endpoint")

	d.pushAtOnce(t, user, "redirected")
	d.awaitOutcomes(t, user, "redirected", "dead_letter")
	letters := d.call(t, "GET", "/v1/dead-letters", "").expect(t, 200, "redirects are not followed").body
	if dialled.Load() != 0 || strings.Contains(letters, path.Base(redirecting.Endpoint)) {
		t.Errorf("the forbidden origin saw %d changes of a connection, and the dead letters are %s", dialled.Load(), letters)
	}
}
