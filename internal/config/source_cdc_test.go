package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestCDCDefaults(t *testing.T) {
	cfg := mustLoad(t, Input{File: write(t, "sources: [{cdc: {url: 'postgres://u:hunter2@db/shop'}}]"), Environ: minimal})
	want := CDC{URL: "postgres://u:hunter2@db/shop", Slot: "belfry", Publication: "belfry", Prefix: "belfry", Start: StartOldest}
	if got := cfg.Sources[0]; *got.CDC != want || got.Name != "cdc" {
		t.Errorf("the source %s is %+v", got.Name, *got.CDC)
	}
	if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is shown: %s", shown)
	}
}

func TestBadCDCSources(t *testing.T) {
	const url = "url: 'postgres://db/shop'"
	for section, want := range map[string]string{
		"slot: s":                                         "sources[0].cdc needs a url",
		"url: 'mysql://db'":                               "cdc.url must start with postgres://",
		"url: 'postgres://db?sslmod=x'":                   `the parameter "sslmod"`,
		url + ", slot: my-slot":                           "cdc.slot must be 1 to 63 lower-case",
		url + ", slot: Belfry":                            "cdc.slot must be 1 to 63 lower-case",
		url + "}}, {name: b, cdc: {" + url:                "would share its events",
		url + ", publication: " + strings.Repeat("p", 64): "cdc.publication must be",
	} {
		wantProblems(t, Input{File: write(t, "sources: [{cdc: {"+section+"}}]"), Environ: minimal}, want)
	}
}
