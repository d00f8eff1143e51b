// Package amqp reads a RabbitMQ queue, classic or quorum, over AMQP 0-9-1.
//
// The lease is the subscription: a replica subscribes only to a queue that has
// no consumer, and the broker ends the subscription when heartbeats stop. A
// reader leaves by closing its channel, which puts what it held back at the head
// of the queue. Cancelling would let the next reader overtake that.
package amqp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// collisionPause keeps two replicas that subscribed at once from doing so again.
const collisionPause = 300 * time.Millisecond

type queue struct {
	settings config.AMQP
	limits   source.Limits
	log      *slog.Logger

	mu sync.Mutex
	// inspector is apart from the reader's link, where an answer would wait behind messages.
	inspector *link
}

// New returns the queue that the settings name. It does not connect.
func New(settings config.AMQP, limits source.Limits, log *slog.Logger) (source.Source, error) {
	return &queue{settings: settings, limits: limits, log: log}, nil
}

func (q *queue) Acquire(ctx context.Context) (source.Reader, error) {
	if err := q.expectConsumers(ctx, 0); err != nil {
		return nil, err
	}
	reader, err := q.subscribe(ctx)
	if err != nil {
		if inExclusiveUse(err) || errors.Is(q.expectConsumers(ctx, 0), source.ErrTaken) {
			return nil, source.ErrTaken
		}
		return nil, fmt.Errorf("consume the queue %q in RabbitMQ: %w", q.settings.Queue, err)
	}
	if err := q.expectConsumers(ctx, 1); err != nil {
		_ = reader.Release(context.WithoutCancel(ctx)) // Its socket is closed in any case.
		routine.Sleep(ctx, rand.N(collisionPause))
		return nil, err
	}
	return reader, nil
}

// inExclusiveUse names a rival that may have left before the consumers can be counted.
// A missing permission has the same code, so only the text tells the two apart.
func inExclusiveUse(err error) bool {
	refusal, ok := errors.AsType[*amqp091.Error](err)
	return ok && refusal.Code == amqp091.AccessRefused && strings.HasSuffix(refusal.Reason, "in exclusive use")
}

func (q *queue) expectConsumers(ctx context.Context, most int) error {
	state, err := q.inspect(ctx)
	if err == nil && state.Consumers > most {
		return source.ErrTaken
	}
	return err
}

func (q *queue) inspect(ctx context.Context) (state amqp091.Queue, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.inspector == nil || q.inspector.conn.IsClosed() {
		if q.inspector, err = dial(ctx, q.settings, q.limits.Lease, nil); err != nil {
			return state, fmt.Errorf("connect to RabbitMQ: %w", err)
		}
	}
	err = q.inspector.call(ctx, callTimeout, func() (err error) {
		if err = q.inspector.openChannel(); err == nil {
			state, err = q.inspector.channel.QueueDeclarePassive(q.settings.Queue, false, false, false, false, nil)
		}
		return err
	})
	if err != nil {
		return state, fmt.Errorf("find the queue %q in RabbitMQ: %w", q.settings.Queue, err)
	}
	return state, nil
}

func (q *queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.inspector != nil {
		_ = q.inspector.close(context.Background()) // It holds nothing.
	}
	return nil
}
