package amqp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// prefetchBatches is as many as a reader has in hand.
const prefetchBatches = 3

var errCancelled = errors.New("the broker cancelled the consumer, as it does when the queue is deleted")

type reader struct {
	queue  *queue
	link   *link
	buffer *buffer
	tasks  *routine.Group
	// delivered and acknowledged are delivery tags, which count from 1.
	delivered, acknowledged atomic.Uint64
	// subscribed ends with the subscription, and has the cause.
	subscribed context.Context
	// crowded counts the measurements in a row that found another consumer.
	crowded atomic.Int32

	mu     sync.Mutex
	inHand []fetched
	// stalled means that the store has kept the oldest batch waiting for a lease.
	stalled bool
}

type fetched struct {
	lastTag  uint64
	at, sent time.Time
}

var _ source.Holder = (*reader)(nil)

func (q *queue) subscribe(ctx context.Context) (r *reader, err error) {
	r = &reader{queue: q, buffer: newBuffer(q.limits)}
	if r.link, err = dial(ctx, q.settings, q.limits.Lease, r.buffer); err != nil {
		return nil, err
	}
	err = r.link.call(ctx, callTimeout, func() error {
		// Being exclusive keeps order on a classic queue without a single active
		// consumer. One that has the latter refuses it, and a quorum queue ignores it.
		err := r.consume(true)
		if refusal, ok := errors.AsType[*amqp091.Error](err); ok && refusal.Code == amqp091.AccessRefused {
			return r.consume(false)
		}
		return err
	})
	if err != nil {
		_ = r.Release(context.WithoutCancel(ctx)) // Its socket is closed in any case.
		return nil, err
	}
	return r, nil
}

func (r *reader) consume(exclusive bool) error {
	if err := r.link.openChannel(); err != nil {
		return err
	}
	channel, q := r.link.channel, r.queue
	closed := channel.NotifyClose(make(chan *amqp091.Error, 1))
	if err := channel.Qos(prefetchBatches*q.limits.BatchEntries, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(q.settings.Queue, "", false, exclusive, false, false, nil)
	if err != nil {
		return err
	}
	var end context.CancelCauseFunc
	r.subscribed, end = context.WithCancelCause(context.Background())
	r.tasks = routine.NewGroup(q.log)
	r.tasks.Go("amqp", func(context.Context) {
		defer end(errCancelled)
		r.receive(deliveries)
		select {
		case cause := <-closed:
			if cause != nil {
				end(cause)
			}
		default:
		}
	})
	return nil
}

func (r *reader) receive(deliveries <-chan amqp091.Delivery) {
	for delivery := range deliveries {
		if delivery.DeliveryTag == 1 && delivery.Headers["x-stream-offset"] != nil {
			r.queue.log.Warn("a RabbitMQ queue seems to be a stream, which keeps no position for Belfry: what is sent while no replica reads is missed")
		}
		r.delivered.Store(delivery.DeliveryTag)
		r.buffer.add(newMessage(&delivery, r.queue.limits))
	}
}

// HoldThroughOutages is because a quorum queue drops a message that has been
// delivered too often, by default 20 times.
func (*reader) HoldThroughOutages() {}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	for r.subscribed.Err() == nil {
		if entries, sent := r.buffer.take(); len(entries) > 0 {
			r.mu.Lock()
			r.inHand = append(r.inHand, fetched{lastTag: lastTag(entries), at: time.Now(), sent: sent})
			r.mu.Unlock()
			return entries, nil
		}
		select {
		case <-r.buffer.filled:
		case <-r.subscribed.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err := r.loss(); err != nil {
		return nil, err
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

// loss says why the subscription has ended, but not during a stall. The broker
// then ends it for want of acknowledgements, and each new one would use up a
// delivery. So the loss is left for Ack to report, when the store is back.
func (r *reader) loss() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	cause := context.Cause(r.subscribed)
	if cause == nil || r.stalled {
		return nil
	}
	return fmt.Errorf("consume the queue %q in RabbitMQ: %w", r.queue.settings.Queue, cause)
}

func (r *reader) Ack(ctx context.Context, entries []source.Entry) error {
	tag := lastTag(entries)
	err := context.Cause(r.subscribed)
	if err == nil {
		err = r.link.call(ctx, callTimeout, func() error { return r.link.channel.Ack(tag, true) })
	}
	if err != nil {
		return fmt.Errorf("acknowledge messages in RabbitMQ: %w", err)
	}
	r.acknowledged.Store(tag)
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.inHand) > 0 && r.inHand[0].lastTag <= tag {
		r.inHand = r.inHand[1:]
	}
	// If the subscription has just ended, the next Renew says so.
	r.stalled = false
	return nil
}

func lastTag(entries []source.Entry) uint64 {
	tag, _ := strconv.ParseUint(entries[len(entries)-1].Receipt, 10, 64) // newMessage wrote it.
	return tag
}

// Renew sends nothing, since the client's heartbeats keep the subscription.
func (r *reader) Renew(context.Context) error {
	if r.subscribed.Err() != nil {
		return r.loss()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stalled = len(r.inHand) > 0 && time.Since(r.inHand[0].at) > r.queue.limits.Lease
	return nil
}

func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	state, err := r.queue.inspect(ctx)
	if err != nil {
		return source.Backlog{}, err
	}
	if state.Consumers <= 1 {
		r.crowded.Store(0)
	} else if r.crowded.Add(1) == 2 {
		r.queue.log.Warn("a RabbitMQ queue has another consumer, and Belfry never sees the messages that it takes", "queue", r.queue.settings.Queue)
	}
	backlog := source.Backlog{Entries: int64(state.Messages)}
	if r.subscribed.Err() == nil {
		// The queue counts only the messages that it has not delivered.
		acknowledged := r.acknowledged.Load()
		backlog.Entries += int64(r.delivered.Load() - acknowledged)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.inHand) > 0 {
		backlog.Age = time.Since(r.inHand[0].sent)
	}
	return backlog, nil
}

func (r *reader) Release(ctx context.Context) error {
	r.buffer.close()
	err := r.link.close(ctx)
	if r.tasks != nil {
		r.tasks.Stop()
	}
	if err != nil {
		return fmt.Errorf("leave the queue in RabbitMQ: %w", err)
	}
	return nil
}
