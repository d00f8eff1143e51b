package event_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

func importOptions() event.Options {
	return event.Options{App: config.NewApp("shop"), Limits: &config.Default().Limits}
}

func importOne(t *testing.T, fields string) event.Parsed {
	t.Helper()
	batch, err := event.ParseImport([]byte(`[{"type":"t",`+fields+`}]`), importOptions())
	if err != nil {
		t.Fatal(err)
	}
	return batch[0]
}

func TestAnImportKeepsItsPast(t *testing.T) {
	at := time.Date(2020, 3, 1, 9, 0, 0, 0, time.UTC)
	for fields, want := range map[string]inbox.Import{
		`"read":null,"delivery":"durable","everyone":false`:    {},
		`"created_at":"2020-03-01 10:00:00+01","Read":true`:    {CreatedAt: at, Seen: true, Read: true},
		`"seen":1,"read":0,"archived":1`:                       {Seen: true, Archived: true},
		`"created_at":"0001-01-01T00:00:00Z","archived":false`: {},
	} {
		if got := importOne(t, `"users":[42],`+fields); got.Err != nil || *got.Event.Import != want {
			t.Errorf("%s: got %+v, %v", fields, got.Event, got.Err)
		}
	}
}

func TestAnImportRefusesByNameWhatMakesNoSenseThere(t *testing.T) {
	for fields, want := range map[string]string{
		`"topic":"news"`: "topic", `"everyone":true`: "everyone", `"title":"nobody"`: "users",
		`"users":[1],"except":[2]`:                        "except",
		`"users":[1],"delivery":"live"`:                   "delivery",
		`"users":[1],"deliver_at":"2030-01-01T00:00:00Z"`: "deliver_at",
		`"users":[1],"escalate":{"after":"1m"}`:           "escalate",
		`"users":[1],"created_at":"2999-01-01T00:00:00Z"`: "created_at",
		`"users":[1],"created_at":"1970-01-01T00:00:00Z"`: "created_at",
		`"users":[1],"created_at":"2020-03-01 09:00:00"`:  "created_at",
		`"users":[1],"read":"yes"`:                        "read",
		`"users":[1],"readAt":true`:                       "readAt",
		`"users":[1],"specversion":"1.0"`:                 "specversion",
		`"users":[1],"id":""`:                             "id",
	} {
		if refusal, refused := errors.AsType[*errs.Error](importOne(t, fields).Err); !refused || refusal.Field != want {
			t.Errorf("%s: got %v, want a refusal of %s", fields, refusal, want)
		}
	}
}

func TestAnImportWithoutAnIDIsNamedByItsContentAndTimes(t *testing.T) {
	const first = `"users":[1],"title":"a","created_at":"2020-03-01T09:00:00Z"`
	original := importOne(t, first).Event
	// Stored ids must stay the same from one release to the next.
	if original.ID != "import-e0362e2c38870fab5d0840f70c80a5a2" {
		t.Errorf("the id is %s", original.ID)
	}
	for fields, repeats := range map[string]bool{
		`"created_at":"2020-03-01T10:00:00+01:00", "title":"a", "users":["1"], "read":true`: true,
		`"users":[1],"title":"a","created_at":"2020-03-01T09:00:01Z"`:                       false,
		`"users":[2],"title":"a","created_at":"2020-03-01T09:00:00Z"`:                       false,
		first + `,"body":"b"`: false, first + `,"occurred_at":"2020-01-01T00:00:00Z"`: false,
	} {
		if other := importOne(t, fields).Event; (other.ID == original.ID) != repeats || repeats && other.Fingerprint != original.Fingerprint {
			t.Errorf("%s: got the id %s", fields, other.ID)
		}
	}
}

func FuzzParseImport(f *testing.F) {
	f.Add(`{"type":"t","users":[1],"created_at":"2020-03-01T09:00:00Z","read":1,"data":{"a":[1]}}`)
	f.Add(`{"ID":7,"type":"t","users":["a"],"topic":null,"\u0074itle":"x"}`)
	f.Fuzz(func(t *testing.T, line string) {
		ids := func() (ids string) {
			batch, _ := event.ParseImport([]byte("["+line+"]"), importOptions())
			for _, parsed := range batch {
				if parsed.Err != nil {
					continue
				}
				if e := parsed.Event; e.Live || e.Import == nil || len(e.Users) == 0 || !e.DeliverAt.IsZero() {
					t.Fatalf("accepted %+v", e)
				}
				ids += fmt.Sprintln(parsed.Event.ID)
			}
			return ids
		}
		if first, second := ids(), ids(); first != second {
			t.Fatalf("got %s, then %s", first, second)
		}
	})
}
