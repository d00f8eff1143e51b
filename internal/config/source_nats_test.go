package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestNATSURLsAsPeopleWriteThem(t *testing.T) {
	for _, url := range []string{
		"nats://n", "n:4222", "tls://hunter2@n", "wss://u:hunter2@n/nats", "u:hunter2@n:4222", "nats://[::1]:4222",
		"nats://u:hunter2@a:4222, nats://u:hunter2@b:4222", "nats://a:4222,hunter2@b:4222,",
	} {
		cfg := mustLoad(t, Input{Environ: minimal, File: write(t, "sources: [{nats: {url: '"+url+"', stream: EVENTS, subjects: 'a.*.b, c.>'}}]")})
		if got := cfg.Sources[0].NATS; got.Consumer != "belfry" || got.Start != StartOldest || len(got.Subjects) != 2 {
			t.Errorf("got %+v", got)
		}
		if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") {
			t.Errorf("the secret of %s is shown: %s", url, shown)
		}
	}
}

func TestBadNATSSettings(t *testing.T) {
	const valid = "url: n, stream: S, "
	for settings, want := range map[string]string{
		"stream: S":                                                        "nats.url is missing",
		"url: n":                                                           "needs a stream",
		"stream: S, url: 'http://u:hunter2@n'":                             "must start with nats://",
		"stream: S, url: 'nats://u:hunter2/x@n'":                           "must be percent-encoded",
		"stream: S, url: 'nats://hunter2/x@n'":                             "must be percent-encoded",
		"stream: S, url: 'nats://'":                                        "is not a valid URL",
		"url: n, stream: orders.paid":                                      "stream must be a name",
		valid + "consumer: 'a b'":                                          "consumer must be a name",
		valid + "subjects: ['a.>.b']":                                      "subjects[0] must be a subject",
		valid + "subjects: [a, 'order*']":                                  "subjects[1] must be a subject",
		valid + "subjects: ['a..b']":                                       "must be a subject",
		valid + "credentials_file: /absent":                                "cannot be read",
		valid + "credentials_file: " + write(t, "hunter2"):                 "must hold a user's JWT and seed",
		valid + "credentials_file: '-----BEGIN NATS hunter2'":              "not its content",
		valid + "subjects: a}}, {name: b, nats: {" + valid + "subjects: b": "would share its events",
	} {
		wantProblems(t, Input{File: write(t, "sources: [{nats: {"+settings+"}}]"), Environ: minimal}, want)
	}
}
