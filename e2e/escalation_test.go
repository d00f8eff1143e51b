package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
)

var webhookSecrets = []string{
	"whsec_" + base64.StdEncoding.EncodeToString([]byte("the newer of two signing secrets")),
	"whsec_" + base64.StdEncoding.EncodeToString([]byte("the older of two signing secrets")),
}

// receiver takes webhooks, and verifies each under both secrets.
type receiver struct {
	url string

	mu sync.Mutex
	// posts holds "<event id>/<user>" by webhook id.
	posts map[string]string
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{posts: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		for _, secret := range webhookSecrets {
			verifier, err := standardwebhooks.NewWebhook(secret)
			if err != nil || verifier.Verify(body, request.Header) != nil {
				t.Errorf("the signature of %s does not verify", body)
			}
		}
		var post struct {
			Type string
			Data struct {
				User string
				Item testclient.Item
			}
		}
		if err := json.Unmarshal(body, &post); err != nil || post.Type != "notification.escalated" {
			t.Errorf("got %s", body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.posts[request.Header.Get("webhook-id")] = post.Data.Item.EventID + "/" + post.Data.User
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) settings(app testclient.App) settings {
	return settings{"apps." + app.Name + ".webhook": map[string]any{"url": r.url, "secrets": webhookSecrets}}
}

// holds counts posts with one webhook id once.
func (r *receiver) holds(want string) func() error {
	return func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if got := strings.Join(slices.Sorted(maps.Values(r.posts)), " "); got != want {
			return fmt.Errorf("the webhooks are %q, want %q", got, want)
		}
		return nil
	}
}

func escalating(user testclient.User, id, after, unless string) testclient.Event {
	event := user.Event(id)
	event.Escalate = &testclient.Escalate{After: after, Unless: unless}
	return event
}

func TestOnlyAnItemThatIsStillWaitingEscalates(t *testing.T) {
	t.Parallel()
	for mode, start := range bothModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			hooks := startReceiver(t)
			d := start(t, hooks.settings(mainApp))
			const everyItem = `{"up_to":"0000000000009"}`
			for name, test := range map[string]struct {
				unless string
				then   func(testclient.User)
			}{
				"read":     {"", func(user testclient.User) { d.act(t, user, "read", everyItem).expect(t, 200) }},
				"seen":     {"seen", func(user testclient.User) { d.act(t, user, "seen", everyItem).expect(t, 200) }},
				"glanced":  {"read", func(user testclient.User) { d.act(t, user, "seen", everyItem).expect(t, 200) }},
				"archived": {"", func(user testclient.User) { d.act(t, user, "archive", everyItem).expect(t, 200) }},
				"acked": {"delivered", func(user testclient.User) {
					d.act(t, user, "ack", `{"cursor":"`+d.list(t, user, "").Cursor+`"}`).expect(t, 204)
				}},
				"retracted": {"", func(user testclient.User) { must(t, d.backend(1).Retract(d.ctx, "", user.Name)) }},
				"replaced":  {"", func(user testclient.User) { d.publish(t, 1, eventFor(user.Name, "newer", `,"key":"k"`)) }},
				"expired":   {"", func(testclient.User) {}},
				"ignored":   {"delivered", func(testclient.User) {}},
			} {
				event := escalating(mainApp.User(name), name, "5s", test.unless)
				if event.Key = "k"; name == "expired" {
					event.ExpiresAt = time.Now().Add(4900 * time.Millisecond)
				}
				d.publish(t, 0, event)
				test.then(mainApp.User(name))
			}
			// By the time of this one, a wrong post would have come.
			d.publish(t, 0, escalating(mainApp.User("last"), "last", "8s", ""))
			d.eventually(t, hooks.holds("glanced/glanced ignored/ignored last/last"))
		})
	}
}

func TestSchedulesAndEscalationsSurviveARestartAndHappenOnce(t *testing.T) {
	t.Parallel()
	hooks := startReceiver(t)
	d := startCluster(t, 3, hooks.settings(mainApp))
	ann, bob := mainApp.User("ann"), mainApp.User("bob")
	for _, id := range []string{"scheduled", "cancelled"} {
		event := escalating(ann, id, "1s", "")
		event.Users, event.DeliverAt = []string{"ann", "bob"}, time.Now().Add(5*time.Second)
		if result := d.publish(t, 0, event); result.Status != "scheduled" {
			t.Fatalf("%+v", result)
		}
	}
	d.publish(t, 1, escalating(bob, "direct", "5s", ""))
	must(t, d.backend(1).Edit(d.ctx, "", "scheduled", map[string]any{"title": "edited in time"}))
	must(t, d.backend(2).Retract(d.ctx, "", "cancelled"))
	for _, replica := range d.replicas {
		replica.Kill()
	}
	for _, replica := range d.replicas {
		must(t, replica.Start())
	}

	d.eventually(t, hooks.holds("direct/bob scheduled/ann scheduled/bob"))
	d.expectListed(t, bob, "direct scheduled")
	if page := d.list(t, ann, ""); len(page.Items) != 1 || page.Items[0].Title != "edited in time" || page.Version != 1 {
		t.Fatalf("%+v", page)
	}
}

func TestDeadDestinationDelaysNoOtherApp(t *testing.T) {
	t.Parallel()
	hanging := make(chan struct{}, 1000)
	var ended atomic.Int64
	dead := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		hanging <- struct{}{}
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
		ended.Add(1)
	}))
	t.Cleanup(dead.Close)
	hooks := startReceiver(t)
	d := startCluster(t, 1, hooks.settings(mainApp).With((&receiver{url: dead.URL}).settings(otherApp)))

	flood := escalating(otherApp.User("0"), "flood", "1ms", "")
	for i := 1; i < 600; i++ {
		flood.Users = append(flood.Users, fmt.Sprint(i))
	}
	_, err := otherApp.Backend(d.replica(0).URL).Publish(d.ctx, flood)
	must(t, err)
	select {
	case <-hanging:
	case <-d.ctx.Done():
		t.Fatal("the dead destination was never tried")
	}
	d.publish(t, 0, escalating(mainApp.User("42"), "healthy", "1ms", ""))
	d.eventually(t, hooks.holds("healthy/42"))
	if ended.Load() > 0 {
		t.Error("the healthy post waited for a hanging one to end")
	}
}
