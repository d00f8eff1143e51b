package e2e

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path"
	"path/filepath"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const gatewayModule = "github.com/belfry-gateway/belfry"

func TestGoInstallsAPublishedRelease(t *testing.T) {
	t.Parallel()
	clone := cloneCheckout(t)
	// Go remembers a version's files, so other content needs another version. So does another checkout, whose test removes it.
	content := clone.run(t, "git", "rev-parse", "HEAD^{tree}")
	version := fmt.Sprintf("v0.0.1-test%08x", crc32.ChecksumIEEE([]byte(checkoutRoot(t)+content)))
	clone.run(t, "go", "mod", "graph") // Caches the go.mod files that a build alone does not read.
	clone.run(t, "go", "mod", "edit", "-require", gatewayModule+"/sdk/go@"+version)
	clone.run(t, "git", "commit", "--quiet", "--all", "--message", "Release")

	proxy, cache := t.TempDir(), clone.run(t, "go", "env", "GOMODCACHE")
	for _, subdirectory := range []string{"", "sdk/go"} {
		release := module.Version{Path: path.Join(gatewayModule, subdirectory), Version: version}
		publishModule(t, proxy, release, clone.dir, subdirectory)
		forgetModule(t, cache, release)
		t.Cleanup(func() { forgetModule(t, cache, release) })
	}

	here := workplace{dir: t.TempDir()}
	here.env = []string{"GOBIN=" + here.dir, "GOPROXY=file://" + proxy, "GONOPROXY=none", "GOSUMDB=off"}
	here.run(t, "go", "install", raceFlag(), "-modcacherw", "-ldflags=-w", gatewayModule+"@"+version)
	must(t, contains(here.run(t, filepath.Join(here.dir, "belfry"), "version"), "belfry "+version+" "))
}

// publishModule writes what a module proxy would serve for a repository's last commit.
func publishModule(t *testing.T, proxy string, release module.Version, repository, subdirectory string) {
	t.Helper()
	var archive bytes.Buffer
	must(t, zip.CreateFromVCS(&archive, release, repository, "HEAD", subdirectory))
	definition, err := os.ReadFile(filepath.Join(repository, subdirectory, "go.mod"))
	must(t, err)
	dir := filepath.Join(proxy, release.Path, "@v")
	must(t, os.MkdirAll(dir, 0o750))
	for name, content := range map[string][]byte{
		"list":                    []byte(release.Version),
		release.Version + ".info": fmt.Appendf(nil, `{"Version": %q}`, release.Version),
		release.Version + ".mod":  definition,
		release.Version + ".zip":  archive.Bytes(),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

// forgetModule removes a version from the module cache, where it would outlive a change to the checkout.
func forgetModule(t *testing.T, cache string, release module.Version) {
	t.Helper()
	downloads, err := filepath.Glob(filepath.Join(cache, "cache", "download", release.Path, "@v", release.Version+".*"))
	must(t, err)
	for _, entry := range append(downloads, filepath.Join(cache, release.String())) {
		must(t, os.RemoveAll(entry))
	}
}
