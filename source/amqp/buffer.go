package amqp

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/source"
)

// buffer has the messages that were delivered and not yet fetched. RabbitMQ
// bounds those only in number, and the client reads all that it is sent, so
// their bytes are bounded by not reading the socket while a batch is waiting.
// Its methods may be called concurrently.
type buffer struct {
	limits source.Limits
	// filled receives when take may have something.
	filled chan struct{}

	mu      sync.Mutex
	room    sync.Cond
	waiting []message
	bytes   int
	closed  bool
}

func newBuffer(limits source.Limits) *buffer {
	b := &buffer{limits: limits, filled: make(chan struct{}, 1)}
	b.room.L = &b.mu
	return b
}

func (b *buffer) add(m message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.waiting, b.bytes = append(b.waiting, m), b.bytes+m.bytes
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

// take returns a batch, which may be empty, and when its first message was sent.
func (b *buffer) take() (entries []source.Entry, sent time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return nil, sent
	}
	entries, sent = make([]source.Entry, 0, min(len(b.waiting), b.limits.BatchEntries)), b.waiting[0].sent
	size := 0
	for _, m := range b.waiting[:cap(entries)] {
		if entries, size = append(entries, m.entry), size+m.bytes; size >= b.limits.BatchBytes {
			break
		}
	}
	b.waiting, b.bytes = slices.Delete(b.waiting, 0, len(entries)), b.bytes-size
	b.room.Broadcast()
	return entries, sent
}

// awaitRoom reports whether it had to wait.
func (b *buffer) awaitRoom() (waited bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.bytes >= b.limits.BatchBytes {
		b.room.Wait()
		waited = true
	}
	return waited
}

// close discards what is waiting and all that follows. It is safe to repeat.
func (b *buffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting, b.bytes, b.closed = nil, 0, true
	b.room.Broadcast()
}

// pacedSocket is read only while its buffer has room.
type pacedSocket struct {
	net.Conn
	buffer   *buffer
	patience time.Duration
}

func (s *pacedSocket) Read(p []byte) (int, error) {
	if s.buffer.awaitRoom() {
		// The deadline for the broker's next heartbeat has run on meanwhile.
		if err := s.SetReadDeadline(time.Now().Add(s.patience)); err != nil {
			return 0, err
		}
	}
	return s.Conn.Read(p)
}

func (s *pacedSocket) Close() error {
	s.buffer.close()
	return s.Conn.Close()
}
