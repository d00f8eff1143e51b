package config

import (
	"fmt"
	"strings"
	"testing"
)

func keysInput(t *testing.T, items ...string) Input {
	file := "apps:\n  shop:\n    api_keys:\n      - " + strings.Join(items, "\n      - ")
	return Input{File: write(t, file), Purpose: ToCall, Environ: []string{"SUPPORT_KEY=hunter2"}}
}

func TestKeysHaveNamesAndScopes(t *testing.T) {
	cfg := mustLoad(t, keysInput(t,
		`{name: support, key: "${SUPPORT_KEY}", scopes: [read]}`, `{key: b, scopes: "Manage, publish, manage"}`, `c`, `{name: all, key: 4}`))
	shop := cfg.Apps["shop"]
	var got []string
	for i, key := range shop.APIKeys {
		got = append(got, fmt.Sprint(key, " ", shop.Grant(i)))
	}
	const want = "hunter2 {support [read]}; b {api_keys[1] [publish manage]}; c {api_keys[2] [publish read manage]}; 4 {all [publish read manage]}"
	if strings.Join(got, "; ") != want || shop.BroadestKey() != "c" {
		t.Errorf("got %q, of which %q is the broadest", got, shop.BroadestKey())
	}
	if shown := fmt.Sprint(cfg.Settings()); strings.Contains(shown, "hunter2") {
		t.Errorf("a key is shown: %s", shown)
	}
}

func TestASlipNeverWidensAKey(t *testing.T) {
	for items, want := range map[string]string{
		`{key: hunter2, scopes: []}`:                 "api_keys[0].scopes is empty",
		`{key: hunter2, scopes: }`:                   "api_keys[0].scopes is empty",
		`{key: hunter2, scopes: ""}`:                 "api_keys[0].scopes is empty",
		`{key: hunter2, scope: [read]}`:              "did you mean scopes?",
		`{key: k, scopes: [read, hunter2]}`:          "unknown scope in place 2; the scopes are publish, read, manage",
		`{name: support, scopes: [read]}`:            "api_keys[0].key is required",
		`{key: hunter2, scopes: [read]}|hunter2`:     "api_keys[1] has the same key as api_keys[0]",
		`hunter2|{key: hunter2, scopes: [read]}`:     "api_keys[1] has the same key as api_keys[0]",
		`{key: "hunter2\u00e9", scopes: [read]}`:     "must be printable ASCII",
		`name: a|key: hunter2`:                       "api_keys[0].key is required",
		`{key: "${UNSET}", name: a, scopes: [read]}`: "UNSET, which is not set",
	} {
		wantProblems(t, keysInput(t, strings.Split(items, "|")...), want)
	}
}
