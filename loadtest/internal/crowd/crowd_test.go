package crowd

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/gobwas/ws"
)

type silentProtocol struct{ Protocol }

func (silentProtocol) Read([]byte, *Position) Signal { return Nothing }

// receive hands a server's bytes to a crowd of one, user 7, in pieces of a size.
func receive(t *testing.T, sse bool, stream []byte, size int) *Crowd {
	t.Helper()
	clients := New(Options{Protocol: silentProtocol{}, First: 7, Size: 1, SSE: sse})
	for piece := range slices.Chunk(stream, size) {
		if err := clients.clients[0].take(slices.Clone(piece)); err != nil {
			t.Fatal(err)
		}
	}
	return clients
}

func eventStream(stamps ...Stamp) []byte {
	stream := []byte("HTTP/1.1 200 OK\r\n\r\n: comment\n\n")
	for _, stamp := range stamps {
		stream = append(stamp.AppendPayload(append(stream, "id: 1\ndata: "...), 256), "\n\n"...)
	}
	return stream
}

func TestEveryDeliveryIsCountedHoweverTheBytesArrive(t *testing.T) {
	payload := func(round, size int) []byte { return Stamp{User: 7, Round: round}.AppendPayload(nil, size) }
	webSocket := slices.Concat(
		[]byte("HTTP/1.1 101 Switching Protocols\r\n\r\n"),
		ws.MustCompileFrame(ws.NewTextFrame(payload(0, MinPayload))),
		ws.MustCompileFrame(ws.NewFrame(ws.OpText, false, payload(1, 256)[:12])),
		ws.MustCompileFrame(ws.NewFrame(ws.OpContinuation, true, payload(1, 256)[12:])),
		ws.MustCompileFrame(ws.NewTextFrame(append(payload(2, MaxPayload), payload(3, MaxPayload)...))),
	)
	sse := eventStream(Stamp{User: 7}, Stamp{User: 7, Round: 1}, Stamp{User: 7, Round: 2}, Stamp{User: 7, Round: 3})
	for _, size := range []int{1, 3, 100, 1 << 20} {
		for isSSE, stream := range map[bool][]byte{false: webSocket, true: sse} {
			if got := receive(t, isSSE, stream, size).Tally(); got != (Tally{Delivered: 4}) {
				t.Errorf("SSE %t, in pieces of %d: %+v", isSSE, size, got)
			}
		}
	}
}

func TestAWrongDeliveryFailsTheWait(t *testing.T) {
	first, second := Stamp{User: 7}, Stamp{User: 7, Round: 1}
	for want, stamps := range map[Tally][]Stamp{
		{Delivered: 1}:                                {first},
		{Delivered: 2, Repeated: 1}:                   {first, first, second},
		{Delivered: 2, Misdelivered: 1, Reordered: 1}: {second, {User: 8}, first},
	} {
		clients := receive(t, true, eventStream(stamps...), 100)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if err := clients.AwaitDelivered(ended, 2); err == nil || clients.Tally() != want {
			t.Errorf("want %+v and an error, got %+v and %v", want, clients.Tally(), err)
		}
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var latencies Latencies
	for i := range 200 {
		latencies = append(latencies, time.Duration(i+1)*time.Second)
	}
	if p50, p99 := latencies.Milliseconds(50), latencies.Milliseconds(99); p50 != 100_000 || p99 != 198_000 {
		t.Errorf("p50 %g, p99 %g", p50, p99)
	}
}
