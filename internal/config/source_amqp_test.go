package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMQPURLsAsPeopleWriteThem(t *testing.T) {
	for _, url := range []string{
		"amqp://r", "amqp://u:hunter2@r:5672/%2F", "amqps://u:hunter2@r/shop?heartbeat=30&frame_max=8192", "amqp://[::1]/",
		"amqps://r?auth_mechanism=external&certfile=c.pem&keyfile=k.pem",
	} {
		cfg := mustLoad(t, Input{Environ: minimal, File: write(t, "sources: [{amqp: {url: '"+url+"', queue: q}}]")})
		if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") || cfg.Sources[0].Name != "amqp" {
			t.Errorf("%s is shown as %s", url, shown)
		}
	}
}

func TestBadAMQPSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"queue: q":                                                                "amqp.url is missing",
		"url: 'amqp://r'":                                                         "needs a queue",
		"queue: q, url: 'u:hunter2@r'":                                            "must start with amqp://",
		"queue: q, url: 'amqp://u:hunter2#@r'":                                    "must be percent-encoded",
		"queue: q, url: 'amqp://u:1/hunter2@r'":                                   "must be percent-encoded",
		"queue: q, url: 'amqp://a,b'":                                             "must name one host",
		"queue: q, url: 'amqp://r?channel_max=x'":                                 "as its channel_max",
		"queue: q, url: 'amqp://r?cacertfile=ca'":                                 "only with amqps://",
		"queue: q, url: 'amqp://r?auth_mechanism=gssapi'":                         "plain, amqplain or external",
		"queue: q, url: 'amqps://r?cacertfile=ca', tls: true":                     "without a tls section",
		"url: 'amqp://r', queue: " + strings.Repeat("q", 256):                     "at most 255 bytes",
		"url: 'amqp://r', queue: q}}, {name: b, amqp: {url: 'amqp://r', queue: q": "would share its events",
	} {
		wantProblems(t, Input{File: write(t, "sources: [{amqp: {"+settings+"}}]"), Environ: minimal}, want)
	}
}
