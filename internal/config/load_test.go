package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const (
	longKey    = "key-0123456789abcdef"
	longSecret = "secret-0123456789abcdef0123456789abcdef"
)

var minimal = []string{"BELFRY_DATA_DIR=data", "BELFRY_API_KEY=" + longKey, "BELFRY_JWT_SECRET=" + longSecret}

func with(environ ...string) []string { return append(slices.Clone(minimal), environ...) }

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "belfry.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, input Input) *Config {
	t.Helper()
	cfg, _, err := Load(input)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func wantProblems(t *testing.T, input Input, want ...string) {
	t.Helper()
	_, _, err := Load(input)
	var problems Problems
	if !errors.As(err, &problems) || len(problems) != len(want) {
		t.Errorf("got %v\nwant %q", err, want)
		return
	}
	for i, problem := range problems {
		if !strings.Contains(problem, want[i]) || strings.Contains(problem, "hunter2") {
			t.Errorf("got %q, want %q and no secret", problem, want[i])
		}
	}
}

func TestEnvironmentAloneConfiguresOneApp(t *testing.T) {
	cfg, warnings, err := Load(Input{Environ: with(
		"BELFRY_API_KEY="+longKey+"-new, "+longKey+",\n", "BELFRY_JWT_SECRET="+longSecret+"\r\n", "BELFRY_REQUIRE_TENANT=TRUE",
		"BELFRY_RETENTION_AGE=1d12h", "BELFRY_MAX_EVENT_BYTES=1.5 MiB", "BELFRY_CAP_POLICY=Evict", "BELFRY_DRAIN=0",
		"BELFRY_TENANT_RATE=50", "BELFRY_LISTEN=", "BELFRY_PORT=tcp://service:8080",
	)})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	want, app := Default(), NewApp(DefaultApp)
	app.APIKeys, app.JWT.Secrets, app.RequireTenant = []string{longKey + "-new", longKey}, []string{longSecret}, true
	want.Apps[DefaultApp], want.DataDir, want.Drain = app, "data", 0
	want.Retention.Age, want.Limits.EventBytes, want.Connections.CapPolicy = 36*time.Hour, 1536*KiB, CapEvict
	want.Limits.TenantPublishes = Rate{PerSecond: 50, Burst: 50}
	if !reflect.DeepEqual(cfg, want) {
		t.Errorf("got %v\nwant %v", cfg.Settings(), want.Settings())
	}
}

const sample = `# Two apps.
listen: ":7000"
data_dir: data
tls:
connections:
  heartbeat: 15s
  max_per_user: 5
apps:
  shop: &shop
    api_keys: [007, "a,b"]
    allowed_origins: https://a.test, https://b.test
    jwt:
      secrets:
        - |
          with a trailing newline
  blog:
    <<: *shop
    api_keys:
      - ${BLOG_KEY}
      - $${literal}
`

func TestFileUnderEnvironment(t *testing.T) {
	cfg := mustLoad(t, Input{File: write(t, sample), Environ: []string{"BLOG_KEY=x: [#y\n", "BELFRY_HEARTBEAT=20s"}})
	shop, blog := cfg.Apps["shop"], cfg.Apps["blog"]
	got := fmt.Sprintf("%s %s %d %q %q %q %q %s %d", cfg.Listen, cfg.Connections.Heartbeat, cfg.Connections.MaxPerUser,
		shop.APIKeys, shop.JWT.Secrets, blog.APIKeys, blog.AllowedOrigins, blog.JWT.UserClaim, len(cfg.Apps))
	want := `:7000 20s 5 ["007" "a,b"] ["with a trailing newline"] ["x: [#y" "${literal}"] ["https://a.test" "https://b.test"] sub 2`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	environ := []string{"BLOG_KEY=blog"}
	want := mustLoad(t, Input{File: write(t, sample), Environ: environ})
	windows := "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = append(wide, byte(unit&0xff), byte(unit>>8))
	}
	for _, content := range []string{windows, string(wide), "---\n" + sample + "---\n"} {
		if got := mustLoad(t, Input{File: write(t, content), Environ: environ}); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v", got.Settings())
		}
	}
}

func TestSecretFromFile(t *testing.T) {
	file := write(t, "apps:\n  shop:\n    api_keys: ${file:"+write(t, "one,two\n")+"}\n")
	if got := mustLoad(t, Input{File: file, Purpose: ToCall}).Apps["shop"].APIKeys; !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("got %q", got)
	}
}

func TestEveryProblemIsNamedAtOnce(t *testing.T) {
	file := write(t, "listen: 8080\nconnections:\n  hartbeat: 5s\n  pong_timeout: 25\n  max_per_user: 0\n")
	wantProblems(t, Input{File: file, Environ: with("BELFRY_DRAIN=10")},
		"belfry.yaml:3: connections.hartbeat is not a setting; did you mean heartbeat?",
		`belfry.yaml:4: connections.pong_timeout must be a duration with a unit, as in 25s, 10m or 90d, not "25"`,
		"BELFRY_DRAIN must be a duration",
		"belfry.yaml:5: connections.max_per_user must be more than 0",
		"belfry.yaml:1: listen must be an address")
}

func TestBadFiles(t *testing.T) {
	const shop = "apps:\n  shop:\n"
	for content, want := range map[string]string{
		"colour: red":                                  "the keys here are listen, admin_listen",
		"drain: 1s\ndrain: 2s":                         ":2: drain is set twice, first on line 1",
		"drain: [1s]":                                  "drain must be a single value",
		"listen:\u00a0a\ndrain: 1s":                    "a plain space",
		"log: debug":                                   "log must be a section",
		"log:\n\tlevel: debug":                         "not tabs",
		"log: &a\n  <<: *a":                            "log has a key that is not plain text, or a <<",
		"drain: 1s\n---\ndrain: 2s":                    "a second YAML document",
		"BELFRY_API_KEY=hunter2":                       "expected settings",
		"apps:\n  Shop:":                               "apps.Shop has a name that must be",
		shop + "    api_keys:hunter2":                  "apps.shop must be a section",
		shop + "    api_keys: *hunter2":                "put it in quotes",
		shop + "    api_keys: !hunter2":                "put it in quotes",
		shop + "    api_keys:\n      - #hunter2":       ":4: apps.shop.api_keys[0] is empty",
		shop + "    api_keys: ${MISSING}":              "the variable MISSING, which is not set",
		shop + "    api_keys: a${hunter2":              "neither ${NAME} nor ${file:PATH}",
		shop + "    api_keys: [${KEY}]":                "a reference needs quotes",
		shop + "    api_keys: ${file:missing}":         "cannot be read",
		shop + "    api_keys: " + longKey:              "is also a key of app default",
		shop + "    jwt: {jwks_url: 'https://a.test'}": ":3: apps.shop.jwt.audience is required",
	} {
		wantProblems(t, Input{File: write(t, content), Environ: minimal, Purpose: ToCall}, want)
	}
	wantProblems(t, Input{File: "missing.yaml"}, "missing.yaml")
}

func TestBadVariables(t *testing.T) {
	for pair, want := range map[string]string{
		"BELFRY_ADMIN_LISTEN=:8080":                    "must differ",
		"BELFRY_LISTEN=:80800":                         "must be an address",
		"BELFRY_CAP_POLICY=drop":                       "must be one of reject, evict",
		"BELFRY_HEARTBEAT=-1s":                         "must be more than 0",
		"BELFRY_RETENTION_AGE=999999999d":              "must be a duration",
		"BELFRY_CLIENT_RATE=NaN":                       "must be a number",
		"BELFRY_MAX_NESTING=1.5":                       "must be a whole number",
		"BELFRY_MAX_EVENT_BYTES=64K":                   "must be a size",
		"BELFRY_MAX_EVENT_BYTES=1GiB":                  "must not exceed",
		"BELFRY_REQUIRE_TENANT=maybe":                  "must be true or false",
		"BELFRY_ALLOWED_ORIGINS=example.com":           `has "example.com", which must be a scheme and a host`,
		"BELFRY_POSTGRES_URL=mysql://u:hunter2@h":      "must start with postgres://",
		"BELFRY_POSTGRES_URL=postgres://u:hunter2/x@h": "is not a valid URL",
		"BELFRY_REDIS_URL=localhost:6379":              "must start with redis://",
		"BELFRY_REDIS_CA_FILE=load.go":                 "holds no PEM certificate",
		"BELFRY_WEBHOOK_SECRET=hunter2":                "must be whsec_",
		"BELFRY_JWT_SECRET=-----BEGIN hunter2":         "is a PEM key",
		"BELFRY_JWT_COOKIE=a b":                        "must be a cookie's name",
		"BELFRY_API_KEY=hunter2\nmore":                 "must be printable ASCII",
	} {
		name, _, _ := strings.Cut(pair, "=")
		wantProblems(t, Input{Environ: with(pair), Purpose: ToCall}, name+" "+want)
	}
	wantProblems(t, Input{Environ: with("BELFRY_JWKS_URL=https://id.test/keys")}, "(BELFRY_JWT_AUDIENCE) is required")
	wantProblems(t, Input{Environ: with("BELFRY_WEBHOOK_URL=http://hooks.test")}, "(BELFRY_WEBHOOK_SECRET) is required")
	wantProblems(t, Input{Environ: with("BELFRY_TLS_CERT_FILE=a.pem")}, "(BELFRY_TLS_KEY_FILE) is missing")
	wantProblems(t, Input{Environ: with("BELFRY_TLS_CERT_FILE=a.pem", "BELFRY_TLS_KEY_FILE=b.pem")}, "cannot be loaded")
}

func TestServingNeedsStorageAndCredentials(t *testing.T) {
	const noDir, postgres, redis = "BELFRY_DATA_DIR=", "BELFRY_POSTGRES_URL=host=db", "BELFRY_REDIS_URL=redis+cluster://a:1,b"
	mustLoad(t, Input{Environ: with(noDir, postgres, redis)})
	mustLoad(t, Input{Environ: []string{postgres}, Purpose: ToMigrate})
	wantProblems(t, Input{Purpose: ToMigrate}, "must name the database")
	wantProblems(t, Input{}, "no storage is set", "no credentials are set")
	wantProblems(t, Input{Environ: with(noDir, postgres)}, "(BELFRY_REDIS_URL) is missing")
	wantProblems(t, Input{Environ: with(noDir, redis)}, "(BELFRY_POSTGRES_URL) is missing")
	wantProblems(t, Input{Environ: with(postgres, redis)}, "set only one")
	wantProblems(t, Input{Environ: with(redis)}, "set only one")
	wantProblems(t, Input{Environ: with("BELFRY_ALLOWED_ORIGINS=https://a.test,*")}, "BELFRY_ALLOWED_ORIGINS must not hold a bare *")
	wantProblems(t, Input{Environ: []string{"BELFRY_DATA_DIR=d", "BELFRY_REQUIRE_TENANT=1"}}, "apps.default has no credentials")
}

func TestUnwiseSettingsOnlyWarn(t *testing.T) {
	_, warnings, err := Load(Input{Environ: []string{"BELFRY_DATA_DIR=d", "BELFRY_API_KEY=hunter2", "BELFRY_JWT_SECRETS=hunter2"}})
	got := strings.Join(warnings, "\n")
	for _, want := range []string{"did you mean BELFRY_JWT_SECRET?", "no client token is accepted", "BELFRY_API_KEY has a value of fewer"} {
		if err != nil || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestDevelopmentIsConfined(t *testing.T) {
	cfg := mustLoad(t, Input{Purpose: ToDevelop, Environ: []string{
		"BELFRY_ADMIN_LISTEN=[::1]:1", "BELFRY_POSTGRES_URL=postgres://db", "BELFRY_ALLOWED_ORIGINS=*",
	}})
	if cfg.Listen != "127.0.0.1:8080" || cfg.AdminListen != "[::1]:1" || cfg.DataDir != DevDataDir || cfg.Postgres.URL != "" {
		t.Errorf("got %v", cfg.Settings())
	}
	wantProblems(t, Input{Purpose: ToDevelop, Environ: []string{"BELFRY_LISTEN=0.0.0.0:1", "BELFRY_ADMIN_LISTEN=host.test:2"}},
		`BELFRY_LISTEN is "0.0.0.0:1", but`, "loopback only")
}

func TestSettingsHideSecrets(t *testing.T) {
	cfg := mustLoad(t, Input{Purpose: ToCall, Environ: []string{
		"BELFRY_API_KEY=hunter2", "BELFRY_JWT_SECRET=hunter2", "BELFRY_WEBHOOK_SECRET=whsec_hunter2A",
		"BELFRY_POSTGRES_URL=host=db password=hunter2", "BELFRY_REDIS_URL=redis://:hunter2@cache:6379?sentinel_password=hunter2",
		"BELFRY_WEBHOOK_URL=https://hooks.test/hunter2", "BELFRY_JWKS_URL=https://hunter2:1/x@id.test", "BELFRY_JWT_AUDIENCE=a",
	}})
	if got := fmt.Sprint(cfg.Settings()); strings.Contains(got, "hunter2") || !strings.Contains(got, "redis://cache:6379") {
		t.Errorf("got %s", got)
	}
}
