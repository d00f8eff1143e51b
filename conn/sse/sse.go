// Package sse frames a stream as server-sent events. It does no I/O.
package sse

import (
	"strconv"
	"time"

	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// Head is the reply's status line and headers, without the blank line. The body
// is not chunked but ends with the connection, which HTTP/1.0 proxies understand too.
const Head = "HTTP/1.1 200 OK\r\n" +
	"Content-Type: text/event-stream\r\n" +
	"Cache-Control: no-store\r\n" +
	"X-Accel-Buffering: no\r\n" +
	"Connection: close\r\n"

// Never is the reconnection time that stands for "don't": EventSource has no other way.
const Never = 24 * time.Hour

// AppendRetry appends the field that sets how long EventSource waits before it
// reconnects. It belongs to the event that follows.
func AppendRetry(dst []byte, wait time.Duration) []byte {
	return append(strconv.AppendInt(append(dst, "retry: "...), wait.Milliseconds(), 10), '\n')
}

// AppendID appends the field that sets the cursor with which EventSource
// reconnects. It belongs to the event that follows.
func AppendID(dst []byte, hash identity.Hash, at inbox.Position) []byte {
	return append(frame.AppendCursor(append(dst, "id: "...), hash, at), '\n')
}

// AppendEvent appends a frame, which holds no line break, as an unnamed event.
func AppendEvent(dst, text []byte) []byte {
	return append(append(append(dst, "data: "...), text...), "\n\n"...)
}
