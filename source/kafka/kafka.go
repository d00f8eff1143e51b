// Package kafka reads Kafka topics as a consumer group, with a lane for each partition.
//
// The client that is the group's member fetches nothing. Another one fetches
// the partitions whose lanes are held, from offsets that the lanes choose,
// so a lane can start again without a rebalance.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

// callTimeout bounds the requests of one call.
const callTimeout = 5 * time.Second

// consumer is a source.Lanes.
type consumer struct {
	settings config.Kafka
	limits   source.Limits
	log      *slog.Logger
	options  []kgo.Opt
	dealt    chan struct{}

	// mu is held through Acquire and Close.
	mu sync.Mutex
	// client asks about topics and offsets, also before the group is joined.
	client *client
	topics recent[topics]
	// first has the marks with which the group begins its new topics, until they are
	// committed. It is nil until they have been measured.
	first  map[partition]mark
	member *member
	closed bool
}

// New returns a source.Lanes. It connects at the first Acquire.
func New(settings config.Kafka, limits source.Limits, log *slog.Logger) (source.Source, error) {
	options, err := clientOptions(settings, limits)
	if err != nil {
		return nil, err
	}
	client, err := newClient(options)
	if err != nil {
		return nil, err
	}
	return &consumer{settings: settings, limits: limits, log: log, options: options, client: client, dealt: make(chan struct{}, 1)}, nil
}

func (c *consumer) Dealt() <-chan struct{} { return c.dealt }

// Acquire hands out the lanes that work before it reports what does not, so that
// one missing topic or leader stops no other partition.
func (c *consumer) Acquire(ctx context.Context) (source.Reader, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, kgo.ErrClientClosed
	}
	if lane := c.member.handOut(); lane != nil {
		return lane, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	unread := c.member.unread()
	if len(unread) > 0 {
		c.topics.forget()
	}
	known, err := c.topics.get(ctx, c.survey)
	if err != nil {
		return nil, err
	}
	if c.member != nil && !c.member.follow(known.ids) {
		c.log.Warn("a Kafka topic is gone or was made again, so Belfry joins its group anew")
		c.member.leave()
		c.member, unread = nil, nil
	}
	if c.member == nil {
		if err := c.join(ctx, known); err != nil {
			return nil, err
		}
	}
	if len(unread) > 0 {
		err = c.prepare(ctx, unread, known)
	}
	if lane := c.member.handOut(); lane != nil {
		return lane, nil
	}
	return nil, cmp.Or(known.problem, err, c.member.problem(ctx), source.ErrTaken)
}

// survey also asks the group's coordinator, so that a replica with no lane can tell that it is down.
func (c *consumer) survey(ctx context.Context) (topics, error) {
	known, err := c.client.describe(ctx, c.settings.Topics)
	if err == nil {
		_, err = c.client.committed(ctx, c.settings.Group, known.ids)
	} else if errors.Is(err, io.EOF) && c.settings.SASL.Username != "" {
		err = fmt.Errorf("%w (some brokers hang up on a wrong sasl.mechanism, sasl.username or sasl.password)", err)
	}
	return known, err
}

func (c *consumer) join(ctx context.Context, known topics) (err error) {
	if c.first == nil {
		if err := c.measureFirst(ctx, known); err != nil {
			return fmt.Errorf("set the first offsets of the Kafka group: %w", err)
		}
	}
	c.member, err = newMember(c, known.ids)
	return err
}

func (c *consumer) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.member != nil {
		c.member.leave()
	}
	c.client.close()
	c.member, c.closed = nil, true
	return nil
}

// signal wakes a channel's receiver, if it is not about to wake anyway.
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
