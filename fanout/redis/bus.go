// Package redis is the fanout.Bus of a cluster, on Redis's publish and subscribe.
package redis

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	firstReconnectPause = 50 * time.Millisecond
	maxReconnectPause   = time.Second
	reminderInterval    = 30 * time.Second
	maxPooledBytes      = 6 << 20
)

// Bus implements fanout.Bus.
type Bus struct {
	client        *redisclient.Client
	log           *slog.Logger
	metrics       metrics
	origin        origin
	tasks         *routine.Group
	subscriptions *subscriptions
	listener      fanout.Listener
	// session is nil while cut off.
	session atomic.Pointer[session]
}

// New returns a bus, which connects at Listen. Close leaves the client open.
func New(client *redisclient.Client, log *slog.Logger, registerer prometheus.Registerer) *Bus {
	b := &Bus{client: client, log: log, tasks: routine.NewGroup(log), subscriptions: newSubscriptions()}
	b.metrics = newMetrics(registerer, b.subscriptions)
	rand.Read(b.origin[:])
	return b
}

// Listen implements fanout.Bus. It returns once the first attempt to connect
// has succeeded, or has failed and the listener has heard Interrupted.
func (b *Bus) Listen(listener fanout.Listener) {
	b.listener = listener
	attempted := make(chan struct{})
	markAttempted := sync.OnceFunc(func() { close(attempted) })
	b.tasks.Loop("fanout", func(ctx context.Context) {
		defer markAttempted()
		b.stayConnected(ctx, markAttempted)
	})
	<-attempted
}

func (b *Bus) stayConnected(ctx context.Context, attempted func()) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstReconnectPause, maxReconnectPause
	interrupted := false
	reminders := rate.Sometimes{Interval: reminderInterval}
	for {
		s := b.newSession(ctx)
		err := s.run(func() {
			b.session.Store(s)
			if interrupted {
				b.log.Info("fanout resumed")
				b.listener.Resumed()
			}
			interrupted, reminders = false, rate.Sometimes{Interval: reminderInterval}
			pauses.Reset()
			attempted()
		})
		b.session.Store(nil)
		if ctx.Err() == nil && !interrupted {
			interrupted = true
			b.metrics.interruptions.Inc()
			b.listener.Interrupted()
		}
		b.subscriptions.detach()
		if ctx.Err() == nil {
			reminders.Do(func() { b.log.Warn("fanout is cut off from Redis", "error", err) })
		}
		attempted()
		// A probe that hangs must not delay the news, so it is awaited only now.
		s.probing.Stop()
		if !routine.Sleep(ctx, pauses.NextBackOff()) {
			return
		}
	}
}

// PublishLocal implements fanout.Bus.
func (b *Bus) PublishLocal(messages []fanout.Message) {
	if len(messages) > 0 {
		b.listener.Receive(messages)
	}
}

var payloadBuffers = sync.Pool{New: func() any { return new([]byte) }}

// PublishRemote implements fanout.Bus, with one round trip.
func (b *Bus) PublishRemote(ctx context.Context, messages []fanout.Message) error {
	if len(messages) == 0 {
		return nil
	}
	s := b.session.Load()
	if s == nil {
		b.metrics.failed.Add(float64(len(messages)))
		return fanout.ErrUnavailable
	}
	buffer := payloadBuffers.Get().(*[]byte)
	payloads := (*buffer)[:0]
	pipeline := s.node.Pipeline()
	for i := range messages {
		start := len(payloads)
		payloads = appendMessage(payloads, b.origin, &messages[i])
		pipeline.Publish(ctx, s.prefix+messages[i].Channel, payloads[start:])
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		b.metrics.failed.Add(float64(len(messages)))
		return fmt.Errorf("%w: %w", fanout.ErrUnavailable, err)
	}
	if cap(payloads) <= maxPooledBytes {
		*buffer = payloads
		payloadBuffers.Put(buffer)
	}
	b.metrics.published.Add(float64(len(messages)))
	return nil
}

// Subscribe implements fanout.Bus.
func (b *Bus) Subscribe(channels ...string) <-chan struct{} { return b.subscriptions.add(channels) }

// Unsubscribe implements fanout.Bus.
func (b *Bus) Unsubscribe(channels ...string) { b.subscriptions.remove(channels) }

// Connected implements fanout.Bus.
func (b *Bus) Connected() bool { return b.session.Load() != nil }

// Close implements fanout.Bus.
func (b *Bus) Close() error {
	b.tasks.Stop()
	return nil
}
