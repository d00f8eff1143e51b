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
	// Hertz counts a connection as idle until it has requestStart bytes, so a
	// stray line break after a body begins no request.
	requestStart = 4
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
	// for the next. received counts the bytes since then.
	routed   atomic.Bool
	received atomic.Int64

	// The rest belongs to the goroutine that serves the connection.
	taken    bool
	bodyRead bool
	// While a chunked body is unread, Hertz may read only allowance more bytes:
	// it would buffer a trailer of any size.
	metered   bool
	allowance int
	// linger says that the caller may still be sending when the reply is written.
	linger bool
}

func (c *conn) Read(p []byte) (int, error) {
	if c.metered && c.allowance <= 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := c.Conn.Read(p)
	c.allowance -= n
	c.received.Add(int64(n))
	return n, err
}

// SetReadDeadline is how Hertz starts to wait for a request.
func (c *conn) SetReadDeadline(deadline time.Time) error {
	if c.routed.Swap(false) {
		c.received.Store(0)
	}
	return c.Conn.SetReadDeadline(deadline)
}

func (c *conn) endIfIdle() {
	if !c.routed.Load() && c.received.Load() < requestStart {
		_ = c.tcp.SetReadDeadline(longAgo) // a closed socket has ended already
	}
}

func (c *conn) Write(p []byte) (int, error) {
	switch {
	case c.taken:
		return 0, net.ErrClosed
	case c.routed.Load() || bytes.HasPrefix(p, []byte("HTTP/1.1 100 ")):
		return c.write(p)
	case c.received.Load() > 0:
		// Hertz is refusing a request that it could not read, in plain text.
		c.refuse(c.refusalFor(p))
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

func malformedRequest() *errs.Error {
	return errs.MalformedRequest.New("the request is not valid HTTP/1.1, or stopped short")
}

func (c *conn) refusalFor(plainReply []byte) *errs.Error {
	options := &c.listener.options
	switch {
	case bytes.HasPrefix(plainReply, []byte("HTTP/1.1 431 ")):
		return errs.HeadersTooLarge.New("the request line and headers are over the limit of %d bytes", options.HeaderBytes)
	case bytes.HasPrefix(plainReply, []byte("HTTP/1.1 408 ")):
		return errs.RequestTimeout.New("the request did not arrive within %s", options.HeaderTimeout)
	}
	return malformedRequest()
}

// refuse answers a request that reached no route. The connection ends next,
// whether or not the answer could be written.
func (c *conn) refuse(refusal *errs.Error) {
	c.linger = true
	body := c.listener.options.Envelope(refusal)
	_, _ = c.write(fmt.Appendf(nil,
		"HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nCache-Control: no-store\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
		refusal.Kind.Status, http.StatusText(refusal.Kind.Status), len(body), body))
}

// Close leaves the socket to end. Hertz calls it even as it panics, before the
// request has been refused.
func (*conn) Close() error { return nil }

func (c *conn) end() {
	if c.taken {
		return
	}
	defer c.listener.forget(c)
	if halves, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.linger {
		// Closing with bytes unread resets the connection, which can destroy the reply.
		if halves.CloseWrite() == nil && c.tcp.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
			_, _ = io.Copy(io.Discard, c.tcp) // it ends at the deadline at the latest
		}
	}
	_ = c.Conn.Close() // nothing more can be done for it
}
