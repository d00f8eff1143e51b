package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// withLetters gives a shell whose gateway has four dead letters on two pages, and
// a function that returns the changes asked of it since the last call.
func withLetters(t *testing.T) (*shell, func() string) {
	t.Helper()
	var (
		mu      sync.Mutex
		changes []string
	)
	server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.Method != http.MethodGet:
			body, _ := io.ReadAll(r.Body)
			target := strings.TrimPrefix(r.URL.Path, "/v1/dead-letters/")
			mu.Lock()
			defer mu.Unlock()
			changes = append(changes, target+string(body))
			if status := map[string]int{"2/replay": 400, "locked": 401}[target]; status != 0 && len(body) == 0 {
				w.WriteHeader(status)
				fmt.Fprint(w, `{"error":{"code":"4-001-0001","reason":"refused","message":"still broken"}}`)
				return
			}
			fmt.Fprint(w, `{}`)
		case query.Get("id") == "2":
			fmt.Fprint(w, `{"items":[{"id":"2","payload":"\ufffd","payload_base64":"/w=="}]}`)
		case query.Has("id") || query.Has("tenant"):
			fmt.Fprint(w, `{"items":[]}`)
		case query.Has("page"):
			fmt.Fprint(w, `{"items":[{"id":"3","source":"a","reason":"old"},{"id":"4","source":"b"}],"next":null}`)
		default:
			fmt.Fprint(w, `{"items":[{"id":"1","source":"a","message":"x\u001b[2J\n"},{"id":"2","source":"a","reason":"bad"}],"next":"p"}`)
		}
	})
	return newShell(t, "BELFRY_URL="+server.URL, "BELFRY_API_KEY=k"), func() string {
		mu.Lock()
		defer mu.Unlock()
		defer func() { changes = nil }()
		return strings.Join(changes, " ")
	}
}

func TestListAndShowDeadLetters(t *testing.T) {
	s, _ := withLetters(t)
	if table := s.want(exitOK, `"x\x1b[2J\n"`, "dead-letters", "list"); strings.Count(table, "\n") != 4 {
		t.Errorf("got %s", table)
	}
	if lines := s.want(exitOK, `"id":"2"`, "dead-letters", "list", "--json", "--reason=bad"); strings.Contains(lines, "\n") {
		t.Errorf("got %s", lines)
	}
	s.want(exitOK, "No dead letters", "dead-letters", "list", "--tenant=none")
	s.want(exitOK, `"id": "2"`, "dead-letters", "show", "2")
	s.want(exitOK, "\xff", "dead-letters", "show", "2", "--payload")
	s.want(exitFailure, "no dead letter has", "dead-letters", "show", "9")
}

func TestReplayAndDeleteDeadLetters(t *testing.T) {
	s, changes := withLetters(t)
	s.stdin = "{fixed}"
	for _, c := range []struct {
		args          string
		code          int
		says, changes string
	}{
		{"replay --all", exitFailure, "Replayed 3 of 4.\n2: still broken", "1/replay 2/replay 3/replay 4/replay"},
		{"replay --all --source=b", exitOK, "Replayed 1 of 1.", "4/replay"},
		{"replay --all --source=none", exitOK, "Replayed 0 of 0.", ""},
		{"replay 2 --file=-", exitOK, "Replayed 1 of 1.", "2/replay{fixed}"},
		{"delete --all --reason=old", exitOK, "Deleted 1 of 1.", "3"},
		{"delete 1 locked 2", exitFailure, "stopped at locked", "1 locked"},
		{"delete --all --source=", exitUsage, "must not be empty", ""},
		{"delete", exitUsage, "either ids or --all", ""},
		{"delete 1 --all", exitUsage, "either ids or --all", ""},
		{"delete 1 --source=b", exitUsage, "filters go with --all", ""},
		{"replay --all --file=-", exitUsage, "exactly one id", ""},
	} {
		s.want(c.code, c.says, strings.Fields("dead-letters "+c.args)...)
		if got := changes(); got != c.changes {
			t.Errorf("%s asked for %q, want %q", c.args, got, c.changes)
		}
	}
}
