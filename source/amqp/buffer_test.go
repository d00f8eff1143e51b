package amqp

import (
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/source"
)

func TestSocketIsReadOnlyWhileNoBatchWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		waiting := newBuffer(source.Limits{BatchEntries: 1000, BatchBytes: 300})
		socket := &pacedSocket{Conn: near, buffer: waiting, patience: time.Second}
		defer socket.Close()
		var sent atomic.Int32
		go func() {
			for range 100 {
				if _, err := far.Write(make([]byte, 100)); err == nil {
					sent.Add(1)
				}
			}
		}()
		go func() {
			// As the client does, which expects a heartbeat after each frame.
			for socket.SetReadDeadline(time.Now().Add(time.Second)) == nil {
				size, err := socket.Read(make([]byte, 100))
				if err != nil {
					return
				}
				waiting.add(message{bytes: size})
			}
		}()
		for batch := int32(1); batch <= 3; batch++ {
			time.Sleep(time.Hour)
			if got := sent.Load(); got != 3*batch {
				t.Fatalf("%d messages were read for %d batches of 3", got, batch)
			}
			if entries, _ := waiting.take(); len(entries) != 3 {
				t.Fatalf("a batch has %d entries", len(entries))
			}
		}
	})
}
