package belfry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

func TestPresenceSplitsALongList(t *testing.T) {
	client, _ := fakeClient(t, func(r *http.Request) (*http.Response, error) {
		asked := r.URL.Query()["user"]
		if len(r.URL.RequestURI()) > 8000 || len(asked) > 1000 {
			return refuse(431, "headers_too_large")(r)
		}
		var presence api.Presence
		for _, user := range asked {
			presence.Users = append(presence.Users, UserPresence{User: user})
		}
		body, err := json.Marshal(presence)
		if err != nil {
			return nil, err
		}
		return reply(200, string(body))(r)
	})
	for _, format := range []string{"%d", "%036d", strings.Repeat("é", 120) + "%d"} {
		users := make([]string, 1500)
		for i := range users {
			users[i] = fmt.Sprintf(format, i)
		}
		got, err := client.Presence(t.Context(), "acme", users...)
		if err != nil || !slices.EqualFunc(got, users, func(p UserPresence, user string) bool { return p.User == user }) {
			t.Errorf("ids like %s: got %d users, %v", users[0], len(got), err)
		}
	}
}
