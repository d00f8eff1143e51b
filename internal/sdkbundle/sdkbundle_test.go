package sdkbundle

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func get(t *testing.T, encoding, etag string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, Paths[0], nil)
	request.Header.Set("Accept-Encoding", encoding)
	request.Header.Set("If-None-Match", etag)
	reply := httptest.NewRecorder()
	Handler(Paths[0]).ServeHTTP(reply, request)
	return reply
}

func TestCompressesForThoseWhoAccept(t *testing.T) {
	script, err := files.ReadFile("belfry.js")
	if err != nil {
		t.Fatal(err)
	}
	for encoding, wantGzip := range map[string]bool{
		"": false, "br": false, "gzip;q=0": false, "gzip": true, "br, GZIP; q=0.5": true,
	} {
		reply := get(t, encoding, "")
		if got := reply.Header().Get("Content-Encoding") == "gzip"; got != wantGzip {
			t.Fatalf("%q: compressed is %v", encoding, got)
		}
		var body io.Reader = reply.Body
		if wantGzip {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, script) {
			t.Errorf("%q: the body is not the script: %v", encoding, err)
		}
	}
}

func TestRevalidatesEachEncodingApart(t *testing.T) {
	etag := get(t, "gzip", "").Header().Get("ETag")
	// A proxy that compresses makes the tag weak.
	for _, held := range []string{etag, "W/" + etag} {
		reply := get(t, "gzip", held)
		if reply.Code != http.StatusNotModified || reply.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%s: %d, %v", held, reply.Code, reply.Header())
		}
	}
	if reply := get(t, "", etag); reply.Code != http.StatusOK {
		t.Errorf("the other encoding got %d", reply.Code)
	}
}
