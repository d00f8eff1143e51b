package testbroker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

const natsTimeout = 30 * time.Second

type natsBroker struct {
	url string
	// server is nil for the user's own.
	server *testenv.NATS
}

// NewNATS starts a server, unless BELFRY_TEST_NATS_URL names one.
func NewNATS() (Broker, error) {
	if url := os.Getenv("BELFRY_TEST_NATS_URL"); url != "" {
		return &natsBroker{url: url}, nil
	}
	server, err := testenv.NewNATS("")
	if err != nil {
		return nil, err
	}
	return &natsBroker{url: server.URL(), server: server}, nil
}

func (b *natsBroker) NewLog(ctx context.Context, _ int) (Log, error) {
	log := &natsLog{url: b.url, stream: "belfry_test_" + rand.Text()}
	return log, log.connected(func(js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: log.stream, Subjects: []string{log.stream + ".>"}})
		return err
	})
}

func (b *natsBroker) Restart() error {
	if b.server == nil {
		return errors.New("the server at BELFRY_TEST_NATS_URL is not the tests' to restart")
	}
	b.server.Stop()
	return b.server.Start()
}

func (b *natsBroker) Close() {
	if b.server != nil {
		b.server.Close()
	}
}

type natsLog struct{ url, stream string }

func (l *natsLog) Settings() string {
	return fmt.Sprintf("nats: {url: %q, stream: %s}", l.url, l.stream)
}

func (l *natsLog) Send(ctx context.Context, messages ...Message) error {
	return l.connected(func(js jetstream.JetStream) error {
		for chunk := range slices.Chunk(messages, 2000) {
			if err := l.publish(ctx, js, chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *natsLog) publish(ctx context.Context, js jetstream.JetStream, messages []Message) (err error) {
	confirmations := make([]jetstream.PubAckFuture, len(messages))
	for i, message := range messages {
		header := nats.Header{}
		for name, value := range message.Headers {
			header.Set(name, value)
		}
		// A retry could overtake later messages.
		confirmations[i], err = js.PublishMsgAsync(&nats.Msg{Subject: l.stream + ".events", Header: header, Data: message.Body}, jetstream.WithRetryAttempts(0))
		if err != nil {
			return err
		}
	}
	for _, confirmation := range confirmations {
		select {
		case <-confirmation.Ok():
		case err := <-confirmation.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (l *natsLog) Close() {
	// A server that is gone has taken the stream with it.
	_ = l.connected(func(js jetstream.JetStream) error { return js.DeleteStream(context.Background(), l.stream) })
}

// connected gives each use a connection of its own, which no restart has broken.
func (l *natsLog) connected(use func(jetstream.JetStream) error) error {
	conn, err := nats.Connect(l.url, nats.NoReconnect(), nats.Timeout(natsTimeout))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(natsTimeout), jetstream.WithPublishAsyncTimeout(natsTimeout))
	if err != nil {
		return err
	}
	return use(js)
}
