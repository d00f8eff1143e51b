package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	gobwas "github.com/gobwas/ws"

	"github.com/belfry-gateway/belfry/conn/internal/linktest"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
)

func numbered(count int, padding string) []string {
	titles := make([]string, count)
	for i := range titles {
		titles[i] = fmt.Sprint(i, padding)
	}
	return titles
}

// expectItems reads these notifications in order, and then up to a frame with counts.
func (p *peer) expectItems(titles []string) {
	p.t.Helper()
	var f received
	for _, title := range titles {
		for f = p.nextNews(); f.Kind == "synced"; {
			f = p.nextNews()
		}
		if f.Kind != "notification" || f.Item.Title != title {
			p.t.Fatalf("got %.40s, want notification %.20s", f, title)
		}
	}
	if f.Counts == nil {
		p.expect("synced")
	}
}

func TestStreamFromStartToFinish(t *testing.T) {
	onSockets(t, func(t *testing.T, r *rig, transport Transport) {
		start := r.cursor(ada)
		r.publish(ada, "old")
		handoff, p := r.handoff(transport)
		handoff.Headers = []Header{{"X-Request-Id", "r1"}, {"X-Bad", "a\r\nX-Injected: 1"}}
		stream := r.open(transport, Request{Inbox: ada, Cursor: start})
		r.publish(ada, "during the handshake")
		stream.Serve(handoff)
		stream.Abandon()

		same(t, "hello's cursor", p.expect("hello").Cursor, start)
		p.expect("notification old replayed", "synced", "notification during the handshake")
		same(t, "request id", p.head.Header.Get("X-Request-Id"), "r1")
		same(t, "injected header", p.head.Header.Get("X-Injected"), "")
		if transport == WebSocket {
			same(t, "status", p.head.StatusCode, 101)
			same(t, "accept", p.head.Header.Get("Sec-WebSocket-Accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")
		} else {
			same(t, "buffering", p.head.Header.Get("X-Accel-Buffering"), "no")
			same(t, "ends with the connection", p.head.Close && p.head.TransferEncoding == nil, true)
		}

		large := "a\r\nb\x00" + strings.Repeat("x", 300<<10)
		r.announce(liveMessage(ada.Key(), "typing"))
		p.expect("live typing")
		r.publish(ada, large)
		p.expectItems([]string{large})

		drained := make(chan struct{})
		go func() { r.hub.Drain(context.Background(), 0); close(drained) }()
		same(t, "retry", p.expectClose(1012, "shutting_down").Retry, true)
		<-drained
		same(t, "slots", r.slots(ada), 0)
	})
}

func TestBurstLargerThanEveryBufferArrivesWhole(t *testing.T) {
	onSockets(t, func(t *testing.T, r *rig, transport Transport) {
		p := r.connect(transport, ada)
		titles := numbered(100, strings.Repeat(".", 16<<10))
		for _, title := range titles {
			r.publish(ada, title)
		}
		p.expectItems(titles)
	})
}

func TestDroppedSocketFreesEverything(t *testing.T) {
	onSockets(t, func(t *testing.T, r *rig, transport Transport) {
		r.connect(transport, ada).conn.Close()
		<-r.hub.sockets.Emptied()
		same(t, "slots", r.slots(ada), 0)
		same(t, "subscriptions", r.bus.subscriptions(), 0)
	})
}

func TestWhereAStreamStarts(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		pruned := r.cursor(ada)
		r.publish(ada, "a", "b", "c")
		r.log.Prune(ada, 1)
		r.log.Forget(ada, 2)
		head := r.cursor(ada)

		same(t, "from now", r.dial(transport, Request{Inbox: ada}).expect("hello").Cursor, head)
		same(t, "at the head", r.dial(transport, Request{Inbox: ada, Cursor: head}).expect("hello", "synced").Counts.Unread, 3)
		r.dial(transport, Request{Inbox: ada, Cursor: "0"}).expect("hello", "notification c replayed", "synced")

		for cursor, reason := range map[string]string{"nonsense": "malformed_cursor", r.cursor(bob): "foreign_cursor", pruned: "pruned"} {
			p := r.dial(transport, Request{Inbox: ada, Cursor: cursor})
			same(t, "hello's cursor before a reset", p.expect("hello").Cursor, "")
			same(t, "reset's cursor", p.expect("reset "+reason).Cursor, head)
			p.expect("synced")
		}
	})
}

func TestLongReplayMarksOnlyWhatCameBefore(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		titles := numbered(450, "")
		r.publish(ada, titles...)
		// The fake clock stands still until this test waits, so the last page is read after "new" is stored.
		r.log.delay.Store(int64(time.Millisecond))
		p := r.dial(transport, Request{Inbox: ada, Cursor: "0"})
		r.publish(ada, "new")
		p.expect("hello")
		for _, title := range titles {
			p.expect("notification " + title + " replayed")
		}
		p.expect("notification new", "synced")
	})
}

func TestLiveFramesReachOnlyTheirAudience(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		strangers := []identity.Inbox{{App: "other", Tenant: "acme", User: "ada"}, {App: "shop", Tenant: "acme:ada", User: "ada"}}
		first, second, others := r.connect(transport, ada), r.connect(transport, bob), []*peer{}
		for _, stranger := range strangers {
			others = append(others, r.connect(transport, stranger))
		}
		r.announce(
			liveMessage(ada.Key(), "1"), liveMessage(acme.Key(), "2"), liveMessage(acme.Key(), "3"),
			liveMessage(acme.Key(), "4", "bob", "nobody"), r.log.Append(ada, "5"), liveMessage(acme.Key(), "6", "ada", "bob"),
		)
		first.expect("live 1", "live 2", "live 3", "notification 5", "live 6")
		second.expect("live 2", "live 3", "live 4", "live 6")
		for i, other := range others {
			r.publish(strangers[i], "own")
			other.expect("notification own")
		}
	})
}

func TestSubscriptionsAreCounted(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		peers := []*peer{r.connect(WebSocket, ada), r.connect(SSE, ada), r.connect(SSE, bob)}
		for i, want := range []int{3, 2, 0} {
			peers[i].conn.Close()
			synctest.Wait()
			same(t, "subscriptions", r.bus.subscriptions(), want)
		}
	})
}

func TestHeartbeatsKeepAQuietStreamOpen(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		p, began := r.connect(transport, ada), time.Now()
		for due := 25 * time.Second; due <= 100*time.Second; due += 25 * time.Second {
			same(t, "frame", p.next().Kind, "ping")
			within(t, began, due, due+maxScanInterval)
		}
	})
}

func TestMissedPongCloses(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p, began := r.connect(WebSocket, ada), time.Now()
		p.deaf = true
		p.expectClose(4408, "no_pong")
		within(t, began, 35*time.Second, 36*time.Second)
	})
}

func TestStreamClosesWhenItsTokenExpires(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		began := time.Now()
		token := Token{ExpiresAt: began.Add(time.Minute)}
		same(t, "retry", r.connectWith(transport, ada, token).expectClose(4401, "token_expired").Retry, true)
		within(t, began, time.Minute, time.Minute+maxScanInterval)
		r.expectRefusal(Request{Inbox: ada, Token: token}, errs.TokenExpired)
		r.connectWith(transport, ada, Token{ExpiresAt: time.Unix(1<<60, 0)})
	})
}

func TestWebSocketClientFrames(t *testing.T) {
	r := newRig(t, linktest.TCP(t))
	handoff, p := r.handoff(WebSocket)
	ping := masked(gobwas.NewPingFrame([]byte("early")))
	handoff.Unread = ping[:4]
	r.open(WebSocket, Request{Inbox: ada}).Serve(handoff)
	_, err := p.conn.Write(ping[4:])
	p.must(err)
	p.expect("hello", "synced")
	op, payload := p.nextMessage()
	same(t, "answer", fmt.Sprint(op, string(payload)), fmt.Sprint(gobwas.OpPong, "early"))

	p.say("not JSON")
	p.say(`{"kind":"from the future"}`)
	p.say(strings.Repeat(" ", 16<<10))
	p.write(gobwas.NewCloseFrame(gobwas.NewCloseFrameBody(1001, "bye")))
	p.expectProtocolClose(1001)
	p.expectEnd()

	p = r.connect(WebSocket, ada)
	p.say(strings.Repeat(" ", 16<<10+1))
	p.expectClose(1009, "message_too_big")
	same(t, "slots", r.slots(ada), 0)
}

func TestRefusals(t *testing.T) {
	cases := []struct {
		err    error
		code   int
		reason string
		onSSE  bool
	}{
		{errs.TokenExpired.New(""), 4401, "token_expired", false},
		{errs.TokenRevoked.New(""), 4401, "token_revoked", false},
		{errs.CredentialsMissing.New(""), 4401, "token_invalid", false},
		{errs.TooManyConnections.New(""), 4429, "too_many_connections", true},
		{errs.RateLimited.New(""), 1013, "overloaded", true},
		{errs.StoreUnavailable.New(""), 1013, "overloaded", true},
		{errs.ShuttingDown.New(""), 1012, "shutting_down", true},
		{errors.New("unforeseen"), 1013, "overloaded", true},
	}
	onSockets(t, func(t *testing.T, r *rig, transport Transport) {
		same(t, "403 in the stream", RefusesInStream(transport, errs.OriginNotAllowed.New("")), false)
		for _, c := range cases {
			inStream := RefusesInStream(transport, c.err)
			same(t, c.reason+" in the stream", inStream, transport == WebSocket || c.onSSE)
			if inStream {
				handoff, p := r.handoff(transport)
				r.hub.Refuse(transport, handoff, c.err)
				same(t, "retry", p.expectClose(c.code, c.reason).Retry, true)
				same(t, "has a retry field", p.retry >= 1000 && p.retry <= 30_000, transport == SSE)
			}
		}
	})
}

func TestDrainSpreadsItsCloses(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var readers sync.WaitGroup
		defer readers.Wait()
		for _, user := range numbered(100, "") {
			p := r.connect(SSE, acme.Inbox(user))
			readers.Go(func() { p.expectClose(1012, "shutting_down") })
		}
		unserved, began := r.open(WebSocket, Request{Inbox: ada}), time.Now()
		drained := make(chan struct{})
		go func() { r.hub.Drain(context.Background(), 10*time.Second); close(drained) }()
		time.Sleep(5 * time.Second)
		same(t, "open halfway", r.hub.clients.Load(), 50)
		r.expectRefusal(Request{Inbox: bob}, errs.ShuttingDown)
		<-drained
		within(t, began, 9*time.Second, 10*time.Second)
		r.serve(WebSocket, unserved).expectClose(1012, "shutting_down")
	})
}
