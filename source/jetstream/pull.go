package jetstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/source"
)

const (
	longestWait = time.Second
	// statusRoom is for the statuses that end requests.
	statusRoom = 8
)

var errTooLarge = errors.New("the next message is larger than a batch")

// pullRequest is that of JetStream's API. The client's Fetch bounds either
// messages or bytes, and waits to fill its batch. With both NoWait and Expires,
// the server waits for the first message only.
type pullRequest struct {
	Batch    int           `json:"batch"`
	MaxBytes int           `json:"max_bytes,omitempty"`
	NoWait   bool          `json:"no_wait"`
	Expires  time.Duration `json:"expires"`
}

// puller has one request at a time, and none between calls, so a reader that is
// stalled or frozen is sent nothing.
type puller struct {
	server         *connection
	subject, inbox string
	request        pullRequest
	requests       int
	subscription   *nats.Subscription
	arrivals       chan *nats.Msg
}

func newPuller(server *connection, consumer *natsjs.ConsumerInfo, limits source.Limits) (p *puller, err error) {
	allowed, wait := consumer.Config, min(longestWait, limits.Lease/2)
	p = &puller{
		server:  server,
		subject: natsjs.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + consumer.Stream + "." + consumer.Name,
		inbox:   server.NewInbox() + ".",
		request: pullRequest{
			Batch:    min(limits.BatchEntries, cmp.Or(allowed.MaxRequestBatch, limits.BatchEntries)),
			MaxBytes: min(limits.BatchBytes, cmp.Or(allowed.MaxRequestMaxBytes, limits.BatchBytes)),
			Expires:  min(wait, cmp.Or(allowed.MaxRequestExpires, wait)),
			NoWait:   true,
		},
		arrivals: make(chan *nats.Msg, limits.BatchEntries+statusRoom),
	}
	p.subscription, err = server.ChanSubscribe(p.inbox+"*", p.arrivals)
	return p, err
}

// pull returns nothing if nothing came for a while.
func (p *puller) pull(ctx context.Context) ([]*nats.Msg, error) {
	messages, err := p.ask(ctx, p.request)
	if errors.Is(err, errTooLarge) {
		return p.ask(ctx, pullRequest{Batch: 1, Expires: p.request.Expires})
	}
	return messages, err
}

func (p *puller) ask(ctx context.Context, request pullRequest) (messages []*nats.Msg, err error) {
	p.requests++
	reply := p.inbox + strconv.Itoa(p.requests)
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	if err := p.server.PublishRequest(p.subject, reply, body); err != nil {
		return nil, err
	}
	silence := time.NewTimer(request.Expires + callTimeout)
	defer silence.Stop()
	for size := 0; len(messages) < request.Batch && (request.MaxBytes == 0 || size < request.MaxBytes); {
		select {
		case message := <-p.arrivals:
			// A delivery has a subject to acknowledge it at, and a status has none.
			if message.Reply != "" {
				messages, size = append(messages, message), size+message.Size()
				silence.Reset(request.Expires + callTimeout)
			} else if message.Subject == reply {
				return messages, statusError(message.Header, len(messages))
			}
		case <-silence.C:
			return nil, nats.ErrTimeout
		case <-p.server.closed:
			return nil, nats.ErrConnectionClosed
		case <-ctx.Done():
			// What the request still brought would pass for redelivered with the next reader.
			p.stop()
			return nil, ctx.Err()
		}
	}
	return messages, nil
}

// statusError is nil for a request that ended in the ordinary way.
func statusError(status nats.Header, delivered int) error {
	code, description := status.Get("Status"), status.Get("Description")
	switch full := description == "Message Size Exceeds MaxBytes"; {
	case full && delivered == 0:
		return errTooLarge
	case full || code == "404" || code == "408":
		return nil
	case code == "503":
		return nats.ErrNoResponders
	}
	return fmt.Errorf("the server answered %s %s", code, description)
}

// stop is safe to repeat.
func (p *puller) stop() {
	_ = p.subscription.Unsubscribe() // It fails only if the subscription has ended.
}
