package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const pushKey = "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"

func withPush(environ ...string) Input {
	return Input{Environ: append(with("BELFRY_PUSH_PRIVATE_KEY="+pushKey, "BELFRY_PUSH_SUBJECT=ops@example.com"), environ...)}
}

func TestPushSettingsAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		"ops@example.com": "mailto:ops@example.com", "mailto:ops@example.com": "mailto:ops@example.com",
		"mailto: <ops@example.com>": "mailto:ops@example.com", "https://example.com/contact": "https://example.com/contact",
	} {
		if got := mustLoad(t, withPush("BELFRY_PUSH_SUBJECT="+given)).Apps[DefaultApp].Push.Subject; got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
	cfg := mustLoad(t, withPush("BELFRY_PUSH_PRIVATE_KEY="+strings.ReplaceAll(pushKey, "-", "+")+"="))
	if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, pushKey[:7]) {
		t.Errorf("the key is shown in %s", shown)
	}
}

func TestBadPushSettings(t *testing.T) {
	for variable, want := range map[string]string{
		"BELFRY_PUSH_PRIVATE_KEY=" + pushKey[:40]:                "must hold 32 bytes, not 30; `belfry push-key` makes one",
		"BELFRY_PUSH_PRIVATE_KEY=B" + strings.Repeat("A", 86):    "is a public key",
		"BELFRY_PUSH_PRIVATE_KEY=" + strings.Repeat("A", 43):     "is not a key of the curve",
		"BELFRY_PUSH_PRIVATE_KEY=-----BEGIN EC PRIVATE KEY-----": "is a PEM key",
		"BELFRY_PUSH_PRIVATE_KEY=a key":                          "must be base64url",
		"BELFRY_PUSH_SUBJECT=":                                   "is required with a push key",
		"BELFRY_PUSH_SUBJECT=example.com":                        "must be an e-mail address or an https URL",
		"BELFRY_PUSH_ALLOWED_ORIGINS=*":                          "must not be a bare *",
		"BELFRY_PUSH_ALLOWED_ORIGINS=,":                          "is empty",
		"BELFRY_PUSH_ALLOWED_ORIGINS=push.example.com":           "must be a scheme and a host",
		"BELFRY_PUSH_ALLOWED_ORIGINS=wss://push.example.com":     "must start with https://",
	} {
		wantProblems(t, withPush(variable), want)
	}
}

func TestPushWaitsForARestart(t *testing.T) {
	next, pending := mustLoad(t, Input{Environ: with()}).Reloaded(mustLoad(t, withPush()))
	if next.Apps[DefaultApp].Push.PrivateKey != "" || !slices.Contains(pending, "apps.default.push.private_key") {
		t.Errorf("%q wait", pending)
	}
}
