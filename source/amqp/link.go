package amqp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/belfry-gateway/belfry/internal/config"
)

const (
	callTimeout  = 5 * time.Second
	closeTimeout = 1500 * time.Millisecond
)

// link is a connection with one channel.
type link struct {
	socket  net.Conn
	conn    *amqp091.Connection
	channel *amqp091.Channel
}

// dial reads from the socket only while the buffer, if there is one, has room.
func dial(ctx context.Context, settings config.AMQP, lease time.Duration, paced *buffer) (*link, error) {
	address, options, err := dialOptions(settings, lease)
	if err != nil {
		return nil, err
	}
	server, err := amqp091.ParseURI(address)
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(server.Host, fmt.Sprint(server.Port)))
	if err != nil {
		return nil, err
	}
	if paced != nil {
		socket = &pacedSocket{Conn: socket, buffer: paced, patience: lease}
	}
	l := &link{socket: socket}
	options.Dial = func(string, string) (net.Conn, error) { return socket, nil }
	err = l.call(ctx, callTimeout, func() (err error) {
		l.conn, err = amqp091.DialConfig(address, options)
		return err
	})
	if err != nil {
		socket.Close()
		return nil, err
	}
	return l, nil
}

func dialOptions(settings config.AMQP, lease time.Duration) (address string, options amqp091.Config, err error) {
	// RabbitMQ closes a connection that has been silent for one to one and a half times this.
	options.Heartbeat = max(time.Second, lease*2/3)
	options.Properties = amqp091.NewConnectionProperties()
	options.Properties.SetClientConnectionName("belfry")
	if options.TLSClientConfig, err = settings.TLS.Config(); err != nil {
		return "", options, err
	}
	parsed, err := url.Parse(settings.URL)
	if err != nil {
		return "", options, errors.New("the URL is not valid") // The parser's error would quote the password.
	}
	if options.TLSClientConfig != nil {
		parsed.Scheme = "amqps"
	}
	parameters := parsed.Query()
	// A URL that other programs share may have a heartbeat, which would replace the lease.
	parameters.Del("heartbeat")
	parsed.RawQuery = parameters.Encode()
	if certified := settings.TLS.CertFile != "" || parameters.Has("certfile"); certified && parsed.User == nil && !parameters.Has("auth_mechanism") {
		options.SASL = []amqp091.Authentication{&amqp091.ExternalAuth{}}
	}
	return parsed.String(), options, nil
}

// call gives the client's calls a deadline, by closing the socket under them.
func (l *link) call(ctx context.Context, timeout time.Duration, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { l.socket.Close() })
	err := work()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// openChannel replaces a channel that the broker has closed, as it does with each refusal.
func (l *link) openChannel() (err error) {
	if l.channel == nil || l.channel.IsClosed() {
		l.channel, err = l.conn.Channel()
	}
	return err
}

// close ends the channel first, which the broker confirms only after the acknowledgements before it.
func (l *link) close(ctx context.Context) error {
	defer l.socket.Close()
	return l.call(ctx, closeTimeout, func() (err error) {
		if l.channel != nil {
			err = l.channel.Close()
		}
		return errors.Join(err, l.conn.Close())
	})
}
