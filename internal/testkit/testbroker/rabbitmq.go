package testbroker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

type rabbitBroker struct {
	url string
	// server is nil for the user's own.
	server *testenv.RabbitMQ
}

// NewRabbitMQ starts a node, unless BELFRY_TEST_AMQP_URL names one. Its logs are
// quorum queues with a single active consumer.
func NewRabbitMQ() (Broker, error) {
	if url := os.Getenv("BELFRY_TEST_AMQP_URL"); url != "" {
		return &rabbitBroker{url: url}, nil
	}
	server, err := testenv.NewRabbitMQ()
	if err != nil {
		return nil, err
	}
	return &rabbitBroker{url: server.URL(), server: server}, nil
}

func (b *rabbitBroker) NewLog(ctx context.Context, _ int) (Log, error) {
	return NewQueue(ctx, b.url, amqp.Table{"x-queue-type": "quorum", "x-single-active-consumer": true})
}

func (b *rabbitBroker) Restart() error {
	if b.server == nil {
		return errors.New("the node at BELFRY_TEST_AMQP_URL is not the tests' to restart")
	}
	b.server.Stop()
	return b.server.Start()
}

func (b *rabbitBroker) Close() {
	if b.server != nil {
		b.server.Close()
	}
}

// Queue is a Log in RabbitMQ.
type Queue struct{ URL, Name string }

// NewQueue declares a durable queue with the arguments.
func NewQueue(ctx context.Context, url string, arguments amqp.Table) (*Queue, error) {
	q := &Queue{URL: url, Name: "belfry_test_" + rand.Text()}
	return q, q.Connected(ctx, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(q.Name, true, false, false, false, arguments)
		return err
	})
}

// Settings implements Log.
func (q *Queue) Settings() string { return fmt.Sprintf("amqp: {url: %q, queue: %s}", q.URL, q.Name) }

// Send implements Log. Each message has a message_id of its own.
func (q *Queue) Send(ctx context.Context, messages ...Message) error {
	publishings := make([]amqp.Publishing, len(messages))
	for i, message := range messages {
		publishings[i] = amqp.Publishing{MessageId: rand.Text(), DeliveryMode: amqp.Persistent, Body: message.Body, Headers: amqp.Table{}}
		for name, value := range message.Headers {
			publishings[i].Headers[name] = value
		}
	}
	return q.Publish(ctx, publishings...)
}

// Publish returns once the node has confirmed the messages.
func (q *Queue) Publish(ctx context.Context, messages ...amqp.Publishing) error {
	return q.Connected(ctx, func(channel *amqp.Channel) (err error) {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		for chunk := range slices.Chunk(messages, 2000) {
			confirmations := make([]*amqp.DeferredConfirmation, len(chunk))
			for i, message := range chunk {
				if confirmations[i], err = channel.PublishWithDeferredConfirm("", q.Name, false, false, message); err != nil {
					return err
				}
			}
			for _, confirmation := range confirmations {
				if confirmed, err := confirmation.WaitContext(ctx); !confirmed {
					return errors.Join(errors.New("RabbitMQ did not confirm a message"), err)
				}
			}
		}
		return nil
	})
}

// Close implements Log.
func (q *Queue) Close() {
	// A node that is gone has taken the queue with it.
	_ = q.Connected(context.Background(), func(channel *amqp.Channel) error {
		_, err := channel.QueueDelete(q.Name, false, false, false)
		return err
	})
}

// Connected gives each use a connection of its own, which no restart has broken.
func (q *Queue) Connected(ctx context.Context, use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(q.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}
