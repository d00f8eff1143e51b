// Package announce tells open connections, on every replica, what the store has
// committed. It may lose a message: the outbox relay, and failing that each
// replica's sweep, makes up for it.
package announce

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

const (
	stageBytes    = 32 << 20
	remoteTimeout = 2 * time.Second
	clearInterval = 200 * time.Millisecond
	storeTimeout  = 5 * time.Second
)

// Options configures an Announcer.
type Options struct {
	Bus     fanout.Bus
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// announcement is a commit, which is encoded off the writer's goroutine, or
// messages that are ready.
type announcement struct {
	commit   inbox.Commit
	messages []fanout.Message
	size     int
	spans    []*announcing
}

// Announcer sends in the order in which it is told. Its methods may be called
// concurrently.
type Announcer struct {
	bus     fanout.Bus
	log     *slog.Logger
	metrics *metrics
	outbox  inbox.Outbox

	// This replica's connections never wait for Redis, so each has a stage.
	local, remote *stage
	background    *routine.Group

	mu        sync.Mutex
	announced []int64
}

// New returns an announcer that is ready to be a store's commit hook.
func New(options Options) *Announcer {
	a := &Announcer{
		bus:        options.Bus,
		log:        options.Logger,
		metrics:    newMetrics(options.Metrics),
		background: routine.NewGroup(options.Logger),
	}
	a.remote = startStage(options.Logger, a.sendRemote)
	a.local = startStage(options.Logger, a.sendLocal)
	return a
}

// Start begins to clear and to relay the store's outbox.
func (a *Announcer) Start(outbox inbox.Outbox) {
	a.outbox = outbox
	a.background.Every("outbox", clearInterval, a.clearOutbox)
	a.background.Every("outbox", relayInterval, newRelay(a).run)
}

// Stop sends what it holds. It is safe to repeat.
func (a *Announcer) Stop() {
	a.local.stop()
	a.remote.stop()
	a.background.Stop()
	a.clearOutbox(context.Background())
}

// Committed is an inbox.CommitHook.
func (a *Announcer) Committed(commit inbox.Commit) {
	if !a.local.add(announcement{commit: commit, size: heldBytes(commit)}) {
		a.metrics.lost.WithLabelValues(lostBacklog).Inc()
	}
}

// SendLive sends an event to the connections that are open now. It reports
// false if there is no room for it.
func (a *Announcer) SendLive(event *inbox.Event) bool {
	messages := liveMessages(event)
	size := len(messages)*(event.Size()+frame.Overhead) + (len(event.Users)+len(event.Except))*hintBytes
	next := announcement{messages: messages, size: size}
	if (tracing.Place{Traceparent: event.Traceparent}).Sampled() {
		next.traceLive(event)
	}
	added := a.local.add(next)
	if !added {
		next.endSpans(lostBacklog)
	}
	return added
}

// Erased is an inbox.EraseHook. If its message is lost, the relay asks for a sweep.
func (a *Announcer) Erased(erasure inbox.Erasure) {
	message := fanout.Message{Channel: erasure.Tenant.Key(), Kind: fanout.KindRecheck}
	if erasure.User != "" {
		message.Channel = erasure.Tenant.Inbox(erasure.User).Key()
	}
	// It weighs nothing, so that it always finds room.
	a.local.add(announcement{commit: inbox.Commit{OutboxID: erasure.OutboxID}, messages: []fanout.Message{message}})
}

// Announced has outbox rows cleared, since the other replicas have been told.
func (a *Announcer) Announced(outboxIDs ...int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.announced = append(a.announced, outboxIDs...)
}

func (a *Announcer) sendLocal(batch []announcement) {
	for _, next := range batch {
		if next.messages == nil {
			next.messages, next.size = commitMessages(next.commit)
			if tracing.On() {
				next.traceCommit()
			}
			next.commit.Changes = nil
		}
		if !a.remote.add(next) {
			next.endSpans(lostBacklog)
			a.metrics.lost.WithLabelValues(lostBacklog).Inc()
		}
		a.bus.PublishLocal(next.messages)
	}
}

func (a *Announcer) sendRemote(batch []announcement) {
	var messages []fanout.Message
	var rows []int64
	for _, next := range batch {
		messages = append(messages, next.messages...)
		if next.commit.OutboxID != 0 {
			rows = append(rows, next.commit.OutboxID)
		}
	}
	lost := ""
	if err := a.publishRemote(context.Background(), messages); err != nil {
		lost = lostUnreachable
		a.metrics.lost.WithLabelValues(lost).Add(float64(len(batch)))
	} else {
		a.Announced(rows...)
	}
	for i := range batch {
		batch[i].endSpans(lost)
	}
}

func (a *Announcer) publishRemote(ctx context.Context, messages []fanout.Message) error {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	err := a.bus.PublishRemote(ctx, messages)
	if err != nil {
		// The bus logs the outage once; this would repeat it for every commit.
		a.log.Debug("could not reach the other replicas", "error", err)
	}
	return err
}

func (a *Announcer) clearOutbox(ctx context.Context) {
	a.mu.Lock()
	rows := a.announced
	a.announced = nil
	a.mu.Unlock()
	if len(rows) == 0 || a.outbox == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := a.outbox.ClearOutbox(ctx, rows); err != nil {
		a.log.Warn("left announced outbox rows to the relay", "rows", len(rows), "error", err)
	}
}
