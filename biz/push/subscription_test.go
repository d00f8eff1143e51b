package push

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/testkit/testpush"
)

func TestAForbiddenOriginIsNeverDialled(t *testing.T) {
	var dialled atomic.Int64
	forbidden := httptest.NewUnstartedServer(testpush.Status(http.StatusCreated))
	forbidden.Config.ConnState = func(net.Conn, http.ConnState) { dialled.Add(1) }
	forbidden.Start()
	defer forbidden.Close()
	service := testpush.Start(t)
	sender, allowedHost := newSender(t, service.URL), strings.TrimPrefix(service.URL, "http://")

	for _, endpoint := range []string{
		forbidden.URL + "/push",
		forbidden.URL + "/" + service.URL,
		forbidden.URL + "#@" + allowedHost,
		strings.Replace(forbidden.URL, "//", "//"+allowedHost+"@", 1),
	} {
		browser := service.NewBrowser()
		browser.Endpoint = endpoint
		_, err := sender.ParseSubscription([]byte(browser.JSON()))
		expectRefusal(t, err, "endpoint", "")
		// It may have been stored while the settings allowed it.
		equal(t, endpoint, describe(deliver(t.Context(), sender, hello, browser)), "permanent, took 0, gone 0")
	}
	for _, status := range []int{301, 302, 303, 307, 308} {
		browser := service.NewBrowser()
		browser.Answer(testpush.Status(status, "Location", forbidden.URL))
		equal(t, fmt.Sprint(status), describe(deliver(t.Context(), sender, hello, browser)), "permanent, took 0, gone 0")
		equal(t, "requests to the allowed origin", len(browser.Pushes()), 1)
	}
	equal(t, "connections to the forbidden origin", dialled.Load(), 0)
}

// This only matches text, and its sender has nothing to dial with.
func TestTheDefaultOrigins(t *testing.T) {
	matcher := &Sender{allowed: newSender(t, config.NewApp("shop").Push.AllowedOrigins...).allowed}
	for endpoint, want := range map[string]string{
		"https://fcm.googleapis.com/fcm/send/a:b":              "https://fcm.googleapis.com",
		"HTTPS://FCM.googleapis.com:443/wp/a":                  "https://fcm.googleapis.com",
		"https://updates.push.services.mozilla.com/wpush/v2/a": "https://updates.push.services.mozilla.com",
		"https://web.push.apple.com/a":                         "https://web.push.apple.com",
		"https://wns2-par02p.notify.windows.com/w/?token=a%2b": "https://wns2-par02p.notify.windows.com",

		"http://fcm.googleapis.com/a":                 "",
		"https://fcm.googleapis.com:8443/a":           "",
		"https://storage.googleapis.com/a":            "",
		"https://fcm.googleapis.com.example.test/a":   "",
		"https://fcm.googleapis.com@example.test/a":   "",
		"https://user@fcm.googleapis.com/a":           "",
		"https://example.test/.push.apple.com":        "",
		"https://example.test\\.push.apple.com/a":     "",
		"https://example.test?.push.apple.com":        "",
		"https://notpush.apple.com/a":                 "",
		"https://*.push.apple.com/a":                  "",
		"https://é.push.apple.com/a":                  "",
		"https:web.push.apple.com/a":                  "",
		"//web.push.apple.com/a":                      "",
		"https://web.push.apple.com/a?b c":            "",
		"https://web.push.apple.com/" + longest + "a": "",
	} {
		got := ""
		if target, err := matcher.target(endpoint); err == nil {
			got = originOf(target)
		}
		equal(t, errs.Excerpt(endpoint), got, want)
	}
}

var longest = strings.Repeat("a", maxEndpointBytes-len("https://web.push.apple.com/"))

func expectRefusal(t *testing.T, err error, field, fragment string) {
	t.Helper()
	refusal, ok := errors.AsType[*errs.Error](err)
	if !ok || refusal.Field != field || !strings.Contains(err.Error(), fragment) {
		t.Errorf("got %v, want a refusal of %s with %q", err, field, fragment)
	}
}

func TestSubscriptionsAsToolsWriteThem(t *testing.T) {
	service := testpush.Start(t)
	sender, browser := newSender(t, service.URL), service.NewBrowser()
	browser.Auth = [16]byte{0xfb, 0xff, 0xff}
	want := browser.Subscription()
	body := func(publicKey, auth string) []byte {
		return fmt.Appendf(nil, `{"endpoint":%q,"expirationTime":1.8e12,"keys":{"other":1,"p256dh":%q,"auth":%q}}`, want.Endpoint, publicKey, auth)
	}
	for _, encoding := range []*base64.Encoding{base64.RawURLEncoding, base64.URLEncoding, base64.StdEncoding} {
		got, err := sender.ParseSubscription(body(encoding.EncodeToString(want.PublicKey[:]), encoding.EncodeToString(want.Auth[:])))
		must(t, err)
		equal(t, "subscription", got, want)
	}

	encode := base64.RawURLEncoding.EncodeToString
	publicKey, auth, offCurve := encode(want.PublicKey[:]), encode(want.Auth[:]), want.PublicKey
	offCurve[64] ^= 1
	endpointAnd := func(rest string) []byte { return fmt.Appendf(nil, `{"endpoint":%q%s}`, want.Endpoint, rest) }
	for _, bad := range []struct {
		body            []byte
		field, fragment string
	}{
		{[]byte(`{}`), "endpoint", "toJSON()"},
		{[]byte(`{"endpoint":7}`), "endpoint", "must be a string"},
		{[]byte(`{"endpoint":""}`), "endpoint", "absolute"},
		{[]byte(`{"subscription":{}}`), "subscription", "endpoint"},
		{endpointAnd(``), "keys", "is required"},
		{endpointAnd(`,"keys":"a"`), "keys", "must be an object"},
		{endpointAnd(`,"keys":{}`), "keys.p256dh", "is required"},
		{body(auth, publicKey), "keys.p256dh", "65 bytes, not 16"},
		{body(encode(offCurve[:]), auth), "keys.p256dh", "P-256"},
		{body(publicKey, "not base64!"), "keys.auth", "base64url"},
		{body(publicKey, ""), "keys.auth", "16 bytes, not 0"},
	} {
		_, err := sender.ParseSubscription(bad.body)
		expectRefusal(t, err, bad.field, bad.fragment)
	}
}

// Nothing is sent: a subscription that is accepted must have the allowed host, and keys that work.
func FuzzParseSubscription(f *testing.F) {
	sender := newSender(f, "https://push.test")
	f.Add([]byte(`{"endpoint":"https://PUSH.test:443/a?b#c","keys":{"p256dh":"` + testpush.PublicKey + `","auth":"BTBZMqHH6r4Tts7J_aSIgg=="}}`))
	f.Add([]byte(`{"endpoint":"https://push.test@other.test","keys":null}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		subscription, err := sender.ParseSubscription(body)
		if err != nil {
			return
		}
		target, err := sender.target(subscription.Endpoint)
		must(t, err)
		request, err := sender.request(&notice{}, &inbox.Subscription{PublicKey: subscription.PublicKey}, target, sender.services.at(originOf(target)))
		must(t, err)
		called, err := url.Parse(request.URL.String())
		must(t, err)
		equal(t, "origin", originOf(called), "https://push.test")
	})
}
