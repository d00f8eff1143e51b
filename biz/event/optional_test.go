package event_test

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

const cleanDisplay = `{"actor":{"id":"7","name":"Ana <é>"},"actions":[{"id":"yes","label":"Accept","style":"primary"},{"id":"no","label":"Decline"}]}`

func TestSpellingsOfADisplayAreTheSame(t *testing.T) {
	clean := parse(t, with(strings.TrimSuffix(cleanDisplay[1:], "}")))
	if string(clean.Display) != cleanDisplay {
		t.Fatalf("got %s", clean.Display)
	}
	other := parse(t, with(`"Actions": [{"STYLE": "primary", "label": "Accept", "id": "yes", "url": null}, {"id": "no", "label": "Decline", "style": "", "done": ""}],
		"actor": {"Name": "Ana \u003c\u00e9>", "id": 7, "avatar_url": ""}, "except": [], "group_title": ""`))
	if !reflect.DeepEqual(other, clean) {
		t.Errorf("got %+v\nwant %+v", other, clean)
	}
}

// The values are those that the release af1def0 computes.
func TestAnEventWithoutOptionalFieldsKeepsItsFingerprint(t *testing.T) {
	app := options()
	app.App.Categories = map[string]config.Category{"c": {Required: true, Escalate: config.Escalation{After: time.Hour}}}
	for members, want := range map[string]string{
		`"topic":"p","category":"c"`: "4f4a59de38115b1dd9fa3f56143b6416",
		`"users":[1],"title":"a","body":"b","url":"/u","key":"k","data":[1.0],"schema_version":2,"deliver_at":"2999-01-01T00:00:00Z","escalate":{"after":"1m"}`: "d62dc447493a6eb112badad3a433f723",
	} {
		for _, empty := range []string{``, `,"actor":{},"actions":[],"except":[],"group_title":""`} {
			parsed, err := event.Parse([]byte(`{"type":"t",`+members+empty+`}`), app)
			if err != nil {
				t.Fatal(err)
			}
			if got := hex.EncodeToString(parsed.Fingerprint[:]); got != want {
				t.Errorf("%s%s has the fingerprint %s", members, empty, got)
			}
		}
	}
}

func TestASourceIgnoresAndCountsAWrongOptionalField(t *testing.T) {
	lenient := options()
	lenient.Lenient = true
	want := parse(t, with(`"title":""`))
	want.UnknownFields = 1
	for _, member := range []string{
		`"actor":"ana"`, `"actor":{"login":"ana"}`, `"actor":{"login":"ana","id":"7","name":{"first":"Ana"}}`, `"actor":{"id":1,"ID":2}`,
		`"actions":["created"]`, `"actions":[{"id":"a","label":"A"},{"id":"b"}]`, `"actions":[{},{},{},{}]`,
		`"except":"7"`, `"except":["7"]`, `"except":["7",null]`, `"group_title":7`, `"group_title":"no key"`,
	} {
		if got, err := event.Parse([]byte(with(member)), lenient); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", member, got, err)
		}
	}
	got, err := event.Parse([]byte(with(`"actor":{"id":7,"login":"ana"}`)), lenient)
	if err != nil || string(got.Display) != `{"actor":{"id":"7"}}` || got.UnknownFields != 1 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestASourceNeverSendsToUsersWhomAFaultyListLeavesOut(t *testing.T) {
	lenient := options()
	lenient.Lenient = true
	for list, refused := range map[string]bool{`["7",null]`: true, "[" + users(1001) + "]": true, `[null]`: false, `[{"rule":1}]`: false, `"weekends"`: false} {
		_, err := event.Parse([]byte(`{"type":"t","except":`+list+`,"topic":"p"}`), lenient)
		if (err != nil) != refused || refused && !strings.HasPrefix(err.Error(), "except") {
			t.Errorf("%.40s gave %v", list, err)
		}
	}
}

func TestACloudEventMayHaveOptionalFieldsAndIsNeverRefusedForThem(t *testing.T) {
	const head = `{"specversion":"1.0","id":"1","source":"/s","type":"t","subject":"42",`
	got := parse(t, head+`"key":"k","grouptitle":"7","actor":"{\"id\":7}","actions":[{"id":"a","label":"A"}]}`)
	if string(got.Display) != `{"actor":{"id":"7"},"actions":[{"id":"a","label":"A"}]}` || got.GroupTitle != "7" {
		t.Errorf("got %+v", got)
	}
	if got = parse(t, head+`"grouptitle":"no key","actor":"ana","actions":"7"}`); got.Display != nil || got.GroupTitle != "" || got.UnknownFields != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestExceptFitsWhateverItsNames(t *testing.T) {
	names := make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprintf(`"%0255d"`, i)
	}
	raw := `{"type":"t","everyone":true,"except":[` + strings.Join(names, ",") + `]}`
	if got := parse(t, raw); len(got.Except) != len(names) {
		t.Errorf("got %d users", len(got.Except))
	}
	_, err := event.ParseBatch(batchOf(51, `{"type":"t","everyone":true,"except":[`+users(1000)+`]}`), options())
	expectRefusal(t, err, errs.TooManyRecipients, "", "50000")
}

func TestACategoryGivesItsRules(t *testing.T) {
	declared := options()
	declared.App.Categories = map[string]config.Category{"security": {Required: true, Escalate: config.Escalation{After: time.Hour}}}
	expect := func(members string, required bool, escalation *inbox.Escalation) {
		t.Helper()
		got, err := event.Parse([]byte(with(members)), declared)
		if err != nil || got.Required != required || !reflect.DeepEqual(got.Escalation, escalation) {
			t.Errorf("%s: %+v, %v", members, got, err)
		}
	}
	expect(`"category":"other"`, false, nil)
	expect(`"category":"security"`, true, &inbox.Escalation{After: time.Hour, Unless: inbox.ReceiptRead})
	expect(`"category":"security","escalate":{"after":"1m","unless":"seen"}`, true, &inbox.Escalation{After: time.Minute, Unless: inbox.ReceiptSeen})
	expect(`"category":"security","delivery":"live"`, false, nil)
	declared.App.Webhook.URL = ""
	expect(`"category":"security"`, true, nil)
}

func TestAnEditReplacesOrRemovesWhatItNames(t *testing.T) {
	for raw, want := range map[string]string{
		`{"actor":{"name":"Ana"},"actions":null}`: `{"actor":{"name":"Ana"}}`,
		`{"actor":{},"actions":[]}`:               `{"actor":null,"actions":null}`,
		cleanDisplay:                              cleanDisplay,
	} {
		if patch, err := event.ParseEdit([]byte(raw), options().Limits); err != nil || string(*patch.Display) != want || patch.DeliverAt != nil {
			t.Errorf("%s: %+v, %v", raw, patch, err)
		}
	}
	for raw, field := range map[string]string{`{"actor":"ana"}`: "actor", `{"actions":[{},{},{},{}]}`: "actions", `{"deliver_at":"soon"}`: "deliver_at"} {
		_, err := event.ParseEdit([]byte(raw), options().Limits)
		expectRefusal(t, err, errs.InvalidField, field, "must")
	}
}
