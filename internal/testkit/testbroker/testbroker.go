// Package testbroker is the producer's side of each kind of broker, for tests
// and benchmarks.
package testbroker

import "context"

// Broker is a server on loopback, or the one that a BELFRY_TEST_ variable names.
type Broker interface {
	// NewLog makes an empty topic, stream, queue or slot under a name of its own, set
	// up to keep order. Lanes is the number of partitions, for a broker that has them.
	NewLog(ctx context.Context, lanes int) (Log, error)

	// Restart stops the server, and returns when it is back with its data.
	Restart() error

	Close()
}

// Log may be used concurrently, and outlasts a restart of its broker.
type Log interface {
	// Settings is the part of a source that reads the log, as one line of YAML:
	// `amqp: {url: "amqp://127.0.0.1:5672/", queue: q}`.
	Settings() string

	// Send returns once the broker has confirmed the messages. Those with one key stay in order.
	Send(ctx context.Context, messages ...Message) error

	// Close removes the log.
	Close()
}

// Message loses its key and headers on a broker that has none.
type Message struct {
	Key     string
	Body    []byte
	Headers map[string]string
}
