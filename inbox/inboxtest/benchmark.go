package inboxtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belfry-gateway/belfry/inbox"
)

// Benchmark measures what an inbox's size costs. With -short, inboxes are tiny.
func Benchmark(b *testing.B, create func(testing.TB) Database) {
	small, large := 1000, 10_000
	if testing.Short() {
		small, large = 60, 120
	}
	b.Run("InboxSize", func(b *testing.B) { benchmarkSizes(b, create(b), small, large) })
	b.Run("MarkAllRead", func(b *testing.B) { benchmarkMarkAll(b, create(b), large) })
	b.Run("Muting", func(b *testing.B) { benchmarkMuting(b, create(b), 20*large) })
	b.Run("Snoozes", func(b *testing.B) { benchmarkSnoozes(b, create(b), large) })
	b.Run("Groups", func(b *testing.B) { benchmarkGroups(b, create(b)) })
}

// benchmarkSizes times each operation on two inboxes in turns, so that both meet
// the same noise. Only their oldest 50 items are unread, the hard case for a filter.
func benchmarkSizes(b *testing.B, db Database, sizes ...int) {
	f := newFixture(b, db)
	for _, size := range sizes {
		user := fmt.Sprint(size)
		for batch := range slices.Chunk(numbered(user+"-", size), 500) {
			var events []*inbox.Event
			for i, id := range batch {
				events = append(events, with(typical(id, user), func(e *inbox.Event) { e.Category = fmt.Sprint(i % 5) }))
			}
			f.publish(events...)
		}
		f.act(acme.Inbox(user), inbox.ActionRead, upTo(int64(size)))
		f.act(acme.Inbox(user), inbox.ActionUnread, upTo(50))
	}
	published := 0
	for _, operation := range []struct {
		name string
		run  func(f *fixture, user string)
	}{
		{"list", func(f *fixture, user string) { f.list(acme.Inbox(user), inbox.Query{Limit: 50}) }},
		{"unread", func(f *fixture, user string) {
			f.list(acme.Inbox(user), inbox.Query{Limit: 50, Status: inbox.ListUnread})
		}},
		{"counts", func(f *fixture, user string) { f.head(acme.Inbox(user)) }},
		{"categories", func(f *fixture, user string) { f.categories(acme.Inbox(user)) }},
		{"publish", func(f *fixture, user string) {
			published++
			f.publish(typical(fmt.Sprint(published), user))
		}},
	} {
		b.Run(operation.name, func(b *testing.B) {
			f := &fixture{TB: b, ctx: f.ctx, store: f.store}
			took := make([][]time.Duration, len(sizes))
			for b.Loop() {
				for i, size := range sizes {
					started := time.Now()
					operation.run(f, fmt.Sprint(size))
					took[i] = append(took[i], time.Since(started))
				}
			}
			b.ReportMetric(percentile(took[0], 50), "small-p50-ms")
			b.ReportMetric(percentile(took[1], 50), "large-p50-ms")
			b.ReportMetric(percentile(took[1], 50)/percentile(took[0], 50), "large/small")
		})
	}
}

// benchmarkMarkAll times publishes to another inbox, in quiet and while a large
// one is being marked read.
func benchmarkMarkAll(b *testing.B, db Database, size int) {
	f := newFixture(b, db)
	f.fill("alice", "e", size)
	var quiet, during, marking []time.Duration
	publish := func() time.Duration {
		started := time.Now()
		f.publish(typical(fmt.Sprint(len(quiet)+len(during)), "bob"))
		return time.Since(started)
	}
	for b.Loop() {
		for range 20 {
			quiet = append(quiet, publish())
		}
		var marker errgroup.Group
		done := make(chan struct{}, 1)
		marker.Go(func() error {
			started := time.Now()
			_, err := f.store.Act(f.ctx, alice, inbox.ActionRead, upTo(int64(size)))
			marking = append(marking, time.Since(started))
			done <- struct{}{}
			return err
		})
		for first := true; first || len(done) == 0; first = false {
			during = append(during, publish())
		}
		f.must(marker.Wait())
		f.act(alice, inbox.ActionUnread, upTo(int64(size)))
	}
	b.ReportMetric(percentile(marking, 50), "mark-ms")
	b.ReportMetric(percentile(quiet, 50), "quiet-p50-ms")
	b.ReportMetric(percentile(quiet, 99), "quiet-p99-ms")
	b.ReportMetric(percentile(during, 50), "during-p50-ms")
	b.ReportMetric(percentile(during, 99), "during-p99-ms")
}

// benchmarkSnoozes times the return of one item to each of many inboxes, all due at once.
func benchmarkSnoozes(b *testing.B, db Database, size int) {
	f := newFixture(b, db)
	users := numbered("u", size)
	for batch := range slices.Chunk(users, 500) {
		var events []*inbox.Event
		for _, user := range batch {
			events = append(events, typical(user, user))
		}
		f.publish(events...)
	}
	for b.Loop() {
		b.StopTimer()
		seq := f.head(acme.Inbox(users[0])).Seq
		for _, user := range users {
			f.snooze(acme.Inbox(user), time.Now(), seq)
		}
		b.StartTimer()
		f.start(f.store, inbox.Background{})
		f.awaitJobs()
		f.must(f.store.Stop(f.ctx))
		f.takeCommits()
	}
	b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "items/s")
}

// benchmarkGroups stores groups of plain events from one writer.
func benchmarkGroups(b *testing.B, db Database) {
	f := newFixture(b, db)
	users, published := numbered("u", 2000), 0
	for _, size := range []int{1, 32, 500} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			events := make([]*inbox.Event, size)
			for b.Loop() {
				for i := range events {
					published++
					events[i] = typical(fmt.Sprint(published), users[published*7%len(users)])
				}
				if _, err := f.store.Append(f.ctx, events); err != nil {
					b.Fatal(err)
				}
				f.takeCommits()
			}
			b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

var typicalData = []byte(`"` + strings.Repeat("x", 254) + `"`)

func typical(id, user string) *inbox.Event {
	return with(Event(id, user), func(e *inbox.Event) { e.Data = typicalData })
}

func percentile(times []time.Duration, percent int) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)*percent/100].Seconds() * 1000
}
