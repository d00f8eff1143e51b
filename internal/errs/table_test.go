package errs_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/internal/errs"
)

var update = flag.Bool("update", false, "rewrite the table in docs/errors.md")

func TestCodesAreDistinctAndAgreeWithTheirStatus(t *testing.T) {
	form := regexp.MustCompile(`^[45]-\d{3}-\d{4}$`)
	seen := map[string]bool{}
	for _, kind := range errs.Table() {
		if !form.MatchString(kind.Code) || int(kind.Code[0]-'0') != kind.Status/100 || seen[kind.Code] || seen[kind.Reason] {
			t.Errorf("%+v", *kind)
		}
		seen[kind.Code], seen[kind.Reason] = true, true
	}
}

func TestDocsShowTheTable(t *testing.T) {
	const path, heading = "../../docs/errors.md", "| code | status | reason | meaning |\n|---|---|---|---|\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), heading)
	want := prose + heading
	for _, kind := range errs.Table() {
		want += fmt.Sprintf("| `%s` | %d | `%s` | %s |\n", kind.Code, kind.Status, kind.Reason, kind.Meaning)
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Fatal("docs/errors.md is out of date: run `go test ./internal/errs -update`")
	}
}
