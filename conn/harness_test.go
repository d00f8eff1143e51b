package conn

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/conn/internal/linktest"
	"github.com/belfry-gateway/belfry/conn/internal/logtest"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/presence"
	presencelocal "github.com/belfry-gateway/belfry/presence/local"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 2 * time.Minute

var (
	acme = identity.Tenant{App: "shop", Name: "acme"}
	ada  = acme.Inbox("ada")
	bob  = acme.Inbox("bob")
)

// fakeBus checks the hub's reference counts, and delivers only what is subscribed to.
type fakeBus struct {
	t          testing.TB
	listener   fanout.Listener
	cutOff     atomic.Bool
	subscribes atomic.Int64

	mu       sync.Mutex
	channels map[string]bool
	remote   []fanout.Message
	// confirm is what Subscribe returns.
	confirm chan struct{}
}

func (b *fakeBus) Listen(listener fanout.Listener) { b.listener = listener }
func (b *fakeBus) Connected() bool                 { return !b.cutOff.Load() }
func (b *fakeBus) Close() error                    { return nil }

func (b *fakeBus) PublishLocal(messages []fanout.Message) {
	b.mu.Lock()
	messages = slices.DeleteFunc(slices.Clone(messages), func(m fanout.Message) bool { return m.Channel != fanout.AllReplicas && !b.channels[m.Channel] })
	b.mu.Unlock()
	b.listener.Receive(messages)
}

func (b *fakeBus) PublishRemote(_ context.Context, messages []fanout.Message) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remote = append(b.remote, messages...)
	return nil
}

func (b *fakeBus) Subscribe(channels ...string) <-chan struct{} {
	b.subscribes.Add(1)
	return b.set(channels, true)
}

func (b *fakeBus) Unsubscribe(channels ...string) { b.set(channels, false) }

func (b *fakeBus) set(channels []string, subscribed bool) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, channel := range channels {
		if b.channels[channel] == subscribed {
			b.t.Errorf("channel %q: subscribed was already %v", channel, subscribed)
		}
		if b.channels[channel] = true; !subscribed {
			delete(b.channels, channel)
		}
	}
	return b.confirm
}

// holdConfirmations leaves later subscriptions unconfirmed until release is called.
func (b *fakeBus) holdConfirmations() (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := make(chan struct{})
	b.confirm = held
	return func() { close(held) }
}

func (b *fakeBus) subscriptions() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.channels)
}

// faultyLog counts reads, and fails or delays them on request.
type faultyLog struct {
	logtest.Log
	away    atomic.Bool
	delay   atomic.Int64
	replays atomic.Int64
}

func (l *faultyLog) Replay(ctx context.Context, requests []inbox.ReplayRequest) ([]inbox.Page, error) {
	l.replays.Add(1)
	if l.away.Load() {
		return nil, inbox.ErrUnavailable
	}
	defer time.Sleep(time.Duration(l.delay.Load()))
	return l.Log.Replay(ctx, requests)
}

func (l *faultyLog) Heads(ctx context.Context, owners []identity.Inbox) ([]inbox.Head, error) {
	if l.away.Load() {
		return nil, inbox.ErrUnavailable
	}
	return l.Log.Heads(ctx, owners)
}

// spyTracker counts claims, and lets a test play the renewal that finds an eviction.
type spyTracker struct {
	presence.Tracker
	claims  atomic.Int64
	evicted func(identity.Inbox, string)
}

func (s *spyTracker) Claim(ctx context.Context, claims []presence.Claim) []presence.Verdict {
	s.claims.Add(1)
	return s.Tracker.Claim(ctx, claims)
}

func (s *spyTracker) OnEvicted(notify func(identity.Inbox, string)) { s.evicted = notify }

// rig is a hub with everything around it.
type rig struct {
	t       testing.TB
	hub     *Hub
	log     *faultyLog
	bus     *fakeBus
	tracker *spyTracker
	link    linktest.Link
}

type failOnError struct {
	slog.Handler
	t testing.TB
}

func (f failOnError) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (f failOnError) Handle(ctx context.Context, record slog.Record) error {
	f.t.Fail()
	return f.Handler.Handle(ctx, record)
}

func newRig(t testing.TB, link linktest.Link, adjust ...func(*Options)) *rig {
	r := &rig{t: t, log: new(faultyLog), link: link}
	r.bus = &fakeBus{t: t, channels: map[string]bool{}, confirm: make(chan struct{})}
	close(r.bus.confirm)
	options := Options{
		Log: r.log, Bus: r.bus, Settings: config.Default().Connections, ClientMessageBytes: 16 << 10,
		Logger: slog.New(failOnError{slog.NewTextHandler(t.Output(), nil), t}), Metrics: prometheus.NewRegistry(),
	}
	for _, change := range adjust {
		change(&options)
	}
	r.tracker = &spyTracker{Tracker: presencelocal.New(options.Settings.MaxPerUser)}
	options.Presence = r.tracker
	var err error
	if r.hub, err = NewHub(options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.hub.Close()
		if held, clients, queued := r.bus.subscriptions(), r.hub.clients.Load(), r.hub.sockets.QueuedBytes(); held != 0 || clients != 0 || queued != 0 {
			t.Errorf("after Close: %d subscriptions, %d clients, %d queued bytes", held, clients, queued)
		}
	})
	return r
}

// simulate runs a test on pipes and a fake clock.
func simulate(t *testing.T, test func(*testing.T, *rig), adjust ...func(*Options)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, linktest.Pipe(t), adjust...)) })
}

// simulateEach runs a test on a fake clock for WebSocket and for SSE.
func simulateEach(t *testing.T, test func(*testing.T, *rig, Transport), adjust ...func(*Options)) {
	for _, transport := range []Transport{WebSocket, SSE} {
		t.Run(transportNames[transport], func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) { test(t, r, transport) }, adjust...)
		})
	}
}

// onSockets runs a test on real sockets, for each transport with and without TLS.
func onSockets(t *testing.T, test func(*testing.T, *rig, Transport), adjust ...func(*Options)) {
	for name, newLink := range map[string]func(testing.TB) linktest.Link{"tcp": linktest.TCP, "tls": linktest.TLS} {
		for _, transport := range []Transport{WebSocket, SSE} {
			t.Run(name+"/"+transportNames[transport], func(t *testing.T) {
				t.Parallel()
				test(t, newRig(t, newLink(t), adjust...), transport)
			})
		}
	}
}

func (r *rig) announce(messages ...fanout.Message) { r.bus.PublishLocal(messages) }

func (r *rig) publish(owner identity.Inbox, titles ...string) {
	r.announce(r.log.Append(owner, titles...))
}

func liveMessage(channel, title string, users ...string) fanout.Message {
	text := frame.AppendLive(nil, &inbox.Event{ID: "live", Content: inbox.Content{Type: "test", Title: title}})
	return fanout.Message{Channel: channel, Kind: fanout.KindLive, Frame: text, Users: users}
}

func (r *rig) slots(owner identity.Inbox) int {
	counts, err := r.tracker.Count(context.Background(), []identity.Inbox{owner})
	if err != nil {
		r.t.Fatal(err)
	}
	return counts[0]
}

// cursor returns the cursor of an inbox's head.
func (r *rig) cursor(owner identity.Inbox) string {
	pages, _ := r.log.Log.Replay(context.Background(), []inbox.ReplayRequest{{Inbox: owner}})
	return frame.Cursor(owner.Hash(), pages[0].Reached)
}

func (r *rig) expectRefusal(request Request, want error) {
	r.t.Helper()
	if _, err := r.hub.Open(context.Background(), WebSocket, request); !errors.Is(err, want) {
		r.t.Fatalf("Open: got %v, want %v", err, want)
	}
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// within fails unless the fake clock has moved by between least and most.
func within(t testing.TB, since time.Time, least, most time.Duration) {
	t.Helper()
	if took := time.Since(since); took < least || took > most {
		t.Fatalf("took %v, want %v to %v", took, least, most)
	}
}
