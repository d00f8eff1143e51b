package event_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

func withChannels() event.Options {
	all := options()
	all.App.Push.PrivateKey, all.App.Email.URL = "key", "smtp://127.0.0.1"
	return all
}

func parseSteps(t *testing.T, members string, options event.Options) *event.Event {
	t.Helper()
	parsed, err := event.Parse([]byte(with(members)), options)
	if err != nil {
		t.Fatalf("%s: %v", members, err)
	}
	return parsed
}

func TestStepsAndTheirDefaults(t *testing.T) {
	parsed := parseSteps(t, `"escalate":[{"after":"5s","unless":"delivered","via":"push"},{"after":"1d","via":"email"},
		{"After":"0s","via":null},{"digest":false,"after":"1h","via":"email"}]`, withChannels())
	want := []inbox.Step{
		{After: 5 * time.Second, Unless: inbox.ReceiptDelivered, Via: inbox.ViaPush},
		{After: 24 * time.Hour, Unless: inbox.ReceiptRead, Via: inbox.ViaEmail, Digest: true},
		{Unless: inbox.ReceiptRead, Via: inbox.ViaWebhook},
		{After: time.Hour, Unless: inbox.ReceiptRead, Via: inbox.ViaEmail},
	}
	if !reflect.DeepEqual(parsed.Steps, want) || parsed.Escalation != nil {
		t.Fatalf("got %+v and %+v", parsed.Steps, parsed.Escalation)
	}
}

func TestWrongStepsAreRefusedOverHTTPAndIgnoredInASource(t *testing.T) {
	lenient := withChannels()
	lenient.Lenient = true
	plain := parseSteps(t, `"title":""`, lenient)
	for _, test := range []struct {
		list           string
		kind           *errs.Kind
		field, mention string
	}{
		{`["ana"]`, errs.InvalidField, "escalate[0]", "must be an object"},
		{`[null]`, errs.InvalidField, "escalate[0]", "must be an object"},
		{`[{"via":"push"}]`, errs.MissingField, "escalate[0].after", "1h"},
		{`[{"after":"1m"},{"after":"-1s"}]`, errs.InvalidField, "escalate[1].after", "0s"},
		{`[{"after":5}]`, errs.InvalidField, "escalate[0].after", "0s"},
		{`[{"after":"1m","via":"sms"}]`, errs.InvalidField, "escalate[0].via", "webhook, push, email"},
		{`[{"after":"1m","via":"push","digest":true}]`, errs.InvalidField, "escalate[0].digest", "not push"},
		{`[{},{},{},{},{}]`, errs.InvalidField, "escalate", "at most 4"},
	} {
		_, err := event.Parse([]byte(with(`"escalate":`+test.list)), withChannels())
		expectRefusal(t, err, test.kind, test.field, test.mention)
		if got := parseSteps(t, `"escalate":`+test.list, lenient); got.Steps != nil || got.UnknownFields != 1 || got.Fingerprint != plain.Fingerprint {
			t.Errorf("%s gave %+v", test.list, got)
		}
	}
	_, err := event.Parse([]byte(with(`"escalate":[{"after":"1m"},{"after":"1m","via":"email"}]`)), options())
	expectRefusal(t, err, errs.InvalidField, "escalate[1].via", "email.url")
	_, err = event.Parse([]byte(with(`"escalate":{"after":"1m","via":"push"}`)), withChannels())
	expectRefusal(t, err, errs.UnknownField, "escalate.via", "list of steps")
	_, err = event.Parse([]byte(with(`"delivery":"live","escalate":[{"after":"1m"}]`)), withChannels())
	expectRefusal(t, err, errs.InvalidField, "escalate", "durable")
}

func TestEachPartOfAStepIsInTheFingerprint(t *testing.T) {
	known := map[inbox.Fingerprint]string{}
	for _, escalate := range []string{
		`null`, `[]`, `{"after":"1m"}`, `[{"after":"1m"}]`, `[{"after":"2m"}]`, `[{"after":"1m","unless":"seen"}]`,
		`[{"after":"1m","via":"push"}]`, `[{"after":"1m","digest":true}]`, `[{"after":"1m"},{"after":"1m"}]`,
	} {
		fingerprint := parseSteps(t, `"escalate":`+escalate, withChannels()).Fingerprint
		if other, taken := known[fingerprint]; taken {
			t.Errorf("%s repeats %s", escalate, other)
		}
		known[fingerprint] = escalate
	}
	spelledOut := parseSteps(t, `"escalate":[{"after":"60s","unless":"read","via":"webhook","digest":false}]`, withChannels())
	if known[spelledOut.Fingerprint] != `[{"after":"1m"}]` {
		t.Error("the defaults change the fingerprint")
	}
}

func TestACategoryLendsTheStepsThatTheAppHasChannelsFor(t *testing.T) {
	declared, hook := options(), inbox.Step{Unless: inbox.ReceiptRead, Via: inbox.ViaWebhook}
	declared.App.Categories = map[string]config.Category{"c": {Escalate: config.Escalation{Steps: []inbox.Step{{Via: inbox.ViaPush}, hook}}}}
	for escalate, want := range map[string][]inbox.Step{`null`: {hook}, `[]`: {}, `{"after":"1m"}`: nil} {
		members := `"category":"c","escalate":` + escalate
		if got := parseSteps(t, members, declared); !reflect.DeepEqual(got.Steps, want) || got.Fingerprint != parse(t, with(members)).Fingerprint {
			t.Errorf("%s gave %+v", escalate, got.Steps)
		}
	}
}
