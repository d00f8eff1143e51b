package socket

import (
	"io"
	"log/slog"
	"runtime"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/conn/internal/linktest"
)

func tcpBench(t *testing.T) bench {
	pool := NewPool(testLimits, slog.New(slog.DiscardHandler))
	t.Cleanup(pool.Close)
	return bench{t, pool, linktest.TCP(t)}
}

func TestIdleSocketsOwnNoGoroutine(t *testing.T) {
	b, before := tcpBench(t), runtime.NumGoroutine()
	for range 100 {
		b.adopt("").Send([]byte("hello"), 1)
	}
	if added := runtime.NumGoroutine() - before; added > 1 {
		t.Fatalf("100 sockets added %d goroutines", added)
	}
}

func TestKernelHoldsLittleForAPeerThatNeverReads(t *testing.T) {
	p := tcpBench(t).adopt("")
	p.clog()
	if held := unacknowledged(p.raw); held == 0 || held > 4*unsentLimit {
		t.Fatalf("the kernel holds %d bytes", held)
	}
}

func TestProgressInTheKernelIsNotAStall(t *testing.T) {
	p := tcpBench(t).adopt("")
	// This queue has no writer, as if the kernel had not woken it yet.
	if _, ok := p.writeNowLocked(make([]byte, clogBytes)); !ok {
		t.Fatal("the write failed")
	}
	p.backlog = &backlog{progressAt: time.Now()}
	p.pool.addBacklog(p.Socket, p.backlog)
	now := time.Now()
	for !p.stalled(now) {
		now = now.Add(testLimits.WriteTimeout)
	}
	for left := p.backlog.unacknowledged; unacknowledged(p.raw) == left; {
		_, err := io.ReadFull(p.peer, make([]byte, 1024))
		p.must(err)
	}
	if p.stalled(now) {
		t.Fatal("a peer that has just taken bytes is stalled")
	}
}
