package event_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/conn/frame"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/trace"
)

func options() event.Options {
	app := config.NewApp("shop")
	app.Webhook.URL = "http://127.0.0.1/hook"
	return event.Options{App: app, Limits: &config.Default().Limits}
}

// with returns a valid event that has more members.
func with(members string) string {
	return `{"id":"e","type":"t","users":["42"],` + members + `}`
}

func parse(t *testing.T, raw string) *event.Event {
	t.Helper()
	parsed, err := event.Parse([]byte(raw), options())
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return parsed
}

func expectRefusal(t *testing.T, err error, kind *errs.Kind, field, mention string) {
	t.Helper()
	refusal, ok := errors.AsType[*errs.Error](err)
	if !ok || refusal.Kind != kind || refusal.Field != field || !strings.Contains(refusal.Message, mention) {
		t.Fatalf("got %#v (%v), want %s on %q mentioning %q", refusal, err, kind.Reason, field, mention)
	}
}

func TestSpellingsOfOneEventAreTheSame(t *testing.T) {
	clean := parse(t, `{"id":"e","type":"t","users":["42"],"title":"é","data":{"a":[1,"x y"]},"expires_at":"2027-01-05T08:00:00Z"}`)
	for name, raw := range map[string]string{
		"byte order mark, CRLF": "\uFEFF{\r\n \"id\": \"e\",\r\n\t\"type\": \"t\", \"users\": [ \"42\" ], \"title\": \"é\",\r\n \"data\": {\r\n \"a\": [ 1, \"x y\" ] }, \"expires_at\": \"2027-01-05T08:00:00Z\"\r\n}\r\n",
		"letter case":           `{"ID":"e","Type":"t","Users":["42"],"TITLE":"é","Data":{"a":[1,"x y"]},"Expires_At":"2027-01-05t08:00:00z"}`,
		"integers and repeats":  `{"id":"e","type":"t","users":[42,"42"],"title":"\u00e9","data":{"a":[1,"x y"]},"expires_at":"2027-01-05 09:00:00+01:00"}`,
		"nulls and defaults":    `{"id":"e","type":"t","users":["42"],"topic":null,"everyone":false,"body":null,"extra":null,"tenant":"default","delivery":"durable","schema_version":1,"title":"é","data":{"a":[1,"x y"]},"expires_at":"2027-01-05T08:00:00.000000Z"}`,
	} {
		if parsed := parse(t, raw); !reflect.DeepEqual(parsed, clean) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, parsed, clean)
		}
	}
	if want := time.Date(2027, 1, 5, 8, 0, 0, 0, time.UTC); clean.ExpiresAt != want || clean.Tenant.Name != "default" || clean.Tenant.App != "shop" {
		t.Errorf("got %+v", clean)
	}
}

func TestTextAndDataAreKept(t *testing.T) {
	const data = `{"id":9007199254740993,"p":1.10,"o":{},"a":[],"h":"<b> \" \\","s":"\ud800","id":"\u0000"}`
	parsed := parse(t, with(`"title":"a\u0000b\nc","data":`+data))
	if string(parsed.Data) != data || parsed.Title != "a\x00b\nc" {
		t.Fatalf("data %s, title %q", parsed.Data, parsed.Title)
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	for _, test := range []struct {
		raw            string
		kind           *errs.Kind
		field, mention string
	}{
		{``, errs.MalformedJSON, "", "empty"},
		{`[]`, errs.MalformedJSON, "", "object"},
		{`{bad`, errs.MalformedJSON, "", "byte 1"},
		{`{"type":"t"`, errs.MalformedJSON, "", "ends too early"},
		{`{"type":"t",}`, errs.MalformedJSON, "", "malformed"},
		{with(`"title":"x"`) + `{}`, errs.MalformedJSON, "", "more after"},
		{"\xff\xfe{\x00", errs.MalformedJSON, "", "UTF-16"},
		{`{"users":["1"]}`, errs.MissingField, "type", "required"},
		{`{"type":"a b","users":["1"]}`, errs.InvalidField, "type", "._:/-"},
		{`{"type":"t"}`, errs.MissingField, "users", `["42"]`},
		{`{"type":"t","userId":"42"}`, errs.UnknownField, "userId", `"users": ["42"]`},
		{`{"type":"t","users":"42"}`, errs.InvalidField, "users", `"users": ["42"]`},
		{`{"type":"t","users":[]}`, errs.InvalidField, "users", "at least one"},
		{`{"type":"t","users":[4.2]}`, errs.InvalidField, "users[0]", "4.2"},
		{`{"type":"t","users":[null]}`, errs.InvalidField, "users[0]", "null"},
		{`{"type":"t","users":["1",""]}`, errs.InvalidField, "users[1]", "empty"},
		{`{"type":"t","users":["a\tb"]}`, errs.InvalidField, "users[0]", "control"},
		{`{"type":"t","users":["1"],"id":"é"}`, errs.InvalidField, "id", "ASCII"},
		{`{"type":"t","users":[` + users(event.MaxUsers+1) + `]}`, errs.InvalidField, "users", "10000"},
		{with(`"Type":"u"`), errs.InvalidField, "type", "more than once"},
		{with(`"tenant":""`), errs.InvalidField, "tenant", "empty"},
		{with(`"topic":"x"`), errs.InvalidField, "topic", "users"},
		{with(`"everyone":true`), errs.InvalidField, "everyone", "users"},
		{with(`"titel":"x"`), errs.UnknownField, "titel", "title"},
		{with(`"title":7`), errs.InvalidField, "title", "string"},
		{with(`"title":"` + "\xff" + `"`), errs.InvalidField, "title", "UTF-8"},
		{with(`"body":"\ud800"`), errs.InvalidField, "body", "surrogate"},
		{with(`"data":["` + "\xc3" + `"]`), errs.InvalidField, "data", "UTF-8"},
		{with(`"data":` + nested(64)), errs.NestingTooDeep, "data", "64"},
		{with(`"data":` + nested(20_000)), errs.NestingTooDeep, "", "deep"},
		{with(`"delivery":"fast"`), errs.InvalidField, "delivery", "durable, live"},
		{with(`"delivery":"live","key":"k"`), errs.InvalidField, "key", "durable"},
		{with(`"delivery":"live","deliver_at":"2999-01-01T00:00:00Z"`), errs.InvalidField, "deliver_at", "durable"},
		{with(`"delivery":"live","escalate":{"after":"1m"}`), errs.InvalidField, "escalate", "durable"},
		{with(`"expires_at":"2027-01-05T09:00:00"`), errs.InvalidField, "expires_at", "+01:00"},
		{with(`"expires_at":1799136000`), errs.InvalidField, "expires_at", "+01:00"},
		{with(`"occurred_at":"9999-12-31T23:59:59-05:00"`), errs.InvalidField, "occurred_at", "RFC 3339"},
		{with(`"deliver_at":"2999-01-02T00:00:00Z","expires_at":"2999-01-01T00:00:00Z"`), errs.EventExpired, "expires_at", "deliver_at"},
		{with(`"schema_version":0`), errs.InvalidField, "schema_version", "from 1"},
		{with(`"escalate":{}`), errs.MissingField, "escalate.after", "10m"},
		{with(`"escalate":{"after":600}`), errs.InvalidField, "escalate.after", "10m"},
		{with(`"escalate":{"after":"1m","unless":"opened"}`), errs.InvalidField, "escalate.unless", "seen"},
		{with(`"escalate":{"after":"1m","url":"http://127.0.0.1"}`), errs.UnknownField, "escalate.url", "after, unless"},
		{with(`"actor":"ana"`), errs.InvalidField, "actor", "object"},
		{with(`"actor":{"id":"a\tb"}`), errs.InvalidField, "actor.id", "control"},
		{with(`"actor":{"name":7}`), errs.InvalidField, "actor.name", "string"},
		{with(`"actor":{"avatarUrl":"/a.png"}`), errs.UnknownField, "actor.avatarUrl", "avatar_url"},
		{with(`"actions":{"id":"a","label":"A"}`), errs.InvalidField, "actions", "array"},
		{with(`"actions":[{},{},{},{}]`), errs.InvalidField, "actions", "at most 3"},
		{with(`"actions":["accept"]`), errs.InvalidField, "actions[0]", "object"},
		{with(`"actions":[{"label":"A"}]`), errs.MissingField, "actions[0].id", "required"},
		{with(`"actions":[{"id":"a","label":""}]`), errs.MissingField, "actions[0].label", "required"},
		{with(`"actions":[{"id":1,"label":"A"},{"id":"1","label":"B"}]`), errs.InvalidField, "actions[1].id", "repeats"},
		{with(`"actions":[{"id":"a","label":"A","style":"red"}]`), errs.InvalidField, "actions[0].style", "primary, danger"},
		{with(`"actions":[{"id":"a","label":"A","href":"/"}]`), errs.UnknownField, "actions[0].href", "url"},
		{with(`"except":["7"]`), errs.InvalidField, "except", "topic or everyone"},
		{`{"type":"t","topic":"p","except":"7"}`, errs.InvalidField, "except", "array"},
		{`{"type":"t","topic":"p","except":[` + users(1001) + `]}`, errs.InvalidField, "except", "1000"},
		{with(`"key":"k","group_title":"` + strings.Repeat("x", 1025) + `"`), errs.InvalidField, "group_title", "1024"},
		{with(`"group_title":"{count} comments"`), errs.InvalidField, "group_title", "key"},
	} {
		t.Run(test.field+"/"+test.mention, func(t *testing.T) {
			_, err := event.Parse([]byte(test.raw), options())
			expectRefusal(t, err, test.kind, test.field, test.mention)
		})
	}
	parse(t, with(`"data":`+nested(63)))
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func users(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	return strings.Join(names, ",")
}

func TestAppSettingsApply(t *testing.T) {
	strict := options()
	strict.App.RequireTenant, strict.App.Webhook.URL = true, ""
	_, err := event.Parse([]byte(with(`"title":"x"`)), strict)
	expectRefusal(t, err, errs.MissingField, "tenant", "required")
	_, err = event.Parse([]byte(with(`"tenant":7,"escalate":{"after":"1m"}`)), strict)
	expectRefusal(t, err, errs.InvalidField, "escalate", "webhook")
}

func TestSizeLimitLeavesOutUsers(t *testing.T) {
	list := "[" + users(5000) + "]"
	sized := func(size int) string {
		const shell = `{"type":"t","users":,"body":""}`
		return `{"type":"t","users":` + list + `,"body":"` + strings.Repeat("x", size-len(shell)) + `"}`
	}
	parse(t, sized(64<<10))
	_, err := event.Parse([]byte(sized(64<<10+1)), options())
	expectRefusal(t, err, errs.EventTooLarge, "", "65536")
}

func TestLenientParseCountsUnknownFieldsAndRefusesUnknownValues(t *testing.T) {
	lenient := options()
	lenient.Lenient = true
	parsed, err := event.Parse([]byte(with(`"priority":1,"escalate":{"after":"2d","via":"sms"}`)), lenient)
	if err != nil || parsed.UnknownFields != 2 || *parsed.Escalation != (inbox.Escalation{After: 48 * time.Hour, Unless: inbox.ReceiptRead}) {
		t.Fatalf("%+v, %v", parsed, err)
	}
	_, err = event.Parse([]byte(with(`"delivery":"carrier-pigeon"`)), lenient)
	expectRefusal(t, err, errs.InvalidField, "delivery", "durable")
}

func TestFingerprintCoversContentOnly(t *testing.T) {
	base := parse(t, `{"id":"e","type":"t","users":["1","2"]}`).Fingerprint
	same := parse(t, `{"type":"t","users":[2,1,1],"traceparent":"`+trace.Example+`","occurred_at":"2020-01-01T00:00:00Z","expires_at":"2999-01-01T00:00:00Z"}`)
	if same.Fingerprint != base {
		t.Error("a repeat has another fingerprint")
	}
	if got := hex.EncodeToString(base[:]); got != "70b50bf44a0994d08047cddd989d9da9" {
		t.Errorf("stored fingerprints would no longer match: %s", got)
	}
	seen := map[inbox.Fingerprint]string{base: "the base"}
	for _, members := range []string{
		`"users":["12"]`, `"users":["1"]`, `"topic":"1"`, `"everyone":true`,
		`"users":[1],"title":"a"`, `"users":[1],"body":"a"`, `"users":[1],"url":"a"`, `"users":[1],"category":"a"`, `"users":[1],"key":"a"`,
		`"users":[1],"data":1.0`, `"users":[1],"data":1`, `"users":[1],"schema_version":2`, `"users":[1],"deliver_at":"2999-01-01T00:00:00Z"`,
		`"users":[1],"escalate":{"after":"1m"}`, `"users":[1],"escalate":{"after":"1m","unless":"seen"}`,
		`"users":[1],"actor":{"id":"a"}`, `"users":[1],"actor":{"name":"a"}`, `"users":[1],"key":"a","group_title":"a"`,
		`"users":[1],"actions":[{"id":"a","label":"a"}]`, `"users":[1],"actions":[{"id":"a","label":"a","done":"a"}]`,
		`"topic":"1","except":[12]`, `"topic":"1","except":[1,2]`,
	} {
		fingerprint := parse(t, `{"type":"t",`+members+`}`).Fingerprint
		if other, taken := seen[fingerprint]; taken {
			t.Errorf("%s has the fingerprint of %s", members, other)
		}
		seen[fingerprint] = members
	}
}

func TestTraceContextRefusesNoEventAndStaysAPair(t *testing.T) {
	const own, zero = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "00-00000000000000000000000000000000-0000000000000000-00"
	traced := options()
	traced.Traceparent, traced.Tracestate = trace.Example, "request=1"
	for members, want := range map[string]struct{ alone, inRequest string }{
		`"traceparent":"` + own + `","tracestate":"a=1, b=2"`: {own + " a=1,b=2", own + " a=1,b=2"},
		`"traceparent":"` + own + `","tracestate":{"a":1}`:    {own + " ", own + " "},
		`"traceparent":"` + trace.Example + `"`:               {trace.Example + " ", trace.Example + " request=1"},
		`"traceparent":"` + zero + `","tracestate":"a=1"`:     {" ", trace.Example + " request=1"},
		`"traceparent":7`:    {" ", trace.Example + " request=1"},
		`"tracestate":"a=1"`: {" ", trace.Example + " request=1"},
	} {
		alone := parse(t, with(members))
		inRequest, err := event.Parse([]byte(with(members)), traced)
		if err != nil || alone.Traceparent+" "+alone.Tracestate != want.alone || inRequest.Traceparent+" "+inRequest.Tracestate != want.inRequest {
			t.Errorf("%s: %+v and %+v, %v", members, alone, inRequest, err)
		}
		if alone.Fingerprint != parse(t, with(`"title":""`)).Fingerprint {
			t.Errorf("%s changed the fingerprint", members)
		}
	}
}

func TestBatchIsolatesBadEventsAndDerivesIDs(t *testing.T) {
	keyed := options()
	keyed.DefaultID, keyed.Traceparent = "key", trace.Example
	batch, err := event.ParseBatch([]byte(`{"Events":[{"type":"t","users":[1]},{"type":"t","users":[1],"title":"`+"\xff"+`"},7,null,`+with(`"title":"x"`)+`,{"type":"t","users":[1]}]}`), keyed)
	if err != nil || len(batch) != 6 {
		t.Fatalf("%v, %v", batch, err)
	}
	for i, want := range []string{"key:0", "", "", "", "e", "key:5"} {
		if (batch[i].Err != nil) != (want == "") || want != "" && (batch[i].Event.ID != want || batch[i].Event.Traceparent != trace.Example) {
			t.Errorf("event %d: %+v", i, batch[i])
		}
	}
}

func TestBatchLimits(t *testing.T) {
	_, err := event.ParseBatch(batchOf(1001, "{}"), options())
	expectRefusal(t, err, errs.RequestTooLarge, "events", "1000")
	_, err = event.ParseBatch(batchOf(6, `{"type":"t","users":[`+users(9000)+`]}`), options())
	expectRefusal(t, err, errs.TooManyRecipients, "", "50000")
	_, err = event.ParseBatch([]byte(with(`"title":"x"`)), options())
	expectRefusal(t, err, errs.UnknownField, "id", "events")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		with(`"data":{ "a" : [1.10, "\\", "\ud800 \""] },"title":"\u0000\n"`),
		with(`"escalate":{"after":"1m"},"expires_at":"2999-01-05 09:00:00+01:00"`),
		`{"specversion":"1.0","id":"1","source":"/s","type":"t","subject":"42","data":{}}`,
		with(`"actor":{"id":7,"name":"\u2028\""},"actions":[{"id":"a","label":"\n","style":"danger"}],"key":"k","group_title":"{count}"`),
		`{"type":"t","everyone":true,"delivery":"live"}`, `{bad`, "\uFEFF{}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		parsed, err := event.Parse(bytes.Clone(raw), options())
		if err != nil {
			if refusal, ok := errors.AsType[*errs.Error](err); !ok || refusal.Kind.Status/100 != 4 {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		encoded := frame.AppendLive(nil, &parsed.Event)
		if !json.Valid(encoded) || !utf8.Valid(encoded) || bytes.ContainsAny(encoded, "\r\n") {
			t.Fatalf("the frame is not one line of JSON: %q", encoded)
		}
		var compact bytes.Buffer
		if len(parsed.Data) > 0 && (json.Compact(&compact, parsed.Data) != nil || !bytes.Equal(compact.Bytes(), parsed.Data)) {
			t.Fatalf("the data is not compact: %q", parsed.Data)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	raw, options := []byte(with(`"data":{"pad":"`+strings.Repeat("x", 246)+`"}`)), options()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := event.Parse(raw, options); err != nil {
			b.Fatal(err)
		}
	}
}
