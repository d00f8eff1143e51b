package devpage

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

func demoApp() *config.App {
	app := config.NewApp("shop")
	app.JWT = config.JWT{Secrets: []string{"secret"}, Issuer: "me", Audience: "you", UserClaim: "uid", TenantClaim: "org"}
	app.APIKeys = []string{"the-key"}
	return app
}

func get(t *testing.T, target, origin string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	reply := httptest.NewRecorder()
	New(demoApp()).ServeHTTP(reply, request)
	return reply
}

func TestServesThePage(t *testing.T) {
	for path, want := range map[string]string{"/": "text/html", "/dev/static/playground.js": "javascript", "/dev/static/worker.js": "javascript"} {
		reply := get(t, "http://127.0.0.1:8080"+path, "")
		if got := reply.Header().Get("Content-Type"); reply.Code != http.StatusOK || !strings.Contains(got, want) {
			t.Errorf("%s: %d, %s", path, reply.Code, got)
		}
	}
}

func TestMintsTokensThatTheAppAccepts(t *testing.T) {
	reply := get(t, "http://localhost:8080/dev/token?user=a%2Fb&tenant=acme", "http://localhost:5173")
	var body struct{ Token string }
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil {
		t.Fatal(err)
	}
	if got := reply.Header().Get("Access-Control-Allow-Origin"); got != "http://localhost:5173" {
		t.Errorf("allowed origin %q", got)
	}
	authenticator, err := auth.New(map[string]*config.App{"shop": demoApp()}, auth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer authenticator.Close()
	claims, err := authenticator.Token(t.Context(), body.Token, "")
	if err != nil || claims.Inbox != (identity.Inbox{App: "shop", Tenant: "acme", User: "a/b"}) {
		t.Errorf("got %v, %v", claims.Inbox, err)
	}
	if reply := get(t, "http://[::1]/dev/token?user=%00", ""); reply.Code != http.StatusBadRequest {
		t.Errorf("a bad user got %d", reply.Code)
	}
}

func TestGivesThePlaygroundTheKey(t *testing.T) {
	if reply := get(t, "http://localhost:8080/dev/key", ""); !strings.Contains(reply.Body.String(), `"the-key"`) {
		t.Errorf("got %d, %s", reply.Code, reply.Body)
	}
}

func TestRefusesOtherSites(t *testing.T) {
	for _, c := range [][2]string{
		{"http://other.test/", ""},
		{"http://localhost.other.test:8080/dev/token", ""},
		{"http://localhost:8080/dev/token", "https://other.test"},
		{"http://localhost:8080/dev/token", "null"},
		{"http://localhost:8080/dev/key", "http://localhost:5173"},
		{"http://other.test/dev/key", ""},
	} {
		if reply := get(t, c[0], c[1]); reply.Code != http.StatusForbidden {
			t.Errorf("%v got %d", c, reply.Code)
		}
	}
}
