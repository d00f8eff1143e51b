package webhook

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/breaker"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

const newSecret, oldSecret, strangeSecret = "whsec_bmV3LXNlY3JldA==", "whsec_b2xkLXNlY3JldA==", "whsec_c3RyYW5nZQ=="

func newSender(t *testing.T, url string) *Sender {
	app := &config.App{Webhook: config.Webhook{URL: url, Secrets: []string{newSecret, oldSecret}}}
	sender, err := New(map[string]*config.App{"shop": app, "other": app, "plain": {}}, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sender.Close)
	return sender
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func hookOf(app string) *inbox.Webhook {
	at := time.Date(2027, 1, 5, 9, 0, 0, 0, time.FixedZone("", 3600))
	return &inbox.Webhook{
		ID: "msg_1", Inbox: identity.Inbox{App: app, Tenant: "a:b", User: `Zoë "Z"`}, DueAt: at,
		Traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		Item: &inbox.Item{Seq: 1, EventID: "e", CreatedAt: at, Content: &inbox.Content{
			Type: "t", SchemaVersion: 1, Data: []byte(`{"id":9007199254740993,"p":1.10,"h":"<b>` + "\u2028" + `\ud800"}`),
		}},
	}
}

func TestThePostVerifiesUnderEitherSecret(t *testing.T) {
	hook := hookOf("shop")
	want := `{"type":"notification.escalated","timestamp":"2027-01-05T08:00:00Z","data":{"app":"shop","tenant":"a:b","user":"Zoë \"Z\"",` +
		`"item":{"id":"0000000000001","event_id":"e","type":"t","data":` + string(hook.Item.Data) +
		`,"schema_version":1,"created_at":"2027-01-05T08:00:00Z","seen":false,"read":false,"archived":false}}}`
	sender := newSender(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || string(body) != want {
			t.Errorf("got %s (%v)\nwant %s", body, err, want)
		}
		for secret, valid := range map[string]bool{newSecret: true, oldSecret: true, strangeSecret: false} {
			verifier, _ := standardwebhooks.NewWebhook(secret)
			if err := verifier.Verify(body, r.Header); (err == nil) != valid {
				t.Errorf("under %s: %v", secret, err)
			}
		}
		for name, value := range map[string]string{"webhook-id": hook.ID, "traceparent": hook.Traceparent, "Content-Type": "application/json"} {
			if got := r.Header.Get(name); got != value {
				t.Errorf("%s is %q, want %q", name, got, value)
			}
		}
		w.WriteHeader(http.StatusAccepted)
	}))
	if err := sender.Send(t.Context(), hook).Err; err != nil {
		t.Fatal(err)
	}
	expectOutcomes(t, sender, outcomeDelivered, 1)
	if got := sender.Body(hook); string(got) != want {
		t.Errorf("a dead letter would hold %s", got)
	}
}

func TestOnlyASickDestinationOpensTheBreaker(t *testing.T) {
	const sends = 2 * breaker.FailuresToOpen
	for status, want := range map[int]outcome{
		307: outcomeRefused, 400: outcomeRefused, 410: outcomeRefused, 408: outcomeFailed, 429: outcomeFailed, 503: outcomeFailed,
	} {
		var posts atomic.Int64
		sender := newSender(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			posts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		for range sends {
			if err := sender.Send(t.Context(), hookOf("shop")).Err; err == nil || !strings.Contains(err.Error(), strconv.Itoa(status)) {
				t.Fatalf("status %d gave %v", status, err)
			}
		}
		wantPosts := map[outcome]int{outcomeRefused: sends, outcomeFailed: breaker.FailuresToOpen}[want]
		if int(posts.Load()) != wantPosts {
			t.Errorf("status %d: %d posts, want %d", status, posts.Load(), wantPosts)
		}
		expectOutcomes(t, sender, want, wantPosts)
		expectOutcomes(t, sender, outcomePostponed, sends-wantPosts)
	}
}

func TestPostsThatADestinationsCodeFailsOnDelayNoOther(t *testing.T) {
	const failing = 2 * breaker.FailuresToOpen
	var posts atomic.Int64
	sender := newSender(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) <= failing {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	for range failing + 1 {
		sender.Send(t.Context(), hookOf("shop"))
	}
	expectOutcomes(t, sender, outcomeFailed, failing)
	expectOutcomes(t, sender, outcomeDelivered, 1)
}

func TestErrorsNameTheCauseAndNotTheURL(t *testing.T) {
	sender := newSender(t, serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })+"/hunter2?key=hunter2")
	for app, want := range map[string]string{"shop": "EOF", "plain": "no webhook URL"} {
		if err := sender.Send(t.Context(), hookOf(app)).Err; err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", app, err, want)
		}
	}
}

// stall stands in for the network, so that time can be simulated.
type stall struct {
	stalled atomic.Bool
	posts   atomic.Int64
}

func (s *stall) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.posts.Add(1); s.stalled.Load() {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func stalledShop(t *testing.T) (*Sender, *stall) {
	sender, shop := newSender(t, "http://127.0.0.1/hook"), &stall{}
	shop.stalled.Store(true)
	sender.destinations["shop"].client.Transport, sender.destinations["other"].client.Transport = shop, &stall{}
	return sender, shop
}

func TestAHangingDestinationIsBoundedSparedAndTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, shop := stalledShop(t)
		started := time.Now()
		var sending sync.WaitGroup
		sendMany := func(ctx context.Context, count int) {
			for range count {
				sending.Go(func() { sender.Send(ctx, hookOf("shop")) })
			}
		}
		sendMany(t.Context(), inbox.WebhookWorkers)
		synctest.Wait()
		waiting, stopWaiting := context.WithCancel(t.Context())
		defer stopWaiting()
		sendMany(waiting, 10)
		synctest.Wait()
		if err := sender.Send(t.Context(), hookOf("other")).Err; err != nil || time.Since(started) > 0 {
			t.Fatalf("another app got %v after %v", err, time.Since(started))
		}
		if shop.posts.Load() != inbox.WebhookWorkers {
			t.Fatalf("%d posts are under way", shop.posts.Load())
		}
		stopWaiting()
		if sending.Wait(); time.Since(started) != postTimeout {
			t.Fatalf("the posts took %v", time.Since(started))
		}
		expectOutcomes(t, sender, outcomeFailed, inbox.WebhookWorkers)
		if got := sender.Send(t.Context(), hookOf("shop")); !got.Postponed || got.RetryAfter != breaker.TrialInterval {
			t.Fatalf("an open breaker gave %+v", got)
		}

		time.Sleep(breaker.TrialInterval)
		sendMany(t.Context(), 10)
		if sending.Wait(); shop.posts.Load() != inbox.WebhookWorkers+1 {
			t.Fatalf("%d posts, want one trial after the first %d", shop.posts.Load(), inbox.WebhookWorkers)
		}

		shop.stalled.Store(false)
		for range 10 {
			if err := sender.Send(t.Context(), hookOf("shop")).Err; err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestACallerThatGivesUpDoesNotOpenTheBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender, shop := stalledShop(t)
		for range breaker.FailuresToOpen {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			err := sender.Send(ctx, hookOf("shop")).Err
			if cancel(); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %v", err)
			}
		}
		shop.stalled.Store(false)
		if err := sender.Send(t.Context(), hookOf("shop")).Err; err != nil {
			t.Fatal(err)
		}
	})
}

func expectOutcomes(t *testing.T, sender *Sender, of outcome, want int) {
	t.Helper()
	if got := testutil.ToFloat64(sender.metrics.outcomes.WithLabelValues("shop", string(of))); int(got) != want {
		t.Errorf("%v %s, want %d", got, of, want)
	}
}

func TestAnAnswerSaysWhenToTryAgain(t *testing.T) {
	const date = "Mon, 07 Jan 2030 09:00:00 GMT"
	for _, c := range []struct {
		status     int
		retryAfter string
		want       inbox.WebhookResult
	}{
		{429, "120", inbox.WebhookResult{RetryAfter: 2 * time.Minute}},
		{503, "Mon, 07 Jan 2030 09:05:00 GMT", inbox.WebhookResult{RetryAfter: 5 * time.Minute}},
		{429, "99999999999999999999", inbox.WebhookResult{RetryAfter: time.Hour}},
		{429, "Mon, 07 Jan 2030 08:00:00 GMT", inbox.WebhookResult{}},
		{429, "soon", inbox.WebhookResult{}},
		{410, "", inbox.WebhookResult{Permanent: true}},
		{404, "", inbox.WebhookResult{}},
	} {
		sender := newSender(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", date)
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		}))
		got := sender.Send(t.Context(), hookOf("shop"))
		if c.want.Err = got.Err; got.Err == nil || got != c.want {
			t.Errorf("%d with Retry-After %q gave %+v", c.status, c.retryAfter, got)
		}
	}
}

func TestAnOpenBreakerWaitsAsTold(t *testing.T) {
	sender := newSender(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	for range breaker.FailuresToOpen {
		sender.Send(t.Context(), hookOf("shop"))
	}
	if got := sender.Send(t.Context(), hookOf("shop")); !got.Postponed || got.RetryAfter < 50*time.Minute {
		t.Errorf("got %+v", got)
	}
}
