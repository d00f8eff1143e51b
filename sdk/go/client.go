// Package belfry is the Go client of the Belfry notification gateway.
//
// A backend makes a [Client] with its API key, and a [Signer] for its users'
// tokens. A program that acts as one user makes a [User], which can subscribe.
// All of them may be used concurrently.
//
// Where a call takes a tenant, "" means the tenant "default". A refusal by the
// gateway is an [*Error].
package belfry

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls a gateway as a backend.
type Client struct{ caller *caller }

// New returns a client of the gateway at baseURL, which may have a path prefix.
func New(baseURL, apiKey string, options ...Option) (*Client, error) {
	apiKey = strings.TrimSpace(apiKey)
	if apiKey == "" {
		return nil, errors.New("the API key is empty")
	}
	caller, err := newCaller(baseURL, StaticToken(apiKey), options)
	if err != nil {
		return nil, err
	}
	return &Client{caller}, nil
}

// User calls a gateway with one user's token.
type User struct{ Inbox }

// NewUser returns a client of the inbox that the tokens name.
func NewUser(baseURL string, tokens TokenSource, options ...Option) (*User, error) {
	if tokens == nil {
		return nil, errors.New("the token source is nil")
	}
	caller, err := newCaller(baseURL, tokens, options)
	if err != nil {
		return nil, err
	}
	return &User{Inbox{caller: caller}}, nil
}

// TokenSource returns a token that is valid now. It is called before every
// request and connection, so one that is costly should cache.
type TokenSource func(ctx context.Context) (string, error)

// StaticToken always gives the same token, so a subscription ends with it.
func StaticToken(token string) TokenSource {
	return func(context.Context) (string, error) { return token, nil }
}

// Option changes how a Client or a User calls.
type Option func(*caller)

// WithHTTPClient sets the HTTP client. Its Timeout and redirect policy are not
// used: streams outlast any timeout, and redirects would turn a POST into a GET.
func WithHTTPClient(client *http.Client) Option { return func(c *caller) { c.http = *client } }

// WithAttempts sets how often a call is tried, 5 by default. 1 turns retries off.
func WithAttempts(attempts int) Option { return func(c *caller) { c.attempts = attempts } }

// WithTimeout bounds each attempt, by default to 30 seconds. The context bounds
// the whole call.
func WithTimeout(timeout time.Duration) Option { return func(c *caller) { c.timeout = timeout } }

// WithApp names the app of a User whose tokens have no app claim, for a gateway
// with several apps.
func WithApp(name string) Option { return func(c *caller) { c.app = name } }

func newCaller(baseURL string, credential TokenSource, options []Option) (*caller, error) {
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("the base URL must start with http:// or https:// and have no query, as in https://example.com/belfry")
	}
	// Routes resolve against the base, which keeps its prefix only before a slash.
	c := &caller{base: strings.TrimRight(baseURL, "/") + "/", credential: credential, attempts: 5, timeout: 30 * time.Second}
	c.http.Transport = defaultTransport()
	for _, option := range options {
		option(c)
	}
	if c.attempts < 1 || c.timeout <= 0 {
		return nil, errors.New("the attempts and the timeout must be more than 0")
	}
	c.http.Timeout = 0
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}
