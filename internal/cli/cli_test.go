package cli

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// shell runs commands with one environment and a data directory of its own.
type shell struct {
	*testing.T
	dir     string
	environ []string
	stdin   string
	gateway Gateway
}

type outcome struct {
	code           int
	stdout, stderr string
}

func newShell(t *testing.T, environ ...string) *shell {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "data")
	// With port 0, no command can fall back on a server that the test did not start.
	base := []string{"BELFRY_DATA_DIR=" + dir, "BELFRY_LISTEN=:0", "BELFRY_ADMIN_LISTEN=:0"}
	return &shell{T: t, dir: dir, environ: append(base, environ...)}
}

func (s *shell) run(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := Run(s.Context(), args, &System{
		Stdin: strings.NewReader(s.stdin), Stdout: &stdout, Stderr: &stderr, Environ: s.environ, Gateway: s.gateway,
	})
	return outcome{code, stdout.String(), stderr.String()}
}

// want runs a command, checks its code and that it said text, and returns its result.
func (s *shell) want(code int, text string, args ...string) string {
	s.Helper()
	got := s.run(args...)
	if got.code != code || !strings.Contains(got.stdout+got.stderr, text) {
		s.Errorf("belfry %q: %+v\nwant code %d and %q", args, got, code, text)
	}
	return strings.TrimSpace(got.stdout)
}

func (s *shell) file(content string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

// dev runs `belfry dev` on a stand-in that claims the address and calls during.
func (s *shell) dev(address string, during func(*config.Config)) string {
	s.Helper()
	s.gateway.Serve = func(_ context.Context, cfg *config.Config, options ServeOptions) error {
		options.Ready(address, "127.0.0.1:2")
		during(cfg)
		return nil
	}
	return s.want(exitOK, "Belfry is running at http://"+address, "dev")
}

func (s *shell) verify(cfg *config.Config, token string, want identity.Inbox) {
	s.Helper()
	authenticator, err := auth.New(cfg.Apps, auth.Options{})
	if err != nil {
		s.Fatal(err)
	}
	defer authenticator.Close()
	if claims, err := authenticator.Token(s.Context(), token, ""); err != nil || claims.Inbox != want {
		s.Errorf("the token gave %v, %v; want %v", claims.Inbox, err, want)
	}
}

func TestUsage(t *testing.T) {
	s := newShell(t)
	s.want(exitOK, "check-config")
	s.want(exitOK, "$BELFRY_API_KEY", "help", "publish")
	s.want(exitOK, "--cursor", "tail", "--help")
	s.want(exitOK, "belfry ", "version")
	s.want(exitOK, "belfry ", "--version")
	s.want(exitUsage, `did you mean "publish"`, "publsh")
	s.want(exitUsage, "unknown flag --port", "serve", "--port=1")
	s.want(exitUsage, "no API key", "publish")
	s.want(exitUsage, "no JWT secret", "tail")
	s.want(exitUsage, "--user is required", "token", "--secret=s")
	s.want(exitUsage, "--ttl must be", "token", "--ttl=15")
	s.want(exitUsage, "--url must start", "publish", "--url=localhost:1")
	newShell(t, "BELFRY_URL=localhost:1").want(exitUsage, "BELFRY_URL must start", "publish")
	s.want(exitUsage, "name the recipients", "publish", "--api-key=k")
	s.want(exitUsage, "--data must be JSON", "publish", "--api-key=k", "-u1", "--data={")
	s.want(exitUsage, "--action must be", "publish", "--api-key=k", "-u1", "--action=Accept")
	s.want(exitUsage, `unknown field "href"`, "publish", "--api-key=k", "-u1", `--action={"href":"/"}`)
	s.want(exitUsage, "name what to change", "edit", "e", "--api-key=k")
	s.want(exitUsage, "cannot be combined", "edit", "e", "--api-key=k", "--actor=7", "--remove-actor")
	s.want(exitUsage, "--user is required", "inbox", "list", "--api-key=k")
	s.want(exitUsage, "--until must be a time", "inbox", "snooze", "1", "--api-key=k", "-u1", "--until=tomorrow")
	s.want(exitUsage, "give --category or --topic", "preferences", "mute", "--api-key=k", "-u1")
	s.want(exitUsage, "--deliver-at must be a time", "publish", "--api-key=k", "-u1", "--deliver-at=2027-01-05 09:00")
	s.want(exitUsage, "not valid UTF-8", "publish", "--api-key=k", "-u1", "--title=\xff")
	s.want(exitUsage, "cannot be combined", "publish", "--api-key=k", "-u1", "--file=-")
	s.want(exitUsage, "cannot be combined", "tail", "--token=t", "-u1")
}

func TestEmptyNamesAreRefused(t *testing.T) {
	s := newShell(t)
	for command, flags := range map[string][]string{
		"publish": {"--user", "--tenant", "--topic"},
		"token":   {"--user", "--tenant"},
		"tail":    {"--user", "--tenant"},
	} {
		for _, flag := range flags {
			s.want(exitUsage, flag+": must not be empty", command, flag, "")
			s.want(exitUsage, flag+": must not be empty", command, flag+"=")
		}
	}
	s.want(exitUsage, "--user: must not be empty", "publish", "-u1", "-u", "")
}

func TestServeAndMigrate(t *testing.T) {
	s := newShell(t)
	s.gateway = Gateway{
		Serve:   func(context.Context, *config.Config, ServeOptions) error { return errors.New("port taken") },
		Migrate: func(context.Context, *config.Config, *slog.Logger) error { return nil },
	}
	s.want(exitOK, "up to date", "migrate")
	s.want(exitUsage, "no credentials are set", "serve")
	s.environ = append(s.environ, "BELFRY_API_KEY=short")
	s.want(exitFailure, "belfry: port taken", "serve")
	s.want(exitFailure, `"level":"WARN"`, "serve")
}

func TestCheckConfig(t *testing.T) {
	s := newShell(t, "BELFRY_API_KEY=hunter2")
	if got := s.want(exitOK, "retention.age: 90d", "check-config", "--print"); strings.Contains(got, "hunter2") {
		t.Errorf("a secret was printed: %s", got)
	}
	s.want(exitOK, "warning: BELFRY_API_KEY", "check-config")
	s.want(exitUsage, ":2: drain must be a duration", "check-config", "--config", s.file("\ndrain: 25"))
	s.want(exitUsage, `:1: postgres.url cannot be used: the parameter "colour"`, "check-config", "--config", s.file("postgres: {url: 'host=db.test colour=red'}"))
	s.want(exitUsage, `sources[0].outbox_url cannot be used`, "check-config", "--config", s.file("sources: [{outbox_url: 'host=db.test colour=red'}]"))
	s.want(exitUsage, ":1: redis.url has the parameter", "token", "--config", s.file("redis: {url: 'redis://cache.test?colour=red'}"))
}

func TestDevKeepsItsCredentials(t *testing.T) {
	s := newShell(t)
	var first *config.Config
	printed := s.dev("127.0.0.1:1", func(cfg *config.Config) {
		first = cfg
		for _, name := range []string{credentialsFile, runningFile} {
			if info, err := os.Stat(filepath.Join(s.dir, name)); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %v, %v", name, info, err)
			}
		}
	})
	if key := first.Apps["default"].APIKeys[0]; len(key) < 16 || !strings.Contains(printed, "-H 'Authorization: Bearer "+key+"'") {
		t.Errorf("no curl line with the key in %s", printed)
	}
	if again := s.dev("127.0.0.1:1", func(*config.Config) {}); again != printed {
		t.Errorf("a restart printed %s", again)
	}
	s.verify(first, s.want(exitOK, "", "token"), identity.Inbox{App: "default", Tenant: "default", User: "demo"})
	if _, _, err := (backendFlags{gatewayFlags: gatewayFlags{URL: "https://belfry.test"}}).backend(&System{Environ: s.environ}, config.ScopeRead); err == nil {
		t.Error("the dev key would be sent to another host")
	}
}

func TestDevHonoursSettings(t *testing.T) {
	s := newShell(t, "BELFRY_JWT_SECRET=hunter2", "BELFRY_JWT_AUDIENCE=a", "BELFRY_JWT_AUDIENCE_CLAIM=azp",
		"BELFRY_JWT_USER_CLAIM=uid", "BELFRY_REQUIRE_TENANT=true")
	other := &shell{T: t, environ: s.environ[:1]}
	printed := s.dev("127.0.0.1:1", func(cfg *config.Config) {
		s.verify(cfg, other.want(exitOK, "", "token", "-u7"), identity.Inbox{App: "default", Tenant: "default", User: "7"})
	})
	if !strings.Contains(printed, "hunter2") || !strings.Contains(printed, `"tenant":"default"`) {
		t.Errorf("printed %s", printed)
	}
	if _, err := os.Stat(filepath.Join(s.dir, runningFile)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the given secret is still on disk: %v", err)
	}
	newShell(t, "BELFRY_LISTEN=0.0.0.0:0").want(exitUsage, "loopback only", "dev")
}

func TestTokenForOneOfSeveralApps(t *testing.T) {
	s := newShell(t)
	file := s.file("apps:\n  shop: {jwt: {secrets: a}}\n  blog: {jwt: {secrets: b, issuer: me}}\n")
	cfg, _, err := config.Load(config.Input{File: file, Purpose: config.ToCall})
	if err != nil {
		t.Fatal(err)
	}
	s.want(exitUsage, "--app must be one of blog, shop", "token", "-c", file, "-u1")
	s.verify(cfg, s.want(exitOK, "", "token", "-c", file, "-u1", "--app=blog", "--tenant=t"), identity.Inbox{App: "blog", Tenant: "t", User: "1"})
	s.verify(cfg, s.want(exitOK, "", "token", "--secret=a", "-u1", "--app=shop"), identity.Inbox{App: "shop", Tenant: "default", User: "1"})
}

func TestDevSuggestsAFreePortForTheListenerThatIsTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, variable := range []string{"BELFRY_LISTEN", "BELFRY_ADMIN_LISTEN"} {
		s := newShell(t, variable+"="+taken.Addr().String())
		s.gateway.Serve = func(context.Context, *config.Config, ServeOptions) error { return syscall.EADDRINUSE }
		hint := regexp.MustCompile(`as in ` + variable + `=(:\d+) belfry dev\n`).FindStringSubmatch(s.run("dev").stderr)
		if hint == nil || strings.HasSuffix(taken.Addr().String(), hint[1]) {
			t.Errorf("with %s taken: %s", variable, s.run("dev").stderr)
		}
	}
}

func TestInvocation(t *testing.T) {
	t.Chdir("../..")
	for path, want := range map[string]string{
		"belfry":                         "belfry",
		"./bin/belfry":                   "./bin/belfry",
		"/My tools/belfry":               "'/My tools/belfry'",
		"/tmp/go-build1/b001/exe/belfry": "go run .",
		"/cache/0a/" + strings.Repeat("0a", 32) + "-d/belfry": "go run .",
	} {
		if got := invocation(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
