package ingest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/trace"
	"github.com/belfry-gateway/belfry/source"
)

func awayUntil(back time.Time) error {
	if time.Now().Before(back) {
		return inbox.ErrUnavailable
	}
	return nil
}

func TestAnOutageOfTheStoreOnlyPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, back := newWorld(durable("a"), "{bad", durable("b")), time.Now().Add(time.Hour)
		w.beforeAppend = func([]*inbox.Event) error { return awayUntil(back) }
		w.beforeLetters = func() error { return awayUntil(back.Add(time.Minute)) }
		consumer := w.start(t)
		w.expect(t, 5*time.Second, "", 0)
		expectMetric(t, consumer.metrics.lag, 3)
		w.expect(t, time.Hour+30*time.Second, "a b", 0)
		if !consumer.Up() {
			t.Error("the store's outage counts against the source")
		}
		w.expect(t, time.Minute, "a b", 3)
		if len(w.letters) != 1 || w.letters[0].Attempts != 1 || w.turns < 2 {
			t.Errorf("after %d turns the letters are %+v", w.turns, w.letters)
		}
	})
}

func TestWhatCanNeverBeStoredBecomesADeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(
			`{"id": "x", "type": "t", "users": ["42"], "title": "a", "future": 1}`,
			`{"id": "x", "type": "t", "users": ["42"], "title": "other"}`,
			`{"type": "no good", "tenant": "acme", "users": [7], "traceparent": "`+trace.Example+`"}`,
			durable("poison"),
		)
		w.add(source.Entry{Payload: []byte(`{"users": ["1", "2`), Size: 1 << 30})
		w.add(source.Entry{Payload: []byte(`{"user":"42"}`), Defect: "no event"})
		w.add(source.Entry{Trimmed: true})
		w.add(source.Entry{Payload: []byte(durable("b"))})
		w.beforeAppend = func(events []*inbox.Event) error {
			if slices.ContainsFunc(events, func(event *inbox.Event) bool { return event.Title == "poison" }) {
				return inbox.ErrRolledBack
			}
			return nil
		}
		consumer := w.start(t)
		w.expect(t, time.Minute, "a b", 8)

		var got []string
		for i, letter := range w.letters {
			got = append(got, fmt.Sprint(letter.Reason, " ", letter.Attempts, " ", letter.Tenant, letter.Users, letter.TraceID))
			if string(letter.Payload) != string(w.entries[1+i].Payload) || letter.App != "shop" || letter.Source != "orders" || letter.Key == "" {
				t.Errorf("got %+v", letter)
			}
		}
		want := []string{
			"id_conflict 1 default[42]", "invalid_field 1 acme[7]" + trace.ID(trace.Example), "internal 5 default[42]",
			"event_too_large 1 []", "missing_field 1 default[]",
		}
		for i, letter := range w.letters {
			if valid := i == 0 || i == 2; letter.Exact != valid {
				t.Errorf("letter %d has Exact %v", i, letter.Exact)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		expectMetric(t, consumer.metrics.outcomes[outcomeDead], 5)
		expectMetric(t, consumer.metrics.outcomes[outcomeTrimmed], 1)
		expectMetric(t, consumer.metrics.outcomes[outcomePublished], 2)
		expectMetric(t, consumer.metrics.unknownFields, 1)
	})
}

func TestALetterWithAnActorIsSearchedByErasures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(`{"id": "x", "type": "t", "users": ["42"], "title": "a"}`, `{"id": "x", "type": "t", "users": ["42"], "actor": {"id": "7"}}`)
		w.start(t)
		w.expect(t, time.Second, "a", 2)
		if len(w.letters) != 1 || w.letters[0].Exact {
			t.Errorf("the letters are %+v", w.letters)
		}
	})
}

func TestTheTypeFilterCoversInvalidEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(durable("a"), `{"type": "audit", "users": ["42"]}`, `{"type": "audit", "row": 1}`, `{"type": "t"}`, "{bad")
		w.settings.Types = []string{"t"}
		consumer := w.start(t)
		w.expect(t, time.Second, "a", 5)
		expectMetric(t, consumer.metrics.outcomes[outcomeFiltered], 2)
		expectMetric(t, consumer.metrics.outcomes[outcomeDead], 2)
	})
}

func TestALiveEventKeepsItsPlaceAndIsNeverRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, back := newWorld(live("old"), durable("a"), live("typing"), durable("b")), time.Now().Add(7*time.Second)
		w.fetched = 1
		w.beforeAppend = func([]*inbox.Event) error { return awayUntil(back) }
		consumer := w.start(t)
		w.expect(t, time.Minute, "a typing b", 4)
		expectMetric(t, consumer.metrics.outcomes[outcomeDropped], 1)
		expectMetric(t, consumer.metrics.redeliveries, 1)
		expectMetric(t, consumer.metrics.slow, 3)
	})
}

func TestStopFinishesWhatIsInHandAndFetchesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(durable("a"), durable("b"), durable("c"), durable("d"))
		w.settings.BatchSize = 1
		w.beforeAppend = func([]*inbox.Event) error {
			time.Sleep(time.Second)
			return nil
		}
		consumer := w.start(t)
		synctest.Wait()
		if w.fetched != 2 {
			t.Errorf("%d batches were fetched during the first commit, want it and the next", w.fetched)
		}
		consumer.Stop()
		w.expect(t, 0, "a b", 2)
	})
}

func TestStopDoesNotWaitOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(durable("a"))
		w.beforeAppend = func([]*inbox.Event) error { return inbox.ErrUnavailable }
		consumer := w.start(t)
		synctest.Wait()
		started := time.Now()
		consumer.Stop()
		if took := time.Since(started); took > finishGrace {
			t.Errorf("stopping took %s", took)
		}
		w.expect(t, 0, "", 0)
	})
}

func TestHealthFollowsTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		consumer := w.start(t)
		for _, step := range []struct {
			err    error
			up     bool
			active float64
		}{{nil, true, 1}, {errors.New("refused"), false, 0}, {source.ErrTaken, true, 0}, {errors.New("refused"), false, 0}, {nil, true, 1}} {
			w.with(func() { w.sourceErr = step.err })
			time.Sleep(source.DefaultLease)
			if consumer.Up() != step.up {
				t.Errorf("with %v, up is %v", step.err, !step.up)
			}
			expectMetric(t, consumer.metrics.active, step.active)
		}
	})
}

// Three readers at once are worse than any lost lease.
func TestOrderHoldsWithoutALease(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			w, random := newWorld(), rand.New(rand.NewPCG(seed, 0))
			var titles []string
			for i := range 60 {
				titles = append(titles, strconv.Itoa(i))
				w.add(source.Entry{Payload: []byte(durable(titles[i]))})
			}
			w.settings.BatchSize = 1 + random.IntN(9)
			w.beforeAppend = func([]*inbox.Event) (err error) {
				var pause time.Duration
				w.with(func() {
					pause = time.Duration(random.ExpFloat64() * float64(time.Second))
					err = []error{nil, nil, nil, inbox.ErrUnavailable, errors.Join(inbox.ErrBusy, inbox.ErrRolledBack)}[random.IntN(5)]
				})
				time.Sleep(pause)
				return err
			}
			for range 3 {
				w.start(t)
			}
			w.expect(t, 10*time.Minute, strings.Join(titles, " "), len(titles))
		})
	}
}

func TestDerivedIDs(t *testing.T) {
	id := func(name, position, payload string) string {
		return deriveID(name, &source.Entry{Position: position, Payload: []byte(payload)})
	}
	// From printf 'orders\0{}' | sha256sum. Another form would store entries again after an upgrade.
	first := id("orders", "1-0", "{}")
	if first != "1-0:f244f9e10513386cb7df5027e6209e82" {
		t.Errorf("got %s", first)
	}
	if slices.Contains([]string{id("other", "1-0", "{}"), id("orders", "1-1", "{}"), id("orders", "1-0", "{ }")}, first) {
		t.Error("distinct entries share an id")
	}
	if first == deriveID("orders", &source.Entry{Position: "1-0", Scope: "topic", Payload: []byte("{}")}) {
		t.Error("entries of two topics share an id")
	}
}

func TestTheSameFailureOnEveryEntryIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const foreign, failing = `{"assignee": "ana"}`, "every entry of a source fails"
		w := newWorld(slices.Repeat([]string{foreign, foreign, foreign, foreign, durable("a")}, 2)...)
		w.start(t)
		w.expect(t, time.Second, "a a", 10)
		if w.logged.count(failing) != 0 {
			t.Error("a source that stores events counts as failing")
		}
		w.with(func() {
			for range 1000 {
				w.add(source.Entry{Payload: []byte(foreign)})
			}
		})
		w.expect(t, time.Second, "a a", 1010)
		if w.logged.count(failing) != 1 || w.logged.count("becomes a dead letter") != 12 || w.logged.count("ana") != 0 {
			t.Errorf("the log is %s", &w.logged.text)
		}
	})
}

func TestAnonymousMessagesAreCountedAndWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		for _, payload := range []string{durable("a"), durable("b"), `{"id": "own", "type": "t", "users": ["42"], "title": "c"}`} {
			w.add(source.Entry{Payload: []byte(payload), Anonymous: true})
		}
		consumer := w.start(t)
		w.expect(t, time.Second, "a b c", 3)
		expectMetric(t, consumer.metrics.anonymous, 2)
		if got := w.logged.count("store it twice"); got != 1 {
			t.Errorf("%d warnings", got)
		}
	})
}

func TestAFetchOfManyEventsIsSettledInParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thousand := "[" + strings.Repeat(durable("a")+",", 999) + durable("z") + "]"
		w, release := newWorld(slices.Repeat([]string{thousand}, 6)...), make(chan struct{})
		w.beforeAppend = func(events []*inbox.Event) error {
			if strings.HasPrefix(events[0].ID, "4:") {
				<-release
			}
			return nil
		}
		w.start(t)
		synctest.Wait()
		if w.acked != 4 || len(w.known) != batchEvents {
			t.Errorf("%d entries were acknowledged, and %d events stored", w.acked, len(w.known))
		}
		close(release)
		synctest.Wait()
		if w.acked != 6 || len(w.known) != 6000 {
			t.Errorf("%d entries were acknowledged, and %d events stored", w.acked, len(w.known))
		}
	})
}

func TestAMessageThatTranslatesDifferentlyIsStillARepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(durable("a"))
		w.known[deriveID(w.settings.Name, &w.entries[0])] = inbox.Fingerprint{1}
		consumer := w.start(t)
		w.expect(t, time.Second, "", 1)
		expectMetric(t, consumer.metrics.outcomes[outcomeRepeated], 1)
	})
}
