package cdc

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/source"
)

// hangUpTimeout bounds the wait for the server to free the slot.
const hangUpTimeout = time.Second

// reader has a goroutine that receives one batch ahead. Past that, the socket
// fills and the server waits.
type reader struct {
	slot     *slot
	stream   *stream
	window   *window
	released chan struct{}
	// sending keeps confirmations in order.
	sending sync.Mutex

	// err is written before ended is closed.
	ended chan struct{}
	err   error
}

func startReader(s *slot, stream *stream, found state) *reader {
	r := &reader{slot: s, stream: stream, window: newWindow(s.limits, found.confirmed), released: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		defer func() {
			if cause := recover(); cause != nil {
				routine.Report(s.log, "cdc", cause)
				r.err = errors.New("the reader panicked")
			}
		}()
		r.err = s.explain(r.receiveAll(&decoder{
			window: r.window, rows: newRowWriter(), limits: s.limits,
			prefix: s.settings.Prefix, scope: stream.system, inheritedBefore: found.written,
		}))
	}()
	return r
}

func (r *reader) receiveAll(d *decoder) error {
	for r.window.awaitRoom(r.released) {
		message, err := r.stream.receive()
		if err != nil {
			return err
		}
		replyWanted, err := d.decode(message)
		if replyWanted {
			err = r.confirm()
		}
		if err != nil {
			return err
		}
	}
	// Closing with data unread would reset the connection, and could lose the last confirmation.
	for {
		if _, err := r.stream.receive(); err != nil {
			return err
		}
	}
}

func (r *reader) Fetch(ctx context.Context) ([]source.Entry, error) {
	for {
		if entries := r.window.take(); len(entries) > 0 {
			return entries, nil
		}
		select {
		case <-r.window.filled:
		case <-r.ended:
			return nil, r.err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *reader) Ack(_ context.Context, entries []source.Entry) error {
	r.window.acknowledge(len(entries))
	return r.report()
}

// Renew asks on another connection, since the stream may be too full to bring
// news. That also fails while the server shuts down, which it would otherwise
// put off until all that it has sent is confirmed.
func (r *reader) Renew(ctx context.Context) error {
	if err := r.report(); err != nil {
		return err
	}
	found, err := r.slot.state(ctx)
	if err == nil && found.readerPID != r.stream.pid {
		err = source.ErrTaken
	}
	return r.slot.explain(err)
}

// Backlog counts only the entries that were received: Postgres knows the rest just as bytes.
func (r *reader) Backlog(ctx context.Context) (source.Backlog, error) {
	found, err := r.slot.state(ctx)
	if err != nil {
		return source.Backlog{}, r.slot.explain(err)
	}
	entries, oldest := r.window.unacknowledged()
	backlog := source.Backlog{Entries: int64(entries), Bytes: found.retainedBytes}
	if entries > 0 {
		backlog.Age = max(time.UnixMicro(found.nowMicros).Sub(oldest), 0)
	}
	return backlog, nil
}

func (r *reader) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hangUpTimeout)
	defer cancel()
	context.AfterFunc(ctx, r.stream.close)
	close(r.released)
	err := errors.Join(r.report(), r.stream.hangUp())
	<-r.ended
	return err
}

// report confirms what may be, unless the stream has failed.
func (r *reader) report() error {
	select {
	case <-r.ended:
		return r.err
	default:
		return r.slot.explain(r.confirm())
	}
}

func (r *reader) confirm() error {
	r.sending.Lock()
	defer r.sending.Unlock()
	return r.stream.confirm(r.window.confirmable())
}
