package letters

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/belfry-gateway/belfry/internal/identity"
)

func TestMention(t *testing.T) {
	for _, c := range []struct {
		name, message string
		want          bool
	}{
		{"42", `{"assignee": 42}`, true},
		{"42", `{"watchers": {"42": true}}`, true},
		{"42", `{"subject": "users/42"}`, true},
		{"42", `user_42`, true},
		{"42", `{"total": 1420, "id": "a42", "n": 421}`, false},
		{"ana", `{'to': 'ana', oops`, true},
		{"ana", `"{\"to\": \"ana\"}"`, true},
		{"ana", `"{\u0022to\u0022:\u0022ana\u0022}"`, true},
		{"ana", `"Regards,\nana"`, true},
		{"ana", `banana, Ana, anastasia`, false},
		{"ana", "\x00\x00\x00\x00\x07\x06anaZ", true},
		{"ana", "\xff\xfea\x00n\x00a\x00", true},
		{"a-a", `aa-a-a`, true},
		{"zoë", `"zo\u00EB"`, true},
		{"zoë", `"\"zo\\u00eb\""`, true},
		{"😀", `"\ud83d\ude00"`, true},
		{"team/ana", `"team\/ana"`, true},
		{"ana@example.com", `?to=ana%40example.com`, true},
		{"ana@example.com", `ana@exampleXcom`, false},
		{"a|b", `a, b`, false},
	} {
		if got := newMention(c.name).in([]byte(c.message)); got != c.want {
			t.Errorf("%s in %q: got %v", c.name, c.message, got)
		}
	}
}

func FuzzMention(f *testing.F) {
	f.Add(`<"ana\> & zoë (😀)`)
	f.Fuzz(func(t *testing.T, name string) {
		if identity.CheckName(name) != nil {
			return
		}
		once, _ := json.Marshal(map[string]string{"to": name})
		twice, _ := json.Marshal(string(once))
		for _, message := range [][]byte{once, twice, []byte("/users/" + url.PathEscape(name))} {
			if !newMention(name).in(message) {
				t.Errorf("%q is not found in %s", name, message)
			}
		}
	})
}
