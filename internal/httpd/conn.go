package httpd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	// writeChunk is how much a reader must take within the write timeout.
	writeChunk    = 64 << 10
	lingerTimeout = time.Second
)

var longAgo = time.Unix(1, 0)

type connKey struct{}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }

// conn is a socket as Hertz sees it.
type conn struct {
	// Conn is tcp, or TLS over it.
	net.Conn
	tcp      net.Conn
	listener *listener

	// routed is set from when a request reaches the routes until Hertz waits
	// for the next. reading is set once a byte of a request has come.
	routed, reading atomic.Bool

	// The rest belongs to the goroutine that serves the connection.
	taken    bool
	bodyRead bool
	// linger says that the caller may still be sending when the reply is written.
	linger bool
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.reading.Store(true)
	}
	return n, err
}

// SetReadDeadline is how Hertz starts to wait for a request.
func (c *conn) SetReadDeadline(deadline time.Time) error {
	if c.routed.Swap(false) {
		c.reading.Store(false)
	}
	return c.Conn.SetReadDeadline(deadline)
}

func (c *conn) endIfIdle() {
	if !c.routed.Load() && !c.reading.Load() {
		_ = c.tcp.SetReadDeadline(longAgo) // a closed socket has ended already
	}
}

func (c *conn) Write(p []byte) (int, error) {
	switch {
	case c.taken:
		return 0, net.ErrClosed
	case c.routed.Load() || bytes.HasPrefix(p, []byte("HTTP/1.1 100 ")):
		return c.write(p)
	case c.reading.Load():
		// Hertz is refusing a request that it could not read, in plain text.
		c.linger = true
		if _, err := c.write(c.envelopeFor(p)); err != nil {
			return 0, err
		}
	}
	return 0, net.ErrClosed
}

func (c *conn) write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.listener.options.WriteTimeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
			written += n
		}
	}
	return written, err
}

func (c *conn) envelopeFor(plainReply []byte) []byte {
	options := &c.listener.options
	refusal := errs.MalformedRequest.New("the request is not valid HTTP/1.1, or stopped short")
	switch {
	case bytes.HasPrefix(plainReply, []byte("HTTP/1.1 431 ")):
		refusal = errs.HeadersTooLarge.New("the request line and headers are over the limit of %d bytes", options.HeaderBytes)
	case bytes.HasPrefix(plainReply, []byte("HTTP/1.1 408 ")):
		refusal = errs.RequestTimeout.New("the request did not arrive within %s", options.HeaderTimeout)
	}
	body := options.Envelope(refusal)
	return fmt.Appendf(nil,
		"HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nCache-Control: no-store\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
		refusal.Kind.Status, http.StatusText(refusal.Kind.Status), len(body), body)
}

func (c *conn) Close() error {
	if c.taken {
		return nil
	}
	defer c.listener.forget(c)
	if halves, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.linger {
		// Closing with bytes unread resets the connection, which can destroy the reply.
		if halves.CloseWrite() == nil && c.tcp.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
			_, _ = io.Copy(io.Discard, c.tcp) // it ends at the deadline at the latest
		}
	}
	return c.Conn.Close()
}
