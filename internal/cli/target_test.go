package cli

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestACommandTakesAKeyWithItsScope(t *testing.T) {
	used := make(chan string, 1)
	server := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		used <- strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		_, _ = io.WriteString(w, `{"results":[{}]}`)
	})
	s := newShell(t, "BELFRY_URL="+server.URL)
	s.stdin = "{}"
	file := s.file(`apps: {shop: {api_keys: [{key: r, scopes: read}, {key: p, scopes: publish}, {key: rm, scopes: [read, manage]}]}}`)
	for command, want := range map[string]string{
		"publish -u1": "p", "retract e": "p", "topics join -u1 news": "p", "topics list -u1": "rm", "import": "rm", "inbox click -u1 1": "rm",
	} {
		if got := s.run(append(strings.Fields(command), "--config", file)...); got.code != exitOK {
			t.Fatalf("%s: %+v", command, got)
		}
		if got := <-used; got != want {
			t.Errorf("%s took the key %s, want %s", command, got, want)
		}
	}
}
