package httpd

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/internal/errs"
)

const (
	// chunked is Hertz's content length for a chunked body.
	chunked = -1
	// prefetchedBytes of a body have been read before any route runs.
	prefetchedBytes = 8 << 10
	// A body has the header timeout, and as much longer as it takes at minBodyRate.
	minBodyRate = 16 << 10
	// chunkAllowance covers one read of a chunked body, with its framing or trailer.
	chunkAllowance = 8 * minBodyRate
)

// ReadBody returns the request's body, whatever its content type. limit holds
// before decompression and after it. An error is an *errs.Error.
func ReadBody(ctx context.Context, c *app.RequestContext, limit int) ([]byte, error) {
	encoding := strings.ToLower(string(c.GetHeader("Content-Encoding")))
	compressed := encoding == "gzip" || encoding == "x-gzip"
	if !compressed && encoding != "" && encoding != "identity" {
		return nil, errs.UnsupportedEncoding.New("the Content-Encoding %q is not supported; send gzip or none", errs.Excerpt(encoding))
	}
	body, err := readSent(connOf(ctx), c, limit)
	if err != nil || !compressed {
		return body, err
	}
	inflater, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(inflater, int64(limit)+1))
	}
	if err != nil {
		return nil, errs.MalformedRequest.New("the body is not valid gzip: %v", err)
	}
	if len(body) > limit {
		return nil, errs.RequestTooLarge.New("the body, once decompressed, is over the limit of %d bytes", limit)
	}
	return body, nil
}

func readSent(conn *conn, c *app.RequestContext, limit int) (body []byte, err error) {
	length := c.Request.Header.ContentLength()
	if length > limit {
		return nil, errs.RequestTooLarge.New("the body is %d bytes; the limit is %d bytes", length, limit)
	}
	stream := c.RequestBodyStream()
	if length == chunked || length > prefetchedBytes {
		stream = &pacedReader{Reader: stream, conn: conn, deadline: time.Now().Add(conn.listener.options.HeaderTimeout)}
	}
	if length == chunked {
		body, err = io.ReadAll(io.LimitReader(stream, int64(limit)+1))
	} else {
		// An exact buffer also keeps Hertz from reading into the next request.
		body = make([]byte, max(length, 0))
		_, err = io.ReadFull(stream, body)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errs.RequestTimeout.New("the body arrived too slowly")
	case err != nil:
		return nil, errs.MalformedRequest.New("the body stopped short, or its chunks are malformed")
	case len(body) > limit:
		return nil, errs.RequestTooLarge.New("the body is over the limit of %d bytes", limit)
	}
	conn.bodyRead, conn.metered = true, false
	return body, nil
}

// pacedReader lets a slow link finish, and a dribbling one time out.
type pacedReader struct {
	io.Reader
	conn     *conn
	deadline time.Time
}

func (r *pacedReader) Read(p []byte) (int, error) {
	r.conn.allowance = chunkAllowance
	if err := r.conn.tcp.SetReadDeadline(r.deadline); err != nil {
		return 0, err
	}
	n, err := r.Reader.Read(p[:min(len(p), 4*minBodyRate)])
	r.deadline = r.deadline.Add(time.Duration(n) * time.Second / minBodyRate)
	return n, err
}
