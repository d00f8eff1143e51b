package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestSourcesFromVariablesOnASingleNode(t *testing.T) {
	cfg := mustLoad(t, Input{Environ: with(
		"BELFRY_STREAMS=orders, a:b,orders", "BELFRY_REDIS_URL=redis://:hunter2@cache", "BELFRY_OUTBOX_URL=postgres://u:hunter2@db/shop",
	)})
	want := []Source{NewSource(), NewSource(), NewSource()}
	for i, name := range []string{"orders", "a:b"} {
		want[i].Name, want[i].App, want[i].Stream, want[i].RedisURL = name, DefaultApp, name, "redis://:hunter2@cache"
	}
	want[2].Name, want[2].App, want[2].OutboxURL = "outbox", DefaultApp, "postgres://u:hunter2@db/shop"
	if !reflect.DeepEqual(cfg.Sources, want) || cfg.Redis.URL != "" {
		t.Errorf("got %+v and the cluster's Redis %q", cfg.Sources, cfg.Redis.URL)
	}
	if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is shown: %s", shown)
	}
}

func TestVariablesMeetTheFilesSources(t *testing.T) {
	file := write(t, `
apps: {shop: {api_keys: k}}
sources:
  - {stream: orders, batch_size: 10, types: [order.*, ping]}
  - {table: shop.events, enabled: false}
`)
	cfg := mustLoad(t, Input{File: file, Environ: []string{
		"BELFRY_POSTGRES_URL=postgres://db", "BELFRY_REDIS_URL=redis://cache", "BELFRY_STREAMS=orders", "BELFRY_OUTBOX_URL=postgres://shop",
	}})
	if len(cfg.Sources) != 2 || cfg.Redis.URL != "redis://cache" {
		t.Fatalf("got %v", cfg.Settings())
	}
	stream, outbox := cfg.Sources[0], cfg.Sources[1]
	if stream.App != "shop" || stream.BatchSize != 10 || outbox.OutboxURL != "postgres://shop" || outbox.Table != "shop.events" || outbox.Enabled {
		t.Errorf("got %+v", cfg.Sources)
	}
	for eventType, want := range map[string]bool{"order.paid": true, "ping": true, "pings": false, "order": false} {
		if stream.Accepts(eventType) != want || !outbox.Accepts(eventType) {
			t.Errorf("%s: want %v with the filter, and true without", eventType, want)
		}
	}
}

func TestBadSources(t *testing.T) {
	const stream, outbox = "stream: s, redis_url: 'redis://cache'", "outbox_url: 'postgres://db'"
	for sources, want := range map[string]string{
		"orders":                                        "sources must be a list",
		"[orders]":                                      "sources[0] must be a section",
		"[{name: a}]":                                   "needs a stream or an outbox_url",
		"[{name: webhook, " + stream + "}]":             "marks the dead letters of webhooks",
		"[{stream: s}]":                                 "needs a Redis",
		"[{" + stream + ", " + outbox + "}]":            "cannot have an outbox_url",
		"[{" + outbox + ", group: g}]":                  "cannot have a redis_url or a group",
		"[{" + outbox + ", table: 'a;b'}]":              "sources[0].table must be",
		"[{" + stream + ", app: shop}]":                 `needs the app "shop"`,
		"[{" + stream + ", batch_size: 4001}]":          "must be from 1 to 4000",
		"[{" + stream + ", slow_event: 5}]":             "must be a duration",
		"[{" + stream + ", types: ['*.paid']}]":         "sources[0].types[0] must be a type",
		"[{" + outbox + "}, {" + outbox + "}]":          `sources[1] has the name "outbox"`,
		"[{" + stream + "}, {name: b, " + stream + "}]": "would share its events",
	} {
		wantProblems(t, Input{File: write(t, "sources: "+sources), Environ: minimal}, want)
	}
	wantProblems(t, Input{Environ: with("BELFRY_STREAMS=s")}, "BELFRY_STREAMS needs a Redis")
	wantProblems(t, Input{Environ: with("BELFRY_OUTBOX_URL=hunter2")}, "BELFRY_OUTBOX_URL must start with postgres://")
}
