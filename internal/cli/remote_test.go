package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belfry-gateway/belfry/internal/config"
)

func serveWith(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestPublishNextToDev(t *testing.T) {
	requests := make(chan string, 1)
	server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(body)
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"id":"e","status":"stored","recipients":1}`)
	})
	s := newShell(t)
	s.stdin = `{"type":"t","users":[1]}`
	s.dev(server.Listener.Addr().String(), func(cfg *config.Config) {
		for want, args := range map[string][]string{
			"/v1/events Bearer " + cfg.Apps["default"].APIKeys[0]: nil,
			`"users":["demo"]`:            nil,
			`"title":"Hello from`:         {"--id", "e"},
			`"users":["a,b","c"]`:         {"-u", "a,b", "-u", "c"},
			`"data":{"p":1.10,"h":"<b>"}`: {"--data", `{"p":1.10,"h":"<b>"}`},
			`"delivery":"live"`:           {"--live"},
			`"2027-01-05T09:00:00+01:00"`: {"--expires-at", "2027-01-05 09:00:00+01:00"},
			s.stdin:                       {"--file", "-"},
			"/prefix/v1/events Bearer k ": {"--url", server.URL + "/prefix/", "--api-key", "k"},
		} {
			if s.want(exitOK, `"status":"stored"`, append([]string{"publish"}, args...)...) == "" {
				return
			}
			if got := <-requests; !strings.Contains(got, want) {
				t.Errorf("%q sent %s, want %s", args, got, want)
			}
		}
	})
}

func TestRefusalsAreShown(t *testing.T) {
	server := serveWith(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"error":{"code":"4-002-0002","reason":"token_invalid","message":"the cause"}}`)
	})
	s := newShell(t, "BELFRY_URL="+server.URL, "BELFRY_API_KEY=k", "BELFRY_TOKEN=t")
	s.want(exitFailure, "the cause", "publish", "-u1")
	s.want(exitFailure, "the cause", "tail")
}

func TestTailResumes(t *testing.T) {
	const format = `{"kind":"notification","cursor":"%sx","version":1,"item":{"data":1.10}}`
	server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: {\"kind\":\"ping\"}\n\ndata: "+format+"\n\n", strings.Repeat("x", len(r.URL.Query().Get("cursor"))))
	})
	got := newShell(t).want(exitOK, "", "tail", "--url", server.URL, "--secret=s", "-u1", "-n2")
	if want := fmt.Sprintf(format+"\n"+format, "", "x"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnUnreachableGatewayFails(t *testing.T) {
	server := serveWith(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s := newShell(t, "BELFRY_URL="+server.URL, "BELFRY_API_KEY=k", "BELFRY_TOKEN=t")
	s.want(exitFailure, "repeat the command with --id ", "publish", "-u1")
	s.want(exitFailure, server.URL, "tail")
}

func TestTheRetryHintRepeatsTheSameEvent(t *testing.T) {
	const cloudEvent = `{"specversion":"1.0","id":"e","source":"s","type":"t","subject":"1"}`
	for name, c := range map[string]struct {
		args        []string
		stdin, want string
	}{
		"given id":   {args: []string{"-u1", "--id=e", "--deliver-at=2027-01-05T09:00:00Z"}, want: "repeat the command\n"},
		"delays":     {args: []string{"-u1", "--deliver-at=10m", "--expires-at=1h"}, want: "with --id {id} --deliver-at {deliver_at} --expires-at {expires_at}\n"},
		"live":       {args: []string{"-u1", "--live"}, want: "may deliver it twice"},
		"file":       {stdin: `{"type":"t"}`, want: `add "id": "{key}" to the event`},
		"file's id":  {stdin: `{"id":"e"}`, want: "repeat the command\n"},
		"live file":  {stdin: `{"delivery":"live"}`, want: "may deliver it twice"},
		"CloudEvent": {stdin: cloudEvent, want: "repeat the command\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sent atomic.Pointer[strings.Replacer]
			server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
				var event map[string]any
				if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
					t.Error(err)
				}
				fields := []string{"{key}", r.Header.Get("Idempotency-Key")}
				for field, value := range event {
					fields = append(fields, "{"+field+"}", fmt.Sprint(value))
				}
				sent.Store(strings.NewReplacer(fields...))
				w.WriteHeader(http.StatusBadGateway)
			})
			s := newShell(t, "BELFRY_URL="+server.URL, "BELFRY_API_KEY=k")
			if s.stdin = c.stdin; c.stdin != "" {
				c.args = []string{"--file=-"}
			}
			got := s.run(append([]string{"publish"}, c.args...)...)
			if want := sent.Load().Replace(c.want); got.code != exitFailure || !strings.Contains(got.stderr, want) {
				t.Errorf("got %+v, want %q", got, want)
			}
		})
	}
}
