// Package jetstream reads a NATS JetStream stream through a durable pull
// consumer. It needs NATS 2.9.
//
// The server deals a consumer's messages to whoever pulls, and gives those of a
// dead reader out again only after AckWait, behind later ones. So a lease keeps
// to one reader, which first reads from the stream itself what is delivered and
// not acknowledged, and only then pulls. It stops at a gap in the numbers of its
// deliveries, since somebody else was given a message.
package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

const (
	callTimeout    = 3 * time.Second
	releaseTimeout = 1500 * time.Millisecond
)

type stream struct {
	settings config.NATS
	limits   source.Limits
	log      *slog.Logger
	// lease outlasts a connection, so that a replica does not wait for its own.
	lease *lease
	// server is nil until Acquire connects.
	server *connection
}

// New returns the consumer that the settings name. It does not connect.
func New(settings config.NATS, limits source.Limits, log *slog.Logger) (source.Source, error) {
	settings.Subjects = slices.Compact(slices.Sorted(slices.Values(settings.Subjects)))
	return &stream{
		settings: settings, limits: limits, log: log,
		lease: &lease{key: leaseKey(settings), holder: rand.Text(), duration: limits.Lease},
	}, nil
}

func (s *stream) Acquire(ctx context.Context) (_ source.Reader, err error) {
	if s.server == nil || s.server.IsClosed() {
		if s.server, err = connect(ctx, s.settings, s.log); err != nil {
			return nil, fmt.Errorf("connect to NATS: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reader, err := s.takeOver(ctx)
	if err != nil && !errors.Is(err, source.ErrTaken) {
		// The connection may be dead without knowing it, and another server may do better.
		s.server.Close()
	}
	return reader, err
}

func (s *stream) takeOver(ctx context.Context) (source.Reader, error) {
	found, err := s.server.js.Stream(ctx, s.settings.Stream)
	if err != nil {
		return nil, s.server.explain(fmt.Sprintf("find the stream %q", s.settings.Stream), err)
	}
	// Before the lease, so that a replica that stands by knows of what it could not read.
	missing, err := s.plan(ctx, found)
	if err != nil {
		return nil, err
	}
	if err := s.lease.take(ctx, s.server, found.CachedInfo().Config); err != nil {
		return nil, err
	}
	reader, err := s.open(ctx, found, missing)
	if err != nil {
		_ = s.lease.release(context.WithoutCancel(ctx)) // It expires otherwise.
	}
	return reader, err
}

// open needs the lease to create a consumer too: an earlier reader's
// acknowledgements would count against a new consumer of the same name.
func (s *stream) open(ctx context.Context, found natsjs.Stream, missing *natsjs.ConsumerConfig) (source.Reader, error) {
	action := "find"
	consumer, err := found.Consumer(ctx, s.settings.Consumer)
	if missing != nil && errors.Is(err, natsjs.ErrConsumerNotFound) {
		action = "create"
		consumer, err = found.CreateConsumer(ctx, *missing)
	}
	if err != nil {
		return nil, s.server.explain(fmt.Sprintf("%s the consumer %q", action, s.settings.Consumer), err)
	}
	return newReader(s, found, consumer.CachedInfo())
}

func (s *stream) Close() error {
	if s.server != nil {
		s.server.Close()
	}
	return nil
}
