package belfry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const jsonType = "application/json"

// defaultTransport keeps more than net/http's two idle connections to a host,
// with which concurrent publishers would dial for most events.
var defaultTransport = sync.OnceValue(func() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return transport
})

// caller sends the requests that the generated code builds.
type caller struct {
	base       string
	credential TokenSource
	app        string
	http       http.Client
	attempts   int
	timeout    time.Duration
}

// call is one operation.
type call struct {
	// build gives the request for each attempt.
	build func(body io.Reader) (*http.Request, error)
	body  []byte
	// reply receives the JSON of a success, unless it is nil.
	reply any
	// header, unless nil, receives the headers of a success.
	header *http.Header
	// consume, unless nil, reads a success that is not one JSON value.
	consume func(*http.Response) error
	// once marks a call that would take effect twice if it were repeated.
	once bool
}

// do tries the call until it succeeds or must not be tried again.
func (c *caller) do(ctx context.Context, call call) (status int, err error) {
	for attempt := 1; ; attempt++ {
		status, err = c.attempt(ctx, call)
		if err == nil || attempt == c.attempts || ctx.Err() != nil || !isTransient(err) || call.once && !hadNoEffect(err) {
			return status, err
		}
		wait := max(backoff(attempt), retryAfter(err))
		if deadline, bounded := ctx.Deadline(); wait > maxPause || bounded && time.Until(deadline) < wait {
			return status, err
		}
		if !sleep(ctx, wait) {
			return status, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// send encodes the body, if any, and does a call that is safe to repeat.
func (c *caller) send(ctx context.Context, body, reply any, build func(io.Reader) (*http.Request, error)) (err error) {
	call := call{build: build, reply: reply}
	if body != nil {
		if call.body, err = encode(body); err != nil {
			return err
		}
	}
	_, err = c.do(ctx, call)
	return err
}

func (c *caller) attempt(ctx context.Context, call call) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := call.build(bytes.NewReader(call.body))
	if err != nil {
		return 0, err
	}
	if call.once && request.Header.Get("Idempotency-Key") != "" {
		request.GetBody = nil // Or net/http would repeat it by itself.
	}
	response, err := c.open(ctx, request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if call.header != nil {
		*call.header = response.Header
	}
	if call.consume != nil {
		return response.StatusCode, call.consume(response)
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, linkError{fmt.Errorf("reading the reply: %w", err)}
	}
	if call.reply == nil && len(content) > 0 && !json.Valid(content) || call.reply != nil && json.Unmarshal(content, call.reply) != nil {
		return 0, notBelfry(response)
	}
	return response.StatusCode, nil
}

// open returns a successful response, whose body the caller closes.
func (c *caller) open(ctx context.Context, request *http.Request) (*http.Response, error) {
	credential, err := c.credential(ctx)
	if err != nil {
		return nil, tokenError{err}
	}
	if credential == "" || strings.ContainsFunc(credential, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("the API key or token must be printable ASCII, and not empty")
	}
	dropZeroParameters(request)
	request.Header.Set("Authorization", "Bearer "+credential)
	request.Header.Set("User-Agent", "belfry-go")
	response, err := c.http.Do(request.WithContext(ctx))
	if err != nil {
		return nil, linkError{err}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, readError(response)
	}
	return response, nil
}

// dropZeroParameters removes the optional parameters that the generated code
// sends even when they are not set.
func dropZeroParameters(request *http.Request) {
	query := request.URL.Query()
	for name, values := range query {
		if slices.Equal(values, []string{""}) || name == "limit" && values[0] == "0" {
			query.Del(name)
		}
	}
	request.URL.RawQuery = query.Encode()
	for name, values := range request.Header {
		if values[0] == "" {
			request.Header.Del(name)
		}
	}
}
