package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
)

func withCategories(t *testing.T, lines string, environ ...string) Input {
	t.Helper()
	return Input{File: write(t, "apps:\n  default:\n    categories:\n"+lines), Environ: with(environ...)}
}

func TestCategoriesLoadAndReload(t *testing.T) {
	webhook := []string{"BELFRY_WEBHOOK_URL=http://127.0.0.1:1", "BELFRY_WEBHOOK_SECRET=whsec_dGVzdC1vbmx5LXdlYmhvb2stc2VjcmV0LTAxMjM0NTY3"}
	fresh := mustLoad(t, withCategories(t, `
      comments:
      order.shipped: {label: Orders}
      security: {required: yes, escalate: {after: 1d, unless: seen}}
      news: {escalate: [{after: 0s}, {after: 1h, unless: seen, digest: true}]}
`, webhook...))
	next, pending := mustLoad(t, Input{Environ: with(webhook...)}).Reloaded(fresh)
	want := map[string]Category{
		"comments": {}, "order.shipped": {Label: "Orders"},
		"news": {Escalate: Escalation{Steps: []inbox.Step{
			{Unless: inbox.ReceiptRead, Via: inbox.ViaWebhook}, {After: time.Hour, Unless: inbox.ReceiptSeen, Via: inbox.ViaWebhook, Digest: true},
		}}},
		"security": {Required: true, Escalate: Escalation{After: 24 * time.Hour, Unless: "seen"}},
	}
	if got := next.Apps[DefaultApp].Categories; !reflect.DeepEqual(got, want) || len(pending) > 0 {
		t.Errorf("got %+v, and %q wait", got, pending)
	}
}

func TestBadCategories(t *testing.T) {
	for line, want := range map[string][]string{
		`- comments`:                               {"categories must be a section"},
		`a: {lable: A}`:                            {"the keys here are label, required, escalate"},
		`"*": {label: All}`:                        {"stands for every category"},
		`"": {label: None}`:                        {"must not be empty"},
		`a: {escalate: {after: 1m}}`:               {"a.escalate needs apps.default.webhook.url"},
		`a: {escalate: {after: 0s}}`:               {"after must be a positive duration", "webhook.url"},
		`a: {escalate: {after: 1m, unless: open}}`: {"unless must be delivered, seen or read", "webhook.url"},

		`a: {escalate: [{after: 1m, via: email}]}`:               {"a.escalate[0] needs apps.default.email.url"},
		`a: {escalate: [{via: sms}]}`:                            {"a.escalate[0] needs after", "via must be webhook, push or email"},
		`a: {escalate: [{after: -1s, via: push, digest: true}]}`: {"after must not be negative", "digest is for email and webhook"},
	} {
		wantProblems(t, withCategories(t, "      "+line+"\n"), want...)
	}
}

func TestStateWebhooksNeedKnownNamesAndAURL(t *testing.T) {
	wantProblems(t, Input{Environ: with("BELFRY_WEBHOOK_EVENTS=read,opened")}, `must be read, clicked, chosen or archived, not "opened"`, "needs apps.default.webhook.url")
}

func TestDevelopmentBringsItsOwnChannels(t *testing.T) {
	mustLoad(t, Input{Purpose: ToDevelop, File: withCategories(t, "      a: {escalate: [{after: 0s, via: push}, {after: 1h, via: email}]}\n").File})
}
