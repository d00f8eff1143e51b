package reach_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/biz/reach"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
)

var (
	policy = reach.Policy(func(string) *config.App {
		return &config.App{Categories: map[string]config.Category{"security": {Required: true}}}
	})
	reachable = inbox.Contact{Profile: inbox.Profile{Email: "ana@example.com"}, Subscriptions: make([]inbox.Subscription, 1)}
)

func TestPreferences(t *testing.T) {
	const off, quiet = "skipped_preference", `"quiet_hours": {"from": "11:00", "to": "13:00"}`
	for _, test := range []struct {
		preferences, category string
		contact               inbox.Contact
		push, email, webhook  string
	}{
		{``, "", reachable, "", "", ""},
		{``, "security", inbox.Contact{}, "skipped_no_subscription", "skipped_no_address", ""},
		{`"categories": {"*": {"email": false}}`, "", reachable, "", off, ""},
		{`"categories": {"*": {"email": false}, "news": {"push": false}}`, "news", reachable, off, off, ""},
		{`"categories": {"*": {"email": false}, "news": {"email": true}}`, "news", reachable, "", "", ""},
		{`"categories": {"news": {"push": true}}, "topics": {"t": {"push": false}, "other": {"email": false}}`, "news", reachable, off, "", ""},
		{`"categories": {"news": {"push": false}}, "topics": {"t": {"push": true}}`, "news", reachable, off, "", ""},
		{`"categories": {"news": {"inbox": false, "email": true}}`, "news", reachable, off, off, off},
		{`"categories": {"*": {"inbox": false, "push": false}}, "topics": {"t": {"email": false}}, ` + quiet, "security", reachable, "", "", ""},
		{quiet, "news", reachable, "held", "held", ""},
		{quiet, "news", inbox.Contact{}, "skipped_no_subscription", "skipped_no_address", ""},
	} {
		var preferences inbox.Preferences
		if err := json.Unmarshal([]byte("{"+test.preferences+"}"), &preferences); err != nil {
			t.Fatal(err)
		}
		for via, want := range map[inbox.Via]string{inbox.ViaPush: test.push, inbox.ViaEmail: test.email, inbox.ViaWebhook: test.webhook} {
			verdict := policy(inbox.Candidate{
				Via: via, Category: test.category, Topic: "t", Preferences: &preferences, Contact: test.contact, Now: instant(t, "2027-01-05T12:00:00Z"),
			})
			got := string(verdict.Skipped)
			if !verdict.HeldUntil.IsZero() {
				got += "held"
			}
			if got != want {
				t.Errorf("%s for %q with {%s}: got %q, want %q", via, test.category, test.preferences, got, want)
			}
		}
	}
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		t.Fatal(err)
	}
	return at
}

func heldUntil(zone, from, to string, now time.Time) time.Time {
	preferences := &inbox.Preferences{TimeZone: zone, QuietHours: inbox.QuietHours{From: from, To: to}}
	return policy(inbox.Candidate{Via: inbox.ViaEmail, Preferences: preferences, Contact: reachable, Now: now}).HeldUntil
}

func TestQuietHoursHoldAcrossDaylightSaving(t *testing.T) {
	for name, test := range map[string]struct{ zone, from, to, now, want string }{
		"a night that is an hour short":   {"Europe/Berlin", "22:00", "07:00", "2027-03-27T22:00:00+01:00", "2027-03-28T07:00:00+02:00"},
		"a night that is an hour long":    {"Europe/Berlin", "22:00", "07:00", "2027-10-30T23:30:00+02:00", "2027-10-31T07:00:00+01:00"},
		"an end that the clock skips":     {"Europe/Berlin", "22:00", "02:30", "2027-03-28T01:00:00+01:00", "2027-03-28T03:00:00+02:00"},
		"an end that the clock repeats":   {"Europe/Berlin", "22:00", "02:30", "2027-10-31T01:00:00+02:00", "2027-10-31T02:30:00+02:00"},
		"within the repeated hour":        {"Europe/Berlin", "22:00", "02:30", "2027-10-31T02:10:00+01:00", "2027-10-31T02:30:00+01:00"},
		"an end as the clock goes back":   {"America/New_York", "22:00", "02:00", "2027-11-07T00:00:00-04:00", "2027-11-07T02:00:00-05:00"},
		"a start that the clock skips":    {"Europe/Berlin", "02:30", "07:00", "2027-03-28T03:00:00+02:00", "2027-03-28T07:00:00+02:00"},
		"a change of half an hour":        {"Australia/Lord_Howe", "22:00", "07:00", "2027-10-02T23:00:00+10:30", "2027-10-03T07:00:00+11:00"},
		"no zone, and hours within a day": {"", "09:00", "17:00", "2027-01-05T16:59:59.5Z", "2027-01-05T17:00:00Z"},
		"just before the start":           {"Europe/Berlin", "22:00", "07:00", "2027-03-27T21:59:59+01:00", ""},
		"at the end":                      {"Europe/Berlin", "22:00", "07:00", "2027-03-28T07:00:00+02:00", ""},
	} {
		if got := heldUntil(test.zone, test.from, test.to, instant(t, test.now)); !got.Equal(instant(t, test.want)) {
			t.Errorf("%s: held until %v, want %q", name, got, test.want)
		}
	}
}

// The reference looks at the user's clock once a minute.
func TestQuietHoursEndWhenTheClockFirstLeavesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	timeOfDay := func() string { return fmt.Sprintf("%02d:%02d", random.IntN(24), 15*random.IntN(4)) }
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Antarctica/Troll"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			_, change := time.Date(2027, time.Month(1+random.IntN(24)), 1, 0, 0, 0, 0, zone).ZoneBounds()
			now, from, to := change.Add(time.Duration(random.IntN(26*60)-24*60)*time.Minute), timeOfDay(), timeOfDay()
			quiet := func(at time.Time) bool {
				shown := at.In(zone).Format("15:04")
				return from < to && from <= shown && shown < to || from > to && (from <= shown || shown < to)
			}
			var want time.Time
			for at := now; quiet(at); want = at {
				at = at.Add(time.Minute)
			}
			if got := heldUntil(name, from, to, now); !got.Equal(want) {
				t.Fatalf("%s to %s at %v: held until %v, want %v", from, to, now, got, want)
			}
		}
	}
}
