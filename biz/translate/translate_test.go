package translate

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/trace"
)

var shop = config.NewApp("shop")

func open(t testing.TB, program string, types ...string) *Translator {
	settings := config.NewSource()
	settings.Map, settings.Types = program, types
	translator := New(settings, &config.Default().Limits, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { translator.Close() })
	return translator
}

func one(t *testing.T, translator *Translator, payload string, envelope inbox.Envelope) Result {
	t.Helper()
	result, err := translator.One(t.Context(), shop, Message{Envelope: envelope, Payload: []byte(payload), ID: "m"})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func show(result Result) string {
	var parts []string
	for _, each := range result.Events {
		parts = append(parts, fmt.Sprint(each.ID, each.Users))
	}
	if result.Err != nil {
		refusal := failure.Explain(result.Err)
		parts = append(parts, refusal.Kind.Reason+": "+refusal.Message)
	}
	return strings.Join(parts, " ")
}

func expect(t *testing.T, translator *Translator, cases map[string]string) {
	t.Helper()
	for payload, want := range cases {
		got := show(one(t, translator, payload, inbox.Envelope{}))
		if start, open := strings.CutSuffix(want, "…"); got != want && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%.80q gave %q, want %q", payload, got, want)
		}
	}
}

func TestWithoutAMap(t *testing.T) {
	const valid = `{"type": "t", "users": [1]}`
	expect(t, open(t, "", "t"), map[string]string{
		valid:                           "m[1]",
		"[" + valid + "," + valid + "]": "m[1] m:1[1]",
		`[{"specversion": "1.0", "source": "/s", "id": "7", "type": "t", "subject": "2"}]`: "/s#7[2]",
		`[{"type": "t"}, {"type": "other"}, ` + valid + `]`:                                "m:2[1] missing_field: event 1 of 3: …",
		"[]":                                    "",
		`{"type": "other", "cut": "sh`:          "",
		"[" + strings.Repeat("1,", 1000) + "1]": "request_too_large: the message is an array of 1001 events…",
		"[1,":                                   "malformed_json: …",
		"":                                      "malformed_json: …",
		"\x00\x00\x00\x00\x07ana":               "malformed_json: the message starts with a zero byte, as a schema registry's Avro and Protobuf do…",
	})
}

func TestWithAMap(t *testing.T) {
	expect(t, open(t, `.to[] | {type: (if . == "skip" then "other" else "t" end), users: [.]}`, "t"), map[string]string{
		"\uFEFF{\"to\": [\"a\", 12345678901234567890123]}\r\n":         "m[a] m:1[12345678901234567890123]",
		`{"to": ["skip", "a"]}`:                                        "m:1[a]",
		`{"to": ["a"], "large": "` + strings.Repeat("x", 1<<20) + `"}`: "m[a]",
		`{"to": []}`:               "",
		`{"to": ["a", null]}`:      "invalid_field: in the map's output: event 2 of 2: users[0] …",
		`{}`:                       "map_failed: the map failed: cannot iterate over: null",
		`{"to": ["a"]} {"to": []}`: "malformed_json: there is more after…",
		`hello`:                    "malformed_json: …",
		"{\"to\": [\"\xe9\"]}":     "malformed_json: the message is not valid UTF-8",
		"\x00\x01":                 "malformed_json: the message starts with a zero byte…",
	})
}

func TestAnInvalidOutputStatesNoTenant(t *testing.T) {
	if got := one(t, open(t, `{tenant: "wrong", users: [1]}`), "{}", inbox.Envelope{}); got.Err == nil || got.Stated.Tenant != "" {
		t.Errorf("got %+v", got)
	}
}

func TestResultsKeepTheirOrderAcrossChunks(t *testing.T) {
	messages := make([]Message, 1200)
	for i := range messages {
		messages[i] = Message{Payload: fmt.Append(nil, i), ID: "m"}
		if i%7 == 0 {
			messages[i].Payload = []byte("{bad")
		}
	}
	i := 0
	for result, err := range open(t, `{type: "t", users: [.]}`).Each(t.Context(), shop, messages) {
		if err != nil || (i%7 == 0) != (result.Err != nil) || result.Err == nil && show(result) != fmt.Sprintf("m[%d]", i) {
			t.Fatalf("message %d gave %q, %v", i, show(result), err)
		}
		i++
	}
	if i != len(messages) {
		t.Errorf("got %d results", i)
	}
}

func TestATombstoneIsNullToAMapAndElseFiltered(t *testing.T) {
	tombstone := inbox.Envelope{Key: "ana", Tombstone: true}
	if got := show(one(t, open(t, ""), "", tombstone)); got != "" {
		t.Errorf("got %q", got)
	}
	if got := show(one(t, open(t, `select(. == null) | {type: "gone", users: [$key]}`), "", tombstone)); got != "m[ana]" {
		t.Errorf("got %q", got)
	}
}

func TestBinaryCloudEventsEqualTheStructuredOne(t *testing.T) {
	const data = `{"type":"share","users":["u2"]}`
	const structured = `{"specversion": "1.0", "id": "1", "source": "/shop", "type": "t", "subject": "zoë", "traceparent": "` + trace.Example + `", "data": ` + data + `}`
	for _, translator := range []*Translator{open(t, ""), open(t, ".")} {
		want := one(t, translator, structured, inbox.Envelope{}).Events[0].Event
		for prefix, subject := range map[string]string{"ce-": "zo%C3%AB", "Ce-": "zoë", "ce_": "zoë", "cloudEvents:": "zoë", "cloudEvents_": "zoë"} {
			headers := map[string]string{"Content-Type": "application/json", "traceparent": trace.Example}
			for name, value := range map[string]string{"specversion": "1.0", "id": "1", "source": "/shop", "type": "t", "subject": subject} {
				headers[prefix+name] = value
			}
			if got := one(t, translator, data, inbox.Envelope{Headers: headers}); got.Err != nil || !reflect.DeepEqual(got.Events[0].Event, want) {
				t.Errorf("%s gave %s", prefix, show(got))
			}
			headers["Content-Type"] = "application/cloudevents+json; charset=utf-8"
			if got := one(t, translator, structured, inbox.Envelope{Headers: headers}); got.Err != nil || !reflect.DeepEqual(got.Events[0].Event, want) {
				t.Errorf("%s beside a structured event gave %s", prefix, show(got))
			}
		}
		got := show(one(t, translator, data, inbox.Envelope{Headers: map[string]string{"ce_subject": "u1"}}))
		if !strings.HasPrefix(got, "missing_field: specversion") {
			t.Errorf("a subject alone gave %q", got)
		}
	}
}

func TestWhatAnInvalidEventStates(t *testing.T) {
	for payload, want := range map[string]Stated{
		`{bad`:          {},
		`["users", 42]`: {},
		`{"type": "t"}`: {eventType: "t", Tenant: "default"},
		`{"data": {"tenant": "no"}, "Users": [42, "a"], "tenant": 7}`: {Tenant: "7", Users: []string{"42", "a"}},
		`{"users": "42", "tenant": "acme", oops`:                      {Tenant: "acme"},
		`{"title": "say "hi"", "tenant": "acme"}`:                     {},
	} {
		if got := readStated([]byte(payload)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, want %+v", payload, got, want)
		}
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(`[{"type": "t", "users": [1], "tenant": null}]`, "ce_specversion", "1.0")
	f.Add(`{"type": {}, "users": [[`, "ce-subject", `"%zz\"`)
	translator := open(f, "")
	f.Fuzz(func(t *testing.T, payload, name, value string) {
		result := one(t, translator, payload, inbox.Envelope{Headers: map[string]string{name: value}})
		if result.Err != nil && failure.Explain(result.Err).Kind.Status >= 500 {
			t.Errorf("got %v", result.Err)
		}
	})
}
