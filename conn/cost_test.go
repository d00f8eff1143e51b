package conn

import (
	"bytes"
	"context"
	"flag"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/belfry-gateway/belfry/conn/internal/linktest"
	"github.com/belfry-gateway/belfry/fanout"
)

var benchmarkClients = flag.Int("clients", 2000, "connections in a benchmark")

func liveMemory() int64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// countedConn counts writes, which on this path stand for system calls.
type countedConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countedConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

// deliverNow plays the lane's goroutine, which is idle.
func (l *lane) deliverNow(batch ...arrival) {
	l.locked(func() {
		for len(batch) > 0 {
			batch = batch[l.deliverSomeLocked(batch):]
		}
	})
}

func TestFramesThatAreReadyTogetherShareAWrite(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		var writes atomic.Int64
		r.publish(ada, "1", "2")
		handoff, p := r.handoff(transport)
		handoff.Conn = countedConn{handoff.Conn, &writes}
		r.open(transport, Request{Inbox: ada, Cursor: "0"}).Serve(handoff)
		p.expect("hello", "notification 1 replayed", "notification 2 replayed", "synced")
		same(t, "writes for the head and the replay", writes.Load(), 1)

		l := r.hub.laneOf(ada.Key())
		l.deliverNow(arrival{Message: r.log.Append(ada, "3")}, arrival{Message: r.log.Append(bob, "x")}, arrival{Message: liveMessage(ada.Key(), "4")})
		p.expect("notification 3", "live 4")
		l.deliverNow(arrival{Message: liveMessage(acme.Key(), "5"), forTenant: true}, arrival{Message: liveMessage(acme.Key(), "6"), forTenant: true})
		p.expect("live 5", "live 6")
		same(t, "writes", writes.Load(), 3)
	})
}

func TestDeliveryAllocatesNothing(t *testing.T) {
	r := newRig(t, linktest.TCP(t))
	peers := []*peer{r.connect(WebSocket, ada), r.connect(SSE, ada)}
	l := r.hub.laneOf(ada.Key())
	const runs = 100
	broadcast, durable := make([]arrival, runs+1), make([]arrival, runs+1)
	for i := range durable {
		broadcast[i], durable[i] = arrival{Message: liveMessage(acme.Key(), "x"), forTenant: true}, arrival{Message: r.log.Append(ada, "x")}
		broadcast[i].SentAt, durable[i].SentAt = 1, 1
	}
	for kind, arrivals := range map[string][]arrival{"live": broadcast, "notification": durable} {
		allocations := testing.AllocsPerRun(runs, func() {
			l.deliverNow(arrivals[:1]...)
			arrivals = arrivals[1:]
		})
		same(t, "allocations for "+kind, allocations, 0)
		for _, p := range peers {
			for range runs + 1 {
				p.expect(kind + " x")
			}
		}
	}
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	r := newRig(t, linktest.TCP(t))
	churn := func(prefix string, count int) {
		for i, user := range numbered(count, prefix) {
			owner := acme.Inbox(user)
			owner.Tenant = user
			transport := Transport(i % socketTransports)
			server, client := r.link()
			r.open(transport, Request{Inbox: owner}).Serve(Handoff{Conn: server})
			if i%4 < 2 {
				r.announce(fanout.Message{Channel: owner.Key(), Kind: fanout.KindDisconnect})
				_, _ = io.Copy(io.Discard, client) // It only waits for the end.
			}
			client.Close()
			r.log.Erase(owner)
			<-r.hub.sockets.Emptied()
		}
	}
	churn("warm", 200)
	running, before := goleak.IgnoreCurrent(), liveMemory()
	const cycles = 3000
	churn("measured", cycles)
	goleak.VerifyNone(t, running)
	if grown := liveMemory() - before; grown > 100*cycles {
		t.Errorf("%d cycles left %d bytes behind", cycles, grown)
	}
	same(t, "subscriptions", r.bus.subscriptions(), 0)
	same(t, "clients", r.hub.clients.Load(), 0)
}

// hold opens streams whose bytes the caller has to read.
func (r *rig) hold(count int) []net.Conn {
	handoff, _ := r.handoff(WebSocket)
	handoff.Conn.Close()
	clients := make([]net.Conn, count)
	for i, user := range numbered(count, "") {
		handoff.Conn, clients[i] = r.link()
		r.open(WebSocket, Request{Inbox: acme.Inbox(user)}).Serve(handoff)
	}
	return clients
}

func quiet(o *Options) { o.Settings.Heartbeat = time.Hour }

// BenchmarkIdle reports the heap and stack of a connection, together with the
// client's net.Conn and the test's own store, bus and tracker.
func BenchmarkIdle(b *testing.B) {
	var total int64
	for b.Loop() {
		r := newRig(b, linktest.TCP(b), quiet)
		before := liveMemory()
		clients := r.hold(*benchmarkClients)
		total += liveMemory() - before
		for _, client := range clients {
			client.Close()
		}
		r.hub.Close()
	}
	b.ReportMetric(float64(total)/float64(b.N**benchmarkClients), "B/connection")
}

// BenchmarkBroadcast includes the time that the clients take to read.
func BenchmarkBroadcast(b *testing.B) {
	r := newRig(b, linktest.TCP(b), quiet)
	var readers, arrived sync.WaitGroup
	for _, client := range r.hold(*benchmarkClients) {
		readers.Go(func() {
			defer client.Close()
			buffer := make([]byte, 2048)
			for {
				count, err := client.Read(buffer)
				if err != nil {
					return
				}
				if bytes.Contains(buffer[:count], []byte(`"kind":"live"`)) {
					arrived.Done()
				}
			}
		})
	}
	message := liveMessage(acme.Key(), strings.Repeat(".", 256))
	b.ReportAllocs()
	for b.Loop() {
		arrived.Add(*benchmarkClients)
		r.announce(message)
		arrived.Wait()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N**benchmarkClients), "ns/delivery")
	r.hub.Drain(context.Background(), 0)
	readers.Wait()
}
