package event_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/internal/errs"
)

func cloudEvent(members string) string {
	return `{"specversion":"1.0","type":"order.shipped","source":"/orders",` + members + `}`
}

func TestCloudEventIsThePlainEventWithItsSourceInTheID(t *testing.T) {
	plain := parse(t, `{"id":"/orders#7","type":"order.shipped","tenant":"acme","users":["42"],"title":"Sent",
		"data":{"n":1.10},"occurred_at":"2027-01-05T08:00:00Z","expires_at":"2999-01-01T00:00:00Z"}`)
	for _, data := range []string{`"data":{"n": 1.10}`, `"data_base64":"eyJuIjogMS4xMH0="`} {
		got := parse(t, cloudEvent(data+`,"id":"7","subject":"42","tenant":"acme","title":"Sent","datacontenttype":"application/json",
			"time":"2027-01-05T09:00:00+01:00","expiresat":"2999-01-01T00:00:00Z","partitionkey":"p"`))
		if !reflect.DeepEqual(got.Event, plain.Event) || got.UnknownFields != 1 {
			t.Errorf("got %+v\nwant %+v", got, plain)
		}
	}
}

func TestCloudEventIDThatDoesNotFitIsHashed(t *testing.T) {
	seen := map[string]bool{}
	for _, id := range []string{strings.Repeat("x", 300), strings.Repeat("x", 301), "é"} {
		got := parse(t, cloudEvent(`"subject":42,"id":"`+id+`"`)).ID
		if event.CheckID("id", got) != nil || seen[got] {
			t.Errorf("%q became %q", id, got)
		}
		seen[got] = true
	}
}

func TestCloudEventRefusalsNameTheAttribute(t *testing.T) {
	for raw, want := range map[string]struct {
		kind  *errs.Kind
		field string
	}{
		cloudEvent(`"id":"1"`):                                  {errs.MissingField, "subject"},
		cloudEvent(`"subject":"42"`):                            {errs.MissingField, "id"},
		cloudEvent(`"id":"1","subject":"42","time":"noon"`):     {errs.InvalidField, "time"},
		cloudEvent(`"id":"1","subject":"42","data_base64":"/"`): {errs.InvalidField, "data_base64"},
		`{"specversion":"0.3"}`:                                 {errs.InvalidField, "specversion"},
	} {
		_, err := event.Parse([]byte(raw), options())
		expectRefusal(t, err, want.kind, want.field, want.field)
	}
}
