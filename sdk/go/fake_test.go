package belfry

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// answer is how a fake gateway meets one request.
type answer func(*http.Request) (*http.Response, error)

// script is a transport that gives its answers in turn, and notes the requests.
type script struct {
	answers  []answer
	requests []string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	line := r.Method + " " + r.URL.RequestURI()
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		line += " " + string(body)
	}
	s.requests = append(s.requests, strings.TrimSpace(line+" "+r.Header.Get("Idempotency-Key")))
	return s.answers[min(len(s.requests), len(s.answers))-1](r)
}

func (s *script) option() Option { return WithHTTPClient(&http.Client{Transport: s}) }

func reply(status int, body string, header ...string) answer {
	return func(*http.Request) (*http.Response, error) {
		response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		for i := 0; i < len(header); i += 2 {
			response.Header.Set(header[i], header[i+1])
		}
		return response, nil
	}
}

func refuse(status int, reason string, header ...string) answer {
	const envelope = `{"error":{"code":"%d-001-0001","reason":%q,"message":"because","field":"f","request_id":"r"}}`
	return reply(status, fmt.Sprintf(envelope, status/100, reason), header...)
}

func fail(err error) answer { return func(*http.Request) (*http.Response, error) { return nil, err } }

func hang(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func fakeClient(t *testing.T, answers ...answer) (*Client, *script) {
	t.Helper()
	gateway := &script{answers: answers}
	client, err := New("https://gateway.test/prefix", "key", gateway.option())
	if err != nil {
		t.Fatal(err)
	}
	return client, gateway
}
