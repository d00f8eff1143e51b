//go:build compat

package compat

import (
	"path/filepath"
	"testing"
)

// compareWithRelease builds a command of the module in tools/, and runs it with a
// path in the release and the same path in this checkout as its last arguments.
func compareWithRelease(t *testing.T, command, path string, args ...string) {
	t.Helper()
	tool := filepath.Join(t.TempDir(), "tool")
	_, err := run("tools", []string{"GOWORK=off"}, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", tool, command)
	must(t, err)
	current, err := filepath.Abs(filepath.Join(checkout, path))
	must(t, err)
	output, err := run(".", nil, append(append([]string{tool}, args...), filepath.Join(releaseTree(t), path), current)...)
	must(t, err)
	t.Log(output)
}

func TestIDLHasNoBreak(t *testing.T) {
	t.Parallel()
	compareWithRelease(t, "github.com/oasdiff/oasdiff", "idl/openapi.yaml", "breaking", "--fail-on=WARN", "--err-ignore=testdata/idl-changes.txt")
}

func TestGoNamesHaveNoBreak(t *testing.T) {
	t.Parallel()
	compareWithRelease(t, "./apibreaks", ".")
}
