package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func get(t *testing.T, dev bool, path, etag string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	request.Header.Set("If-None-Match", etag)
	reply := httptest.NewRecorder()
	Handler(dev).ServeHTTP(reply, request)
	return reply
}

func TestEveryFileHasThePolicyAndRevalidates(t *testing.T) {
	for path, mediaType := range map[string]string{
		"/console/": "text/html", "/console/console.js": "text/javascript", "/console/console.css": "text/css", "/console/icon.svg": "image/svg+xml",
	} {
		reply := get(t, false, path, "")
		if reply.Code != http.StatusOK || reply.Body.Len() == 0 || !strings.HasPrefix(reply.Header().Get("Content-Type"), mediaType) {
			t.Errorf("%s: %d, %v", path, reply.Code, reply.Header())
		}
		sent := reply.Header().Get("Content-Security-Policy")
		if !strings.Contains(sent, "default-src 'none'") || !strings.Contains(sent, "frame-ancestors 'none'") || strings.Contains(sent, "unsafe") {
			t.Errorf("%s has the policy %q", path, sent)
		}
		if again := get(t, false, path, reply.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s, asked for again: %d", path, again.Code)
		}
	}
	if reply := get(t, false, "/console/other.js", ""); reply.Code != http.StatusNotFound {
		t.Errorf("an unknown file: %d", reply.Code)
	}
}

func TestTheSlashIsAddedUnderAnyPrefix(t *testing.T) {
	asked := &url.URL{Path: "/notify/console"}
	next, err := asked.Parse(get(t, false, "/console", "").Header().Get("Location"))
	if err != nil || next.Path != "/notify/console/" {
		t.Errorf("it leads to %v: %v", next, err)
	}
}

func TestOnlyDevOffersItsKey(t *testing.T) {
	for _, dev := range []bool{false, true} {
		if offers := strings.Contains(get(t, dev, "/console/", "").Body.String(), "data-dev"); offers != dev {
			t.Errorf("dev is %v, and the offer is %v", dev, offers)
		}
	}
}
