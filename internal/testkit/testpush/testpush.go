// Package testpush is a push service on loopback, together with the browsers
// behind it: it verifies VAPID tokens and decrypts. It shares no code with the sender.
package testpush

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
)

// An app's settings for tests. The keys are the sender's in RFC 8291's example.
const (
	PrivateKey = "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"
	PublicKey  = "BP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A8"
	Subject    = "mailto:ops@example.com"
)

var encoding = base64.RawURLEncoding

// Service may be used concurrently. A request that a real service would refuse fails the test.
type Service struct {
	// URL is its origin.
	URL string

	t        testing.TB
	browsers sync.Map
}

// Start runs a service until the test ends.
func Start(t testing.TB) *Service {
	s := &Service{t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return s
}

// Settings is the section apps.<name>.push for an app that may call this service alone.
func (s *Service) Settings() map[string]any {
	return map[string]any{"private_key": PrivateKey, "subject": Subject, "allowed_origins": []string{s.URL}}
}

// Push is a request that reached a browser's endpoint.
type Push struct {
	Header http.Header
	// Body is as it was sent, and Text is decrypted.
	Body, Text []byte
	// SenderKey is the public key under which the VAPID token verified.
	SenderKey string
	Message   Message
}

// Message is what a service worker gets.
type Message struct {
	Title, Body, URL, Icon, Tag, ID, Tenant, Click, Gateway string
	Timestamp                                               int64
}

// Browser is one subscription.
type Browser struct {
	Endpoint string
	Key      *ecdh.PrivateKey
	Auth     [16]byte

	mu      sync.Mutex
	pushes  []Push
	read    int
	arrived chan struct{}
	answer  http.HandlerFunc
}

// NewBrowser returns a subscription that Belfry does not know yet.
func (s *Service) NewBrowser() *Browser {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		s.t.Fatal(err)
	}
	path := "/push/" + rand.Text()
	b := &Browser{Endpoint: s.URL + path, Key: key, arrived: make(chan struct{}, 1)}
	_, _ = rand.Read(b.Auth[:]) // It never fails.
	s.browsers.Store(path, b)
	return b
}

// JSON is the browser's PushSubscription.toJSON().
func (b *Browser) JSON() string {
	return fmt.Sprintf(`{"endpoint":%q,"expirationTime":null,"keys":{"p256dh":%q,"auth":%q}}`,
		b.Endpoint, encoding.EncodeToString(b.Key.PublicKey().Bytes()), encoding.EncodeToString(b.Auth[:]))
}

// Subscription is the browser as a store keeps it.
func (b *Browser) Subscription() inbox.Subscription {
	return inbox.Subscription{Endpoint: b.Endpoint, PublicKey: [65]byte(b.Key.PublicKey().Bytes()), Auth: b.Auth}
}

// Answer replaces the 201 that the endpoint answers with. Nil brings that back.
func (b *Browser) Answer(answer http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = answer
}

// Status is an answer with a status, and headers as pairs of name and value.
func Status(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

// Pushes returns every request so far, however it was answered.
func (b *Browser) Pushes() []Push {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.pushes)
}

// Next waits for the first push that it has not returned yet. It has one caller at a time.
func (b *Browser) Next(ctx context.Context) (Push, error) {
	for {
		if pushes := b.Pushes(); b.read < len(pushes) {
			b.read++
			return pushes[b.read-1], nil
		}
		select {
		case <-b.arrived:
		case <-ctx.Done():
			return Push{}, fmt.Errorf("wait for push %d: %w", b.read+1, ctx.Err())
		}
	}
}

func (s *Service) serve(w http.ResponseWriter, request *http.Request) {
	found, known := s.browsers.Load(request.URL.Path)
	body, err := io.ReadAll(request.Body)
	if !known || err != nil {
		http.NotFound(w, request)
		return
	}
	b, push := found.(*Browser), Push{Header: request.Header, Body: body}
	if push.SenderKey, err = checkRequest(request, len(body), s.URL); err == nil {
		push.Text, err = b.decrypt(body)
	}
	if err == nil {
		err = json.Unmarshal(push.Text, &push.Message)
	}
	if err != nil {
		s.t.Errorf("the push service refuses a message: %v", err)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	b.note(push)(w, request)
}

func (b *Browser) note(push Push) (answer http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pushes = append(b.pushes, push)
	select {
	case b.arrived <- struct{}{}:
	default:
	}
	if b.answer == nil {
		return Status(http.StatusCreated)
	}
	return b.answer
}
