// Package local is the fanout.Bus of a single node.
package local

import (
	"context"

	"github.com/belfry-gateway/belfry/fanout"
)

// Bus implements fanout.Bus where there is no other replica. It keeps no
// subscriptions, since the listener ignores channels that it does not hold.
type Bus struct {
	listener fanout.Listener
	settled  chan struct{}
}

// New returns a bus.
func New() *Bus {
	settled := make(chan struct{})
	close(settled)
	return &Bus{settled: settled}
}

// Listen implements fanout.Bus.
func (b *Bus) Listen(listener fanout.Listener) { b.listener = listener }

// PublishLocal implements fanout.Bus.
func (b *Bus) PublishLocal(messages []fanout.Message) {
	if len(messages) > 0 {
		b.listener.Receive(messages)
	}
}

// PublishRemote implements fanout.Bus.
func (*Bus) PublishRemote(context.Context, []fanout.Message) error { return nil }

// Subscribe implements fanout.Bus.
func (b *Bus) Subscribe(...string) <-chan struct{} { return b.settled }

// Unsubscribe implements fanout.Bus.
func (*Bus) Unsubscribe(...string) {}

// Connected implements fanout.Bus.
func (*Bus) Connected() bool { return true }

// Close implements fanout.Bus.
func (*Bus) Close() error { return nil }
