package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

// hookLog takes webhooks of every type, and verifies their signatures.
type hookLog struct {
	url string

	mu sync.Mutex
	// posts holds them by webhook id.
	posts map[string]hookPost
}

type hookPost struct {
	Type string
	Data struct {
		App, Tenant, User, Action string
		Item                      *testclient.Item
		Items                     []testclient.Item
		EventIDs                  []string `json:"event_ids"`
		Total, Version            int
	}
}

// String is as in "digest b a of 2", or "chosen a yes at 4".
func (p hookPost) String() string {
	words := append([]string{strings.TrimPrefix(p.Type, "notification.")}, p.Data.EventIDs...)
	if p.Data.Item != nil {
		words = append(words, p.Data.Item.EventID)
	}
	for _, item := range p.Data.Items {
		words = append(words, item.EventID)
	}
	if words = append(words, p.Data.Action); p.Data.Total > 0 {
		words = append(words, fmt.Sprint("of ", p.Data.Total))
	} else if p.Data.Version > 0 {
		words = append(words, fmt.Sprint("at ", p.Data.Version))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func startHookLog(t *testing.T) *hookLog {
	verifier, err := standardwebhooks.NewWebhook(webhookSecrets[0])
	must(t, err)
	log := &hookLog{posts: map[string]hookPost{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		var post hookPost
		if verifier.Verify(body, request.Header) != nil || json.Unmarshal(body, &post) != nil {
			t.Errorf("got %s", body)
		}
		log.mu.Lock()
		defer log.mu.Unlock()
		log.posts[request.Header.Get("webhook-id")] = post
	}))
	t.Cleanup(server.Close)
	log.url = server.URL
	return log
}

// holds checks all that was posted about a user, in any order.
func (l *hookLog) holds(user string, want ...string) func() error {
	return func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		var got []string
		for post := range maps.Values(l.posts) {
			if post.Data.User == user {
				got = append(got, post.String())
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("the webhooks about %s are %q, want %q", user, got, want)
		}
		return nil
	}
}

// destinations are the loopback ends of an app's three channels.
type destinations struct {
	hooks *hookLog
	push  *testpush.Service
	smtp  *testenv.SMTP
}

func startDestinations(t *testing.T) destinations {
	return destinations{startHookLog(t), testpush.Start(t), testenv.StartSMTP(t, testenv.SMTPOptions{})}
}

func (to destinations) settings(app testclient.App) settings {
	key := "apps." + app.Name
	return settings{
		"public_url":     "https://belfry.example",
		key + ".webhook": map[string]any{"url": to.hooks.url, "secrets": webhookSecrets},
		key + ".push":    to.push.Settings(),
		key + ".email":   map[string]any{"url": to.smtp.URL(), "ca_file": to.smtp.Certificate.CertFile, "from": "news@shop.example", "site_url": "https://shop.example"},
	}
}

// enrol gives a user the address <name>@example.com and a browser.
func (to destinations) enrol(t *testing.T, d *deployment, user testclient.User) *testpush.Browser {
	t.Helper()
	browser, key, query := to.push.NewBrowser(), bearer(user.App.APIKey), "?user="+user.Name
	d.send(t, "PUT", "/v1/users/profile"+query, strings.NewReader(`{"email":"`+user.Name+`@example.com"}`), key).expect(t, 204)
	d.send(t, "POST", "/v1/push/subscriptions"+query, strings.NewReader(browser.JSON()), key).expect(t, 204)
	return browser
}

// byEveryChannel is the members of an event with a step by each.
func byEveryChannel(after string) string {
	return fmt.Sprintf(`,"escalate":[{"after":%q},{"after":%[1]q,"via":"push"},{"after":%[1]q,"via":"email"}]`, after)
}

type reachAttempt struct {
	Via, Outcome string
	At           time.Time
}

// awaitReach waits until the history of a user's event has these attempts, as in "push sent", in any order.
func (d *deployment) awaitReach(t *testing.T, user, event string, want ...string) (attempts []reachAttempt) {
	t.Helper()
	d.eventually(t, func() error {
		var history struct {
			Items []struct{ Reach []reachAttempt }
		}
		d.call(t, "GET", "/v1/users/history?user="+user+"&event_id="+event, "").expect(t, 200).decode(t, &history)
		var got []string
		attempts = history.Items[0].Reach
		for _, attempt := range attempts {
			got = append(got, attempt.Via+" "+attempt.Outcome)
		}
		if slices.Sort(got); !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("the attempts for %s are %q, want %q", event, got, want)
		}
		return nil
	})
	return attempts
}
