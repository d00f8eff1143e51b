package ingest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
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
			"event_too_large 1 default[1]", "missing_field 1 default[42]",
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
}

func TestSalvage(t *testing.T) {
	for payload, want := range map[string]clues{
		``:              {},
		`{bad`:          {},
		`["users", 42]`: {},
		`{"type": "t"}`: {eventType: "t", tenant: "default"},
		`{"data": {"users": ["no"], "tenant": "no"}, "Users": [42, null, "", "a", ["no"], 42], "tenant": 7}`: {tenant: "7", users: []string{"42", "a"}},
		`{"title": "users", "users": "42", "tenant": "acme", oops`:                                           {tenant: "acme", users: []string{"42"}},
		`{"specversion": "0.3", "subject": "42", "tenant": "acme"}`:                                          {tenant: "acme", users: []string{"42"}},
		"\uFEFF{\"title\": \"\xff\", \"userId\": 42}":                                                        {tenant: "default", users: []string{"42"}},

		`{"type": "t", "users": ["42"], "title": "say "hi"", "tenant": "acme"}`: {eventType: "t", tenant: "acme", users: []string{"42"}},
		`{"title": 'hi', "Users": [42, "a"], "data": {"users": ["no"]}}`:        {tenant: "default", users: []string{"42", "a"}},
		`"{\"type\": \"t\", \"tenant\": \"acme\", \"users\": [\"42\"]}"`:        {eventType: "t", tenant: "acme", users: []string{"42"}},
		`[{"type": "t", "tenant": "acme", "users": ["42"]}]`:                    {tenant: "acme", users: []string{"42"}},
		`{"tenant": "acme", "users": "[\"42\", 7]"}`:                            {tenant: "acme", users: []string{"42", "7"}},
	} {
		if got := salvage([]byte(payload)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, want %+v", payload, got, want)
		}
	}
}
