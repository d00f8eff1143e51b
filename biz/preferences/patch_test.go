package preferences_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/biz/preferences"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
)

var app = &config.App{Categories: map[string]config.Category{"security": {Required: true}}}

// apply judges a patch to empty preferences.
func apply(t *testing.T, raw string) (preferences.Patch, error) {
	t.Helper()
	patch, err := preferences.Parse([]byte(raw), app)
	if err != nil {
		return patch, err
	}
	var result inbox.Preferences
	if err := json.Unmarshal(patch.JSON, &result); err != nil {
		t.Fatalf("the store could not read %s: %v", patch.JSON, err)
	}
	return patch, patch.Check(&result)
}

func entries(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"n%d":{"inbox":false}`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestAPatchTakesItsUsualForm(t *testing.T) {
	for raw, want := range map[string]string{
		"\uFEFF{ }\r\n": `{}`,
		`{"Categories":{"A":{"Inbox":false,"push":null},"a":null},"topics":null}`: `{"categories":{"A":{"inbox":false,"push":null},"a":null},"topics":null}`,
		`{"categories":{"*":{"inbox":false},"security":{"inbox":true}}}`:          `{"categories":{"*":{"inbox":false},"security":{"inbox":true}}}`,
		`{"quiet_hours":{"From":"22:00:00","to":"7:05"}}`:                         `{"quiet_hours":{"from":"22:00","to":"07:05"}}`,
		`{"quiet_hours":{"from":"","to":""},"time_zone":""}`:                      `{"quiet_hours":{"from":null,"to":null},"time_zone":null}`,
		`{"time_zone":"America/Argentina/Buenos_Aires"}`:                          `{"time_zone":"America/Argentina/Buenos_Aires"}`,
		`{"time_zone":"Asia/Calcutta"}`:                                           `{"time_zone":"Asia/Calcutta"}`,
		`{"time_zone":"UTC","version":3,"available":{},"channels":["inbox"]}`:     `{"time_zone":"UTC"}`,
	} {
		if patch, err := apply(t, raw); err != nil || string(patch.JSON) != want {
			t.Errorf("%s became %s, %v", raw, patch.JSON, err)
		}
	}
	if _, err := apply(t, `{"categories":`+entries(400)+`,"topics":`+entries(600)+`}`); err != nil {
		t.Error(err)
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	for _, test := range []struct{ raw, field, mention string }{
		{`null`, "", "object"},
		{`{"topics":{`, "", "ends too early"},
		{`{"timeZone":"UTC"}`, "timeZone", "time_zone"},
		{`{"topics":null,"Topics":{}}`, "topics", "more than once"},
		{`{"categories":["comments"]}`, "categories", "object"},
		{`{"categories":{"":{}}}`, "categories", "empty"},
		{`{"categories":{"\ud800":{}}}`, "categories", "surrogate"},
		{`{"categories":{"` + strings.Repeat("x", 129) + `":{}}}`, "categories", "128"},
		{`{"categories":{"a":{},"a":null}}`, "categories.a", "more than once"},
		{`{"categories":{"a":false}}`, "categories.a", `{"inbox": false}`},
		{`{"categories":{"a":{"inbox":"false"}}}`, "categories.a.inbox", "true or false"},
		{`{"categories":{"a":{"sms":false}}}`, "categories.a.sms", "inbox, push, email"},
		{`{"categories":{"security":{"inbox":false}}}`, "categories.security.inbox", "requires"},
		{`{"categories":{"security":{"email":false}}}`, "categories.security.email", "requires"},
		{`{"categories":` + entries(1001) + `}`, "categories", "1000"},
		{`{"categories":` + entries(400) + `,"topics":` + entries(601) + `}`, "topics", "1000"},
		{`{"topics":{"*":{"inbox":false}}}`, "topics", "no topic"},
		{`{"quiet_hours":"22:00-07:00"}`, "quiet_hours", "object"},
		{`{"quiet_hours":{"start":"22:00"}}`, "quiet_hours.start", "from, to"},
		{`{"quiet_hours":{"from":"22:00"}}`, "quiet_hours.to", "required"},
		{`{"quiet_hours":{"to":"07:00"}}`, "quiet_hours.from", "required"},
		{`{"quiet_hours":{"from":"25:00","to":"07:00"}}`, "quiet_hours.from", "23:59"},
		{`{"quiet_hours":{"from":22,"to":7}}`, "quiet_hours.from", "23:59"},
		{`{"quiet_hours":{"from":"7:00","to":"07:00"}}`, "quiet_hours.to", "differ"},
		{`{"time_zone":"Mars/Olympus"}`, "time_zone", "Europe/Berlin"},
		{`{"time_zone":"Europe"}`, "time_zone", "IANA"},
		{`{"time_zone":"Local"}`, "time_zone", "IANA"},
		{`{"time_zone":"localtime"}`, "time_zone", "IANA"},
		{`{"time_zone":"+02:00"}`, "time_zone", "IANA"},
	} {
		_, err := apply(t, test.raw)
		if refusal, ok := errors.AsType[*errs.Error](err); !ok || refusal.Kind.Status != 400 || refusal.Field != test.field || !strings.Contains(refusal.Message, test.mention) {
			t.Errorf("%.80s: got %#v, want a refusal of %q that mentions %q", test.raw, refusal, test.field, test.mention)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"categories":{"*":{"email":false},"a":null},"topics":{"p/7":{"inbox":null}},"quiet_hours":{"from":"22:00","to":"7:00"},"time_zone":"Europe/Berlin"}`)
	f.Fuzz(func(t *testing.T, raw string) {
		if _, err := apply(t, raw); err != nil {
			if refusal, ok := errors.AsType[*errs.Error](err); !ok || refusal.Kind.Status/100 != 4 {
				t.Fatalf("not a refusal: %v", err)
			}
		}
	})
}
