package feed_test

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belfry-gateway/belfry/conn/feed"
	"github.com/belfry-gateway/belfry/conn/internal/logtest"
	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var owner = identity.Inbox{App: "shop", Tenant: "acme", User: "ada"}

// world is a feed between a store whose history changes, a network that loses,
// repeats and reorders, and a client that is sometimes full.
type world struct {
	t    *rapid.T
	feed feed.Feed
	log  logtest.Log

	// before maps each entry ever committed to the one before it, in every history.
	before    map[inbox.Position]inbox.Position
	gone      map[inbox.Position]bool
	announced []fanout.Message
	heads     []inbox.Position

	// What the feed has asked for.
	waiting, due bool
	page         *inbox.Page

	// The client.
	at           inbox.Position
	room         int
	owedSynced   bool
	mayReset     bool
	storedBefore int64
}

func (w *world) head() inbox.Position {
	heads, _ := w.log.Heads(context.Background(), []identity.Inbox{owner})
	return heads[0].Position
}

func (w *world) read(from inbox.Origin, after inbox.Position) *inbox.Page {
	pages, _ := w.log.Replay(context.Background(), []inbox.ReplayRequest{
		{Inbox: owner, From: from, After: after, MaxEntries: 3, MaxBytes: 1 << 20},
	})
	return &pages[0]
}

// moveTo fails unless only items that are gone lie between the client and target.
func (w *world) moveTo(target inbox.Position) {
	for at := target; at != w.at; at = w.before[at] {
		if at.Seq <= w.at.Seq || at != target && !w.gone[at] {
			w.t.Fatalf("a client at %v was sent %v: %v is skipped, repeated or from another history", w.at, target, at)
		}
	}
	w.at = target
}

func (w *world) take(at inbox.Position) bool {
	if w.room == 0 {
		w.owedSynced = true
		return false
	}
	if w.room--; at == w.at {
		w.t.Fatalf("%v was repeated", at)
	}
	w.moveTo(at)
	return true
}

func (w *world) Relay(at inbox.Position, _ []byte) bool { return w.take(at) }

func (w *world) Entry(entry *inbox.Entry, replayed bool) bool {
	if replayed != (entry.Seq <= w.storedBefore) {
		w.t.Fatalf("%v has replayed %v, though the stream opened at %d", entry.Position, replayed, w.storedBefore)
	}
	w.owedSynced = true
	return w.take(entry.Position)
}

func (w *world) Reset(at inbox.Position, _ string) {
	if !w.mayReset {
		w.t.Fatal("a reset came though nothing was lost")
	}
	w.at, w.owedSynced, w.storedBefore = at, true, 0
}

func (w *world) Synced(at inbox.Position, counts inbox.Counts) {
	if at != w.at && !w.gone[at] || counts.Unread != at.Seq {
		w.t.Fatalf("synced at %v with %v, for a client at %v", at, counts, w.at)
	}
	w.moveTo(at)
	w.owedSynced = false
}

func (w *world) follow(step feed.Step) {
	if step == feed.Fetch && (w.due || w.page != nil) {
		w.t.Fatal("two fetches at once")
	}
	w.due = w.due || step == feed.Fetch
	w.waiting = w.waiting || step == feed.Wait
}

func (w *world) commit(t *rapid.T) {
	message := w.log.Append(owner, make([]string, rapid.IntRange(1, 3).Draw(t, "entries"))...)
	at := inbox.Position{Seq: message.Seq, Tag: message.Tag}
	for _, entry := range message.Entries {
		next := inbox.Position{Seq: at.Seq + 1, Tag: entry.Tag}
		w.before[next], at = at, next
	}
	w.announced = append(w.announced, message)
}

func (w *world) receive(message fanout.Message) {
	w.follow(w.feed.Receive(feed.Run{After: inbox.Position{Seq: message.Seq, Tag: message.Tag}, Entries: message.Entries}, w))
}

// work does one of the things that the feed has asked for.
func (w *world) work() bool {
	switch {
	case w.page != nil:
		page := w.page
		w.page = nil
		w.follow(w.feed.Apply(page, w))
	case w.due:
		w.due, w.page = false, w.read(inbox.FromPosition, w.feed.BeginFetch())
	case w.waiting:
		w.waiting = false
		w.follow(w.feed.GapExpired())
	default:
		return false
	}
	return true
}

func (w *world) actions(rewrites bool) map[string]func(*rapid.T) {
	recent := func(t *rapid.T, length int) int {
		if length == 0 {
			t.Skip("rapid picks another action")
		}
		return length - 1 - rapid.IntRange(0, length-1).Draw(t, "age")
	}
	actions := map[string]func(*rapid.T){
		"commit":  w.commit,
		"publish": func(t *rapid.T) { w.commit(t); w.receive(w.announced[len(w.announced)-1]) },
		"receive": func(t *rapid.T) { w.receive(w.announced[recent(t, len(w.announced))]) },
		"hint":    func(t *rapid.T) { w.follow(w.feed.Hint(w.announced[recent(t, len(w.announced))].Seq + 1)) },
		"sweep": func(t *rapid.T) {
			w.heads = append(w.heads, w.head())
			w.follow(w.feed.Observe(w.heads[recent(t, len(w.heads))]))
		},
		"doubt":  func(*rapid.T) { w.follow(w.feed.Doubt()) },
		"work":   func(*rapid.T) { w.work() },
		"work 2": func(*rapid.T) { w.work(); w.work() },
		"fail": func(*rapid.T) {
			if w.page != nil {
				w.page = nil
				w.follow(w.feed.FetchFailed())
			}
		},
		"drain": func(t *rapid.T) {
			w.room = rapid.IntRange(1, 20).Draw(t, "room")
			w.follow(w.feed.Drained())
		},
		"forget": func(*rapid.T) {
			w.gone[w.head()] = true
			w.log.Forget(owner, w.head().Seq)
		},
	}
	if rewrites {
		actions["rewrite"] = func(t *rapid.T) {
			w.mayReset = true
			switch count := rapid.IntRange(1, 4).Draw(t, "count"); rapid.IntRange(0, 2).Draw(t, "how") {
			case 0:
				w.log.Prune(owner, count)
			case 1:
				w.log.RollBack(owner, count)
			default:
				w.log.Erase(owner)
			}
		}
	}
	return actions
}

// settle lets all faults end, and fails if the feed never comes to rest.
func (w *world) settle() {
	w.room = 1 << 30
	w.follow(w.feed.Drained())
	for range 10_000 {
		if !w.work() {
			return
		}
	}
	w.t.Fatal("the feed never rests")
}

func TestFeedAgainstAModel(t *testing.T) {
	lastWords := map[string]func(*world){
		"a sweep":   func(w *world) { w.follow(w.feed.Observe(w.head())) },
		"a recheck": func(w *world) { w.follow(w.feed.Doubt()) },
		"a message": func(w *world) { w.commit(w.t); w.receive(w.announced[len(w.announced)-1]) },
	}
	for name, lastWord := range lastWords {
		t.Run("caught up by "+name, rapid.MakeCheck(func(t *rapid.T) {
			w := &world{t: t, before: map[inbox.Position]inbox.Position{}, gone: map[inbox.Position]bool{}, room: 2, owedSynced: true}
			for range rapid.IntRange(0, 4).Draw(t, "earlier commits") {
				w.commit(t)
			}
			first := w.read(rapid.SampledFrom([]inbox.Origin{inbox.FromNow, inbox.FromFloor}).Draw(t, "origin"), inbox.Position{})
			w.at, w.storedBefore = first.Start, first.Head.Seq
			if rapid.Bool().Draw(t, "publish while opening") {
				lastWords["a message"](w)
			}
			w.follow(w.feed.Open(first, "", w))
			t.Repeat(w.actions(rapid.Bool().Draw(t, "rewrites")))

			lastWord(w)
			w.settle()
			if w.at != w.head() || w.feed.Position() != w.at || w.owedSynced {
				t.Fatalf("the client is at %v, the feed at %v and the log at %v; owed synced: %v", w.at, w.feed.Position(), w.head(), w.owedSynced)
			}
		}))
	}
}

// counter takes everything.
type counter struct{ relayed, others int }

func (c *counter) Relay(inbox.Position, []byte) bool   { c.relayed++; return true }
func (c *counter) Entry(*inbox.Entry, bool) bool       { c.others++; return true }
func (c *counter) Reset(inbox.Position, string)        { c.others++ }
func (c *counter) Synced(inbox.Position, inbox.Counts) { c.others++ }

func runAfter(seq int64, frameBytes int) feed.Run {
	return feed.Run{After: inbox.Position{Seq: seq}, Entries: []fanout.Entry{{Frame: make([]byte, frameBytes)}}}
}

func TestEarlyRunsAreKeptOnlyWithinBounds(t *testing.T) {
	for name, c := range map[string]struct {
		runs, frameBytes int
		fetches          bool
	}{"few": {32, 10, false}, "many": {33, 10, true}, "large": {2, 60 << 10, true}} {
		var f feed.Feed
		var sink counter
		f.Open(&inbox.Page{}, "", &sink)
		var steps []feed.Step
		for seq := c.runs; seq >= 0; seq-- {
			steps = append(steps, f.Receive(runAfter(int64(seq), c.frameBytes), &sink))
		}
		if slices.Contains(steps, feed.Fetch) != c.fetches || !c.fetches && sink.relayed != c.runs+1 {
			t.Errorf("%s: steps %v, %d relayed", name, steps, sink.relayed)
		}
	}
}

func TestFetchThatFindsNothingSendsNothing(t *testing.T) {
	var f feed.Feed
	var sink counter
	f.Open(&inbox.Page{}, "", &sink)
	f.Doubt()
	f.BeginFetch()
	if step := f.Apply(&inbox.Page{}, &sink); step != feed.Rest || sink.others != 1 {
		t.Fatalf("step %v after %d frames, want only the opening synced", step, sink.others)
	}
}
