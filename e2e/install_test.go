package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testclient"
	"github.com/belfry-gateway/belfry/internal/testkit/testgateway"
)

// workplace is a directory outside the checkout, in which a user runs programs.
type workplace struct {
	dir string
	env []string
}

// command leaves out the variables by which the caller's own gateway or
// repository could be reached.
func (w workplace) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BELFRY_") || strings.HasPrefix(entry, "GIT_") || strings.HasPrefix(entry, "OTEL_")
	})
	// Port 0 keeps a command that finds no gateway from trying the default one.
	command.Dir, command.Env = w.dir, slices.Concat(inherited, []string{"BELFRY_LISTEN=:0", "GORACE=atexit_sleep_ms=0"}, w.env)
	return command
}

// run requires a program to succeed, and returns its standard output.
func (w workplace) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute) // A build may start from an empty cache.
	defer cancel()
	var stderr strings.Builder
	command := w.command(ctx, program, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, stderr.String())
	}
	return strings.TrimSpace(string(output))
}

// raceFlag matches this process's, so that the build cache serves.
func raceFlag() string {
	info, ok := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

func checkoutRoot(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("..")
	must(t, err)
	return root
}

func TestDevRunsFromABuiltBinary(t *testing.T) {
	t.Parallel()
	binary, err := testgateway.Binary()
	must(t, err)
	useDev(t, binary)
}

// cloneCheckout clones a repository of the files as they are now, so that uncommitted work counts.
func cloneCheckout(t *testing.T) workplace {
	t.Helper()
	here := workplace{dir: t.TempDir(), env: []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.test", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.test",
	}}
	origin, clone := filepath.Join(here.dir, "origin.git"), filepath.Join(here.dir, "clone")
	here.run(t, "git", "init", "--quiet", "--bare", origin)
	snapshot := []string{"--git-dir", origin, "--work-tree", checkoutRoot(t)}
	here.run(t, "git", append(snapshot, "add", "--all")...)
	here.run(t, "git", append(snapshot, "commit", "--quiet", "--message", "Snapshot")...)
	here.run(t, "git", "clone", "--quiet", "file://"+origin, clone)
	return workplace{dir: clone, env: here.env}
}

func TestDevRunsAfterGoInstallInAClone(t *testing.T) {
	t.Parallel()
	clone, bin := cloneCheckout(t), t.TempDir()
	clone.env = append(clone.env, "GOBIN="+bin, "GOPROXY=off")
	commit := clone.run(t, "git", "rev-parse", "--short=12", "HEAD")
	clone.run(t, "go", "install", raceFlag(), "-buildvcs=auto", "-ldflags=-w", ".") // auto is Go's default.
	must(t, os.RemoveAll(clone.dir))

	binary := filepath.Join(bin, "belfry")
	must(t, contains(workplace{dir: bin}.run(t, binary, "version"), commit+" "))
	useDev(t, binary)
}

// useDev does what the banner of `belfry dev` says, in an empty directory.
func useDev(t *testing.T, binary string) {
	t.Helper()
	// Under nohup, dev would inherit an ignored SIGHUP and rightly outlive its terminal.
	// A signal that this process handles has its default effect in a child.
	_, stopHandling := signal.NotifyContext(t.Context(), syscall.SIGHUP)
	defer stopHandling()
	here := workplace{dir: t.TempDir()}
	address, err := testgateway.FreeAddr()
	must(t, err)
	dev := &testgateway.Process{
		Dir: here.dir, Command: []string{binary, "dev"}, Probe: "http://" + address + "/readyz",
		Env: []string{"BELFRY_LISTEN=" + strings.TrimPrefix(address, "127.0.0.1"), "BELFRY_ADMIN_LISTEN=:0"},
	}
	t.Cleanup(dev.Kill)
	must(t, dev.Start())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	d := &deployment{ctx: ctx, replicas: []*testgateway.Gateway{{Process: dev, URL: "http://" + address}}}
	awaitBanners := func(count int) {
		d.eventually(t, func() error {
			if got := strings.Count(dev.Log(), "Belfry is running at http://"+address); got != count {
				return fmt.Errorf("%d banners in %s", got, dev.Log())
			}
			return nil
		})
	}
	awaitBanners(1)

	curl := regexp.MustCompile(`(?m)^ *curl .*$`).FindString(dev.Log())
	must(t, contains(here.run(t, "sh", "-c", curl), `"status":"stored"`))
	publish := regexp.MustCompile(`(?m)^ +\S+ publish$`).FindString(dev.Log())
	must(t, contains(here.run(t, "sh", "-c", publish), `"status":"stored"`))
	token := here.run(t, binary, "token")
	d.send(t, "GET", "/v1/inbox/counts", nil, bearer(token), "Origin: http://localhost:5173").
		expect(t, 200, `"unread":2`).expectHeader(t, "Access-Control-Allow-Origin", "http://localhost:5173")
	status, err := testclient.API{URL: d.replica(0).URL}.Do(ctx, "GET", "/", nil, nil, nil)
	if err != nil || status != 200 {
		t.Fatalf("the page gave %d, %v", status, err)
	}

	must(t, dev.Stop())
	must(t, dev.Start())
	awaitBanners(2)
	must(t, contains(here.run(t, "sh", "-c", curl), `"status":"stored"`))
	d.send(t, "GET", "/v1/inbox/counts", nil, bearer(token)).expect(t, 200, `"unread":3`)
	must(t, contains(here.run(t, binary, "tail", "--cursor=0", "--count=3"), "Hello from curl", "Hello from belfry publish"))
	dev.Signal(syscall.SIGHUP) // As when its terminal closes.
	must(t, dev.Wait())
	must(t, d.replica(0).Defects())
}
