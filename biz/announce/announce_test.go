package announce_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/biz/announce"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var tenant = identity.Tenant{App: "shop", Name: "acme"}

// world is a bus that can be cut off, and an outbox.
type world struct {
	fanout.Bus
	mu            sync.Mutex
	cutOff        bool
	local, remote []fanout.Message
	written       map[int64]time.Time
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) Connected() (up bool) {
	w.locked(func() { up = !w.cutOff })
	return up
}

func (w *world) PublishLocal(messages []fanout.Message) {
	w.locked(func() { w.local = append(w.local, messages...) })
}

func (w *world) PublishRemote(ctx context.Context, messages []fanout.Message) error {
	if !w.Connected() {
		<-ctx.Done()
		return fanout.ErrUnavailable
	}
	w.locked(func() { w.remote = append(w.remote, messages...) })
	return nil
}

func (w *world) ClearOutbox(_ context.Context, ids []int64) error {
	w.locked(func() {
		maps.DeleteFunc(w.written, func(id int64, _ time.Time) bool { return slices.Contains(ids, id) })
	})
	return nil
}

func (w *world) FinishOutbox(ctx context.Context, _ string, ids []int64) error {
	return w.ClearOutbox(ctx, ids)
}

func (w *world) ClaimOutbox(_ context.Context, claim inbox.OutboxClaim) (rows []inbox.OutboxRow, _ error) {
	w.locked(func() {
		for id, at := range w.written {
			if time.Since(at) >= claim.MinAge {
				rows = append(rows, inbox.OutboxRow{ID: id, Age: time.Since(at), Hints: []inbox.Hint{{Inbox: tenant.Inbox("0"), Seq: id}}})
			}
		}
	})
	return rows, nil
}

func (w *world) OutboxAge(context.Context) (age time.Duration, _ error) {
	w.locked(func() {
		for _, at := range w.written {
			age = max(age, time.Since(at))
		}
	})
	return age, nil
}

// commit writes row id, for two items in each of several inboxes.
func (w *world) commit(id int64, inboxes, bodyBytes int) inbox.Commit {
	w.locked(func() { w.written[id] = time.Now() })
	content := &inbox.Content{Type: "t", Body: strings.Repeat("x", bodyBytes)}
	commit := inbox.Commit{OutboxID: id}
	for i := range inboxes {
		change := inbox.Change{Inbox: tenant.Inbox(fmt.Sprint(i)), Prev: inbox.Position{Seq: 4, Tag: 40}, Counts: inbox.Counts{Unread: 6}}
		for seq := int64(5); seq <= 6; seq++ {
			change.Entries = append(change.Entries, inbox.Entry{
				Position: inbox.Position{Seq: seq, Tag: 50}, Kind: inbox.EntryItem, Item: &inbox.Item{Content: content, Seq: seq},
			})
		}
		commit.Changes = append(commit.Changes, change)
	}
	return commit
}

func (w *world) expect(t *testing.T, after time.Duration, local, remote, rows int) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.local) != local || len(w.remote) != remote || len(w.written) != rows {
		t.Fatalf("%d local and %d remote messages and %d rows, want %d, %d and %d", len(w.local), len(w.remote), len(w.written), local, remote, rows)
	}
}

func run(t *testing.T, body func(t *testing.T, w *world, a *announce.Announcer)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{written: map[int64]time.Time{}}
		a := announce.New(announce.Options{Bus: w, Logger: slog.New(slog.DiscardHandler)})
		a.Start(w)
		defer a.Stop()
		body(t, w, a)
	})
}

func TestCommitGoesOutAsFramesAndItsRowIsClearedLater(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		a.Committed(w.commit(1, 3, 10))
		w.expect(t, 0, 3, 3, 1)
		w.expect(t, time.Minute, 3, 3, 0)
		message := w.remote[2]
		if message.Channel != tenant.Inbox("2").Key() || message.Seq != 4 || message.Tag != 40 ||
			strings.Contains(string(message.Entries[0].Frame), "counts") || !strings.Contains(string(message.Entries[1].Frame), `"counts":{"unread":6`) {
			t.Fatalf("%+v", message)
		}
	})
}

func TestLargeCommitGoesOutAsHints(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		a.Committed(w.commit(1, 100, 10<<10))
		w.expect(t, time.Second, 100, 100, 0)
		if message := w.remote[0]; message.Kind != fanout.KindHint || message.Seq != 6 {
			t.Fatalf("kind %d at %d", message.Kind, message.Seq)
		}
	})
}

func TestSmallFramesGoWholeUpToAHigherLimit(t *testing.T) {
	for inboxes, want := range map[int]fanout.Kind{2000: fanout.KindEntries, 4000: fanout.KindHint} {
		run(t, func(t *testing.T, w *world, a *announce.Announcer) {
			a.Committed(w.commit(1, inboxes, 256))
			w.expect(t, time.Second, inboxes, inboxes, 0)
			if got := w.remote[0].Kind; got != want {
				t.Fatalf("%d inboxes: kind %d, want %d", inboxes, got, want)
			}
		})
	}
}

func TestRelayAnnouncesARowThatItsWriterLeft(t *testing.T) {
	run(t, func(t *testing.T, w *world, _ *announce.Announcer) {
		w.commit(7, 1, 10)
		w.expect(t, 2*time.Second, 1, 1, 0)
		if message := w.remote[0]; message.Kind != fanout.KindHint || message.Seq != 7 {
			t.Fatalf("%+v", message)
		}
	})
}

func TestOutageDelaysNoLocalDeliveryAndIsRelayedOrGivenUp(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		w.locked(func() { w.cutOff = true })
		a.Committed(w.commit(1, 1, 10))
		w.expect(t, 0, 1, 0, 1)
		a.Committed(w.commit(2, 1, 10))
		w.expect(t, 0, 2, 0, 2)
		w.expect(t, 2*time.Minute, 2, 0, 0)

		a.Committed(w.commit(3, 1, 10))
		w.expect(t, 10*time.Second, 3, 0, 1)
		w.locked(func() { w.cutOff = false })
		w.expect(t, time.Second, 4, 1, 0)
	})
}

// silentBus has lost Redis, and does not know yet.
type silentBus struct{ *world }

func (silentBus) PublishRemote(ctx context.Context, _ []fanout.Message) error {
	<-ctx.Done()
	return fanout.ErrUnavailable
}

// leasedOutbox has one lease for all rows.
type leasedOutbox struct {
	*world
	until time.Time
}

func (o *leasedOutbox) ClaimOutbox(ctx context.Context, claim inbox.OutboxClaim) ([]inbox.OutboxRow, error) {
	rows, err := o.world.ClaimOutbox(ctx, claim)
	o.locked(func() {
		if time.Now().Before(o.until) {
			rows = nil
		} else if len(rows) > 0 {
			o.until = time.Now().Add(claim.Lease)
		}
	})
	return rows, err
}

func TestARowThatASilentReplicaClaimedIsRelayedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{written: map[int64]time.Time{}}
		outbox := &leasedOutbox{world: w}
		w.commit(1, 1, 10)
		for _, bus := range []fanout.Bus{silentBus{w}, w} {
			a := announce.New(announce.Options{Bus: bus, Logger: slog.New(slog.DiscardHandler)})
			a.Start(outbox)
			defer a.Stop()
			time.Sleep(100 * time.Millisecond)
		}
		w.expect(t, 2500*time.Millisecond, 2, 1, 0)
	})
}

func TestACommitWithoutAllItsContentGoesAsHints(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		entries := []inbox.Entry{{Kind: inbox.EntryEdit, Item: &inbox.Item{Content: &inbox.Content{}}}}
		a.Committed(inbox.Commit{OutboxID: 1, Partial: true, Changes: []inbox.Change{{Inbox: tenant.Inbox("a"), Entries: entries}}})
		w.expect(t, time.Second, 1, 1, 0)
		if message := w.remote[0]; message.Kind != fanout.KindHint || message.Seq != 1 {
			t.Fatalf("%+v", message)
		}
	})
}

func TestLiveEventThatLeavesUsersOutHasItsOwnKind(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		a.SendLive(&inbox.Event{Tenant: tenant, Topic: "news", Except: []string{"a"}})
		w.expect(t, 0, 1, 1, 0)
		if message := w.remote[0]; message.Kind != fanout.KindLiveExcept || message.Topic != "news" || len(message.Users) != 1 {
			t.Fatalf("%+v", message)
		}
	})
}

func TestLiveEventForManyCrossesOnce(t *testing.T) {
	run(t, func(t *testing.T, w *world, a *announce.Announcer) {
		a.SendLive(&inbox.Event{Tenant: tenant, Users: []string{"a", "b"}})
		w.expect(t, 0, 2, 2, 0)
		a.SendLive(&inbox.Event{Tenant: tenant, Users: strings.Split("abcdefghij", "")})
		a.SendLive(&inbox.Event{Tenant: tenant, Topic: "news"})
		w.expect(t, 0, 4, 4, 0)
		if many, topic := w.remote[2], w.remote[3]; many.Channel != tenant.Key() || len(many.Users) != 10 || topic.Topic != "news" {
			t.Fatalf("%+v, %+v", many, topic)
		}
	})
}
