package source_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
	"github.com/belfry-gateway/belfry/source"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const patience = time.Minute

var roomy = source.Limits{BatchEntries: 100, BatchBytes: 1 << 20, EntryBytes: 1 << 20, Lease: patience}

// log is a producer's side of a source.
type log interface {
	// open returns the source as one more replica has it.
	open(t *testing.T, limits source.Limits) source.Source
	add(t *testing.T, payloads ...string)
}

// freezable is a log whose client keeps a connection alive by itself, so that a
// reader is silent only while that connection is frozen.
type freezable interface {
	openFreezable(t *testing.T, limits source.Limits) (opened source.Source, freeze, thaw func())
}

var behaviours = map[string]func(t *testing.T, l log){
	"entries come once and in order, while earlier ones are in hand": func(t *testing.T, l log) {
		limits := roomy
		limits.BatchEntries = 2
		reader := acquire(t, l.open(t, limits))
		l.add(t, "1", `"Zoë  \u0000"`, "3")
		first := expect(t, reader, "1", `"Zoë  \u0000"`)
		second := expect(t, reader, "3")
		if first[0].Redelivered || first[0].Inherited || first[0].Position == first[1].Position {
			t.Errorf("new entries are %+v", first)
		}
		expectBacklog(t, reader, 3)
		must(t, reader.Ack(t.Context(), first))
		expectBacklog(t, reader, 1)
		must(t, reader.Ack(t.Context(), second))
		expectBacklog(t, reader, 0)
	},
	"a fetch waits for an entry or for its context": func(t *testing.T, l log) {
		opened := l.open(t, roomy)
		reader := acquire(t, opened)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if entries, err := reader.Fetch(ctx); err == nil {
			t.Fatalf("an empty log gave %v", entries)
		}
		must(t, reader.Release(t.Context()))

		reader = acquire(t, opened)
		added := make(chan struct{})
		time.AfterFunc(100*time.Millisecond, func() {
			defer close(added)
			l.add(t, "1")
		})
		expect(t, reader, "1")
		<-added
	},
	"a release hands over what is not acknowledged": func(t *testing.T, l log) {
		one, other := l.open(t, roomy), l.open(t, roomy)
		reader := acquire(t, one)
		l.add(t, "1", "2")
		must(t, reader.Ack(t.Context(), expect(t, reader, "1", "2")[:1]))
		must(t, reader.Renew(t.Context()))
		expectKeptOut(t, other)
		must(t, reader.Release(t.Context()))
		must(t, one.Close())
		if entry := expect(t, acquire(t, other), "2")[0]; !entry.Redelivered && !entry.Inherited {
			t.Errorf("%+v passes for new", entry)
		}
	},
	"a silent reader loses its lease, and wakes without skipping": func(t *testing.T, l log) {
		limits := roomy
		limits.Lease = time.Second
		opened, freeze, thaw := openFreezable(t, l, limits)
		frozen := acquire(t, opened)
		l.add(t, "1")
		expect(t, frozen, "1")
		freeze()
		l.add(t, "2")
		successor := acquire(t, l.open(t, limits))
		expect(t, successor, "1", "2")

		thaw()
		l.add(t, "3")
		if entries, err := frozen.Fetch(t.Context()); err == nil && string(entries[0].Payload) != "2" {
			t.Errorf("the old reader skipped to %s", entries[0].Payload)
		}
		if frozen.Renew(t.Context()) == nil {
			t.Error("the old reader renewed a lease that it had lost")
		}
		expect(t, successor, "3")
	},
	"batches and entries are bounded in bytes": func(t *testing.T, l log) {
		reader := acquire(t, l.open(t, source.Limits{BatchEntries: 100, BatchBytes: 150, EntryBytes: 200, Lease: patience}))
		medium, huge := `"`+strings.Repeat("m", 98)+`"`, `"`+strings.Repeat("é", hugeBytes(l)/2)+`"`
		l.add(t, medium, medium, huge, "4")
		expect(t, reader, medium, medium)
		if entry := expect(t, reader, huge[:200])[0]; entry.Size != len(huge) || entry.Redelivered {
			t.Errorf("the size is %d of %d, and redelivered is %v", entry.Size, len(huge), entry.Redelivered)
		}
		expect(t, reader, "4")
	},
}

func runSuite(t *testing.T, newLog func(t *testing.T) log) {
	for name, behaviour := range behaviours {
		t.Run(name, func(t *testing.T) { behaviour(t, newLog(t)) })
	}
}

func openFreezable(t *testing.T, l log, limits source.Limits) (opened source.Source, freeze, thaw func()) {
	if f, ok := l.(freezable); ok {
		return f.openFreezable(t, limits)
	}
	return l.open(t, limits), func() {}, func() {}
}

// hugeBytes is the size of a message that is far too large, but that the log takes.
func hugeBytes(l log) int {
	if capped, ok := l.(interface{ maxBytes() int }); ok {
		return capped.maxBytes() / 2
	}
	return 2 << 20
}
