package jetstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/belfry-gateway/belfry/internal/config"
)

// connection never reconnects. The client would give up after 60 tries, and a
// reader cannot go on anyway once deliveries may have been lost.
type connection struct {
	*nats.Conn
	js     natsjs.JetStream
	closed <-chan nats.Status
	// leases is nil until the lease is first asked for.
	leases natsjs.KeyValue
}

type dialer func(network, address string) (net.Conn, error)

func (d dialer) Dial(network, address string) (net.Conn, error) { return d(network, address) }

func connect(ctx context.Context, settings config.NATS, log *slog.Logger) (*connection, error) {
	options := []nats.Option{
		nats.Name("belfry"), nats.NoReconnect(), nats.Timeout(callTimeout), nats.FlusherTimeout(callTimeout), nats.SkipHostLookup(),
		nats.SetCustomDialer(dialer(func(network, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, network, address)
		})),
		// The default handler writes to standard error.
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Debug("NATS reports an error", "error", err) }),
	}
	if settings.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(settings.CredentialsFile))
	}
	secure, err := settings.TLS.Config()
	if err != nil {
		return nil, err
	}
	if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	c := &connection{}
	if c.Conn, err = nats.Connect(settings.URL, options...); err != nil {
		return nil, err
	}
	c.closed = c.StatusChanged(nats.CLOSED)
	if c.js, err = natsjs.New(c.Conn); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// explain adds what the server said apart from the call: it refuses a subject
// that way, and leaves the request unanswered.
func (c *connection) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	if last := c.LastError(); last != nil && !errors.Is(err, last) {
		err = fmt.Errorf("%w, after %w", err, last)
	} else if errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("%w: JetStream is not enabled or not ready, or the stream or consumer is gone", err)
	}
	return fmt.Errorf("%s in NATS: %w", action, err)
}
