package socket

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belfry-gateway/belfry/internal/routine"
)

const epollBatch = 256

// epollReader reads all of a pool's sockets on one goroutine, which spares each
// its own stack. Events carry a socket's id, which unlike a descriptor's number
// is never reused.
type epollReader struct {
	pool    *Pool
	running sync.WaitGroup

	mu   sync.Mutex
	file *os.File
	raw  syscall.RawConn
}

func newReader(pool *Pool) reader { return &epollReader{pool: pool} }

// instance starts the reader when the first socket needs it.
func (e *epollReader) instance() (syscall.RawConn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.raw != nil {
		return e.raw, nil
	}
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	// Go's own poller watches a non-blocking file, so no thread waits in the kernel.
	err = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "epoll")
	raw, rawErr := file.SyscallConn()
	if err = errors.Join(err, rawErr, file.SetDeadline(time.Time{})); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	e.file, e.raw = file, raw
	e.running.Go(func() { e.run(raw) })
	return raw, nil
}

func (e *epollReader) control(operation int, s *Socket) error {
	instance, err := e.instance()
	if err != nil {
		return fmt.Errorf("start epoll: %w", err)
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.id), Pad: int32(s.id >> 32)}
	var socketErr, controlErr error
	err = instance.Control(func(epoll uintptr) {
		socketErr = s.raw.Control(func(fd uintptr) { controlErr = unix.EpollCtl(int(epoll), operation, int(fd), &event) })
	})
	return errors.Join(err, socketErr, controlErr)
}

func (e *epollReader) watch(s *Socket) error { return e.control(unix.EPOLL_CTL_ADD, s) }

// unwatch keeps a socket from being reported again and again until it is closed.
func (e *epollReader) unwatch(s *Socket) {
	_ = e.control(unix.EPOLL_CTL_DEL, s) // Closing it has the same effect, a little later.
}

func (e *epollReader) stop() {
	e.mu.Lock()
	file := e.file
	e.file = nil
	e.mu.Unlock()
	if file != nil {
		_ = file.Close() // It holds nothing that could be lost.
	}
	e.running.Wait()
}

// run takes one read from each ready socket in turn, so that a flood on one
// delays no other.
func (e *epollReader) run(instance syscall.RawConn) {
	defer routine.Recover(e.pool.log, "epoll")
	events := make([]unix.EpollEvent, epollBatch)
	var ready int
	poll := func(epoll uintptr) bool {
		var err error
		ready, err = unix.EpollWait(int(epoll), events, 0)
		return ready > 0 || errors.Is(err, unix.EINTR)
	}
	next := newReading()
	for instance.Read(poll) == nil {
		for _, event := range events[:max(ready, 0)] {
			if s := e.pool.find(uint64(uint32(event.Fd)) | uint64(uint32(event.Pad))<<32); s != nil {
				next.from(s)
			}
		}
	}
}

func (p *Pool) find(id uint64) *Socket {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sockets[id]
}

// reading is the one buffer of an epollReader, with a callback made once.
type reading struct {
	buffer  [readBufferBytes]byte
	count   int
	err     error
	attempt func(fd uintptr)
}

func newReading() *reading {
	r := new(reading)
	r.attempt = func(fd uintptr) { r.count, r.err = readNow(fd, r.buffer[:]) }
	return r
}

func (r *reading) from(s *Socket) {
	defer s.closeOnPanic()
	switch {
	case s.raw.Control(r.attempt) != nil || r.err != nil:
		s.Close()
	case r.count > 0:
		s.handler.Received(r.buffer[:r.count])
	}
}
