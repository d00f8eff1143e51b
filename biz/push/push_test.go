package push

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

var alice = identity.Inbox{App: "shop", Tenant: "acme", User: "alice"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// newSender may call the given origins alone, and so never a vendor's.
func newSender(t testing.TB, origins ...string) *Sender {
	app := &config.App{Push: config.Push{PrivateKey: testpush.PrivateKey, Subject: testpush.Subject, AllowedOrigins: origins}}
	senders, err := NewSenders(map[string]*config.App{alice.App: app, "without": {}},
		Options{Links: link.NewSigner("", []byte("key")), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	equal(t, "senders", len(senders), 1)
	t.Cleanup(senders[alice.App].Close)
	return senders[alice.App]
}

func newItem(content inbox.Content) *inbox.Item {
	content.Type = "test"
	return &inbox.Item{Content: &content, Seq: 7, EventID: "event", CreatedAt: time.UnixMicro(1_700_000_000_123_456)}
}

func deliver(ctx context.Context, sender *Sender, item *inbox.Item, browsers ...*testpush.Browser) inbox.Result {
	message := &inbox.Message{Inbox: alice, Items: []*inbox.Item{item}, Traceparent: "00-trace"}
	for _, browser := range browsers {
		message.Contact.Subscriptions = append(message.Contact.Subscriptions, browser.Subscription())
	}
	return sender.Deliver(ctx, message)
}

func pushOne(t *testing.T, sender *Sender, browser *testpush.Browser, item *inbox.Item) testpush.Push {
	t.Helper()
	must(t, deliver(t.Context(), sender, item, browser).Err)
	push, err := browser.Next(t.Context())
	must(t, err)
	return push
}

func describe(result inbox.Result) string {
	verdict := "sent"
	switch {
	case result.Skipped != "":
		verdict = "skipped"
	case result.Err == nil:
	case result.Permanent:
		verdict = "permanent"
	case result.Postponed:
		verdict = "postponed"
	default:
		verdict = "again"
	}
	return fmt.Sprintf("%s, took %d, gone %d", verdict, len(result.Took), len(result.Gone))
}

var hello = newItem(inbox.Content{Title: "Hello"})

func TestAnswersAreJudged(t *testing.T) {
	service := testpush.Start(t)
	for want, cases := range map[string][][]int{
		"sent, took 1, gone 0":      {{200}, {201}, {202}, {201, 400}},
		"sent, took 2, gone 1":      {{201, 410, 201}},
		"skipped, took 0, gone 1":   {{404}, {410}},
		"permanent, took 0, gone 0": {{302}, {400}, {401}, {403}, {413}},
		"permanent, took 0, gone 1": {{410, 403}},
		"again, took 0, gone 0":     {{406}, {408}, {429}, {500}, {503}, {400, 503}},
		"again, took 1, gone 1":     {{503, 201, 404}},
	} {
		for _, statuses := range cases {
			var (
				browsers   []*testpush.Browser
				took, gone []string
			)
			for _, status := range statuses {
				browser := service.NewBrowser()
				browser.Answer(testpush.Status(status))
				browsers = append(browsers, browser)
				if status < 300 {
					took = append(took, browser.Endpoint)
				} else if status == 404 || status == 410 {
					gone = append(gone, browser.Endpoint)
				}
			}
			result := deliver(t.Context(), newSender(t, service.URL), hello, browsers...)
			equal(t, fmt.Sprint(statuses), describe(result), want)
			equal(t, fmt.Sprint("endpoints of ", statuses), [][]string{result.Took, result.Gone}, [][]string{took, gone})
		}
	}
}

func TestHeaders(t *testing.T) {
	service := testpush.Start(t)
	sender, browser, other := newSender(t, service.URL), service.NewBrowser(), service.NewBrowser()
	plain := pushOne(t, sender, browser, hello)
	equal(t, "keys", []string{plain.SenderKey, sender.PublicKey()}, []string{testpush.PublicKey, testpush.PublicKey})
	equal(t, "TTL, topic and trace", plain.Header.Get("TTL")+plain.Header.Get("Topic")+plain.Header.Get("Traceparent"), "604800")
	for left, want := range map[time.Duration]time.Duration{time.Hour: time.Hour, -time.Hour: 0, 100 * longestTTL: longestTTL} {
		push := pushOne(t, sender, browser, newItem(inbox.Content{ExpiresAt: time.Now().Add(left)}))
		ttl, err := time.ParseDuration(push.Header.Get("TTL") + "s")
		if must(t, err); ttl > want || ttl < want-time.Minute {
			t.Errorf("with %v left, the TTL is %v", left, ttl)
		}
	}
	topic := func(browser *testpush.Browser, key, event string) string {
		item := newItem(inbox.Content{Key: key})
		item.EventID = event
		return pushOne(t, sender, browser, item).Header.Get("Topic")
	}
	const key = "thread/7 – any\r\ntext, and longer than a topic may be"
	first := topic(browser, key, "a")
	equal(t, "length of a topic", len(first), 32)
	equal(t, "topic of a later item", topic(browser, key, "b"), first)
	equal(t, "shared with another key or browser", topic(browser, "other", "a") == first || topic(other, key, "a") == first, false)
}

func TestAFailingServiceIsSparedAndHoldsUpNoOther(t *testing.T) {
	failing, working := testpush.Start(t), testpush.Start(t)
	sender, away, here := newSender(t, failing.URL, working.URL), failing.NewBrowser(), working.NewBrowser()
	var log strings.Builder
	sender.log = slog.New(slog.NewTextHandler(&log, nil))
	away.Answer(testpush.Status(http.StatusTooManyRequests, "Retry-After", "600"))
	for range breaker.FailuresToOpen {
		equal(t, "pause", deliver(t.Context(), sender, hello, away).RetryAfter, 10*time.Minute)
	}
	neighbour := failing.NewBrowser()
	result := deliver(t.Context(), sender, hello, neighbour, here)
	equal(t, "result", describe(result), "postponed, took 1, gone 0")
	equal(t, "requests past the breaker", len(neighbour.Pushes()), 0)
	if result.RetryAfter <= 0 || result.RetryAfter > longestSharedPause {
		t.Errorf("another browser waits %v", result.RetryAfter)
	}
	if !strings.Contains(log.String(), failing.URL) || strings.Contains(log.String(), path.Base(away.Endpoint)) {
		t.Errorf("the log has %s", &log)
	}
}

func TestASilentServiceDelaysNoOtherBrowser(t *testing.T) {
	service := testpush.Start(t)
	sender, silent, prompt := newSender(t, service.URL), service.NewBrowser(), service.NewBrowser()
	silent.Answer(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	ctx, cancel := context.WithCancel(t.Context())
	prompt.Answer(func(http.ResponseWriter, *http.Request) { cancel() })
	sender.timeout = time.Hour
	for range breaker.FailuresToOpen {
		equal(t, "failed", deliver(ctx, sender, hello, silent, prompt).Err != nil, true)
	}
	sender.timeout = 10 * time.Millisecond
	equal(t, "after a timeout, with a breaker that cancelling left closed", describe(deliver(t.Context(), sender, hello, silent)), "again, took 0, gone 0")
}

func TestErrorsNameOnlyTheOrigin(t *testing.T) {
	service, closed := testpush.Start(t), httptest.NewServer(nil)
	closed.Close()
	sender := newSender(t, service.URL, closed.URL)
	quoting, redirecting, unreachable, foreign := service.NewBrowser(), service.NewBrowser(), service.NewBrowser(), testpush.Start(t).NewBrowser()
	quoting.Answer(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, quoting.Endpoint)
	})
	redirecting.Answer(testpush.Status(http.StatusFound, "Location", redirecting.Endpoint+"%"))
	unreachable.Endpoint = closed.URL + "/secret?secret"
	for _, browser := range []*testpush.Browser{quoting, redirecting, unreachable, foreign} {
		text := fmt.Sprint(deliver(t.Context(), sender, hello, browser).Err)
		if !strings.Contains(text, "http://127.0.0.1:") || strings.Contains(text, "/push/") || strings.Contains(text, "secret") {
			t.Errorf("the error is %s", text)
		}
	}
}

func TestOnlySoManyServicesAreRemembered(t *testing.T) {
	var known services
	for i := range 3 * maxServices {
		known.at(fmt.Sprint(i))
	}
	equal(t, "bounded", len(known.byOrigin) <= maxServices, true)
}
