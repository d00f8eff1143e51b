package conn

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gobwas "github.com/gobwas/ws"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/belfry-gateway/belfry/conn/internal/linktest"
	"github.com/belfry-gateway/belfry/internal/config"
)

// slowReader yields 20 kB a second.
type slowReader struct{ io.Reader }

func (s slowReader) Read(buffer []byte) (int, error) {
	count, err := s.Reader.Read(buffer)
	time.Sleep(time.Duration(count) * 50 * time.Microsecond)
	return count, err
}

func (r *rig) closes(why *ending) float64 {
	return testutil.ToFloat64(r.hub.metrics.closes.WithLabelValues(why.reason))
}

func TestFullQueueDropsLiveFramesAndDefersDurableOnes(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		p := r.connect(transport, ada)
		r.publish(ada, "stuck")
		time.Sleep(time.Second)
		for range 40 {
			r.announce(liveMessage(acme.Key(), "tick"))
		}
		r.publish(ada, "deferred")
		synctest.Wait()
		same(t, "drops", testutil.ToFloat64(r.hub.metrics.droppedByClient), 9)
		same(t, "reads while the client takes nothing", r.log.replays.Load(), 1)

		p.expect("notification stuck")
		for range 31 {
			p.expect("live tick")
		}
		p.expect("notification deferred", "synced")
	})
}

func TestSlowLinkGetsABurstWithoutBeingClosed(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		p, began := r.connect(transport, ada), time.Now()
		p.reader = bufio.NewReader(slowReader{p.conn})
		titles := numbered(5000, strings.Repeat(".", 100))
		r.publish(ada, titles...)
		p.expectItems(titles)
		within(t, began, time.Minute, time.Hour)
		for range 3 {
			same(t, "frame", p.next().Kind, "ping")
		}
	})
}

func TestPongMayBeLateByWhatWasSentBeforeThePing(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p, began := r.connect(WebSocket, ada), time.Now()
		// A proxy takes all of this at once, and passes it on slowly.
		burst := []string{strings.Repeat(".", 60*slowestBytesPerSecond)}
		r.publish(ada, burst...)
		p.expectItems(burst)
		p.deaf = true
		for range 3 {
			same(t, "frame", p.next().Kind, "ping")
		}
		p.write(gobwas.NewPongFrame(nil))

		// That pong proved the burst read, so the next has no allowance.
		p.expectClose(4408, "no_pong")
		within(t, began, 110*time.Second, 111*time.Second)
	})
}

func TestClientThatTakesNothingIsClosed(t *testing.T) {
	simulateEach(t, func(t *testing.T, r *rig, transport Transport) {
		returning, gone := r.connect(transport, ada), r.connect(transport, ada)
		r.publish(ada, "unread")
		time.Sleep(9 * time.Second)
		same(t, "slots", r.slots(ada), 2)
		time.Sleep(2 * time.Second)
		same(t, "slots", r.slots(ada), 0)

		returning.expect("notification unread")
		returning.expectClose(4408, "too_slow")
		<-r.hub.sockets.Emptied()
		gone.expectEnd()
	})
}

func TestPingsOfAClientThatNeverReadsAreBounded(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		p := r.connect(WebSocket, ada)
		r.publish(ada, "stuck")
		time.Sleep(time.Second)
		before := r.hub.sockets.QueuedBytes()
		for range 500 {
			p.write(gobwas.NewPingFrame(nil))
		}
		synctest.Wait()
		same(t, "pongs queued", (r.hub.sockets.QueuedBytes()-before)/2, 31+maxOverdrafts)
	})
}

func TestFloodStaysWithinTheBudgetAndSparesHealthyClients(t *testing.T) {
	const budget = 2 * config.MiB
	r := newRig(t, linktest.TCP(t), func(o *Options) { o.Settings.MemoryBudget, o.Settings.WriteTimeout = budget, time.Hour })
	for _, user := range numbered(60, "") {
		r.connect(WebSocket, acme.Inbox(user))
	}
	healthy := r.connect(WebSocket, ada)
	padding := strings.Repeat(".", 60<<10)
	flood := liveMessage(acme.Key(), padding, numbered(60, "")...)
	for round := 0; round < 10 || r.closes(overBudget) == 0; round++ {
		r.announce(flood)
		r.publish(ada, padding)
		healthy.expectItems([]string{padding})
		// Each lane may be between adding a frame and shedding for it.
		if queued := r.hub.sockets.QueuedBytes(); queued > int64(int(budget)/2+len(r.hub.lanes)*len(flood.Frame)) || round > 2000 {
			t.Fatalf("in round %d, %d bytes are queued and %v clients shed", round, queued, r.closes(overBudget))
		}
	}
}
