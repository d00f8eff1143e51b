package email

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/sqlite"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// erasingStore erases the user between the reading of the profile and the change.
type erasingStore struct{ inbox.Store }

func (s erasingStore) Contact(ctx context.Context, id identity.Inbox) (inbox.Contact, error) {
	contact, err := s.Store.Contact(ctx, id)
	if err == nil {
		_, err = s.EraseUser(ctx, id)
	}
	return contact, err
}

func TestUnsubscribing(t *testing.T) {
	t.Parallel()
	store, err := sqlite.Open(t.Context(), sqlite.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	app := newApp()
	u := &Unsubscriber{Links: links, Store: store, App: func(string) *config.App { return app }}

	// mail gives a new user an address, and returns the token of a message with the categories.
	mail := func(user string, categories ...string) (identity.Inbox, string) {
		message := messageTo("ana@example.com")
		message.Inbox.User, message.Categories = user, categories
		must(t, store.SetProfile(t.Context(), message.Inbox, message.Contact.Profile))
		url := unsubscribeURL(links, message, app)
		if len("List-Unsubscribe: <"+url+">") > 998 {
			t.Errorf("the URL has %d bytes", len(url))
		}
		_, token, _ := strings.Cut(url, "?token=")
		return message.Inbox, token
	}
	post := func(token string, want State) string {
		t.Helper()
		page, err := u.Unsubscribe(t.Context(), token)
		must(t, err)
		if page.State != want {
			t.Fatalf("got %+v, want %s", page, want)
		}
		html, err := page.HTML()
		must(t, err)
		return string(html)
	}
	switches := func(id identity.Inbox) string {
		stored, err := store.Preferences(t.Context(), id)
		must(t, err)
		text, err := json.Marshal(stored.Categories)
		must(t, err)
		return string(text)
	}
	expect := func(id identity.Inbox, want string) {
		t.Helper()
		if got := switches(id); got != want {
			t.Errorf("%s has %s, want %s", id.User, got, want)
		}
	}

	id, token := mail("mixed", "<b>", "comments", "security")
	_, err = store.PatchPreferences(t.Context(), id, []byte(`{"categories":{"comments":{"push":false,"email":true}}}`), nil)
	must(t, err)
	post(token, StateDone)
	wantIn(t, post(token, StateDone), "&lt;b&gt;", "Comments", "Always sent: Security alerts.")
	expect(id, `{"\u003cb\u003e":{"email":false},"comments":{"push":false,"email":false}}`)

	id, token = mail("uncategorised", "", "a\nb", "comments")
	wantIn(t, post(token, StateDone), "Anything else")
	expect(id, `{"*":{"email":false},"comments":{"email":false}}`)

	if _, token = mail("required", "security"); token != "" {
		t.Error("a message of required items has a link")
	}

	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprintf("category-%03d", i))
	}
	id, token = mail(strings.Repeat("u", identity.MaxNameBytes), many...)
	post(token, StateDone)
	wantIn(t, switches(id), `"*":{"email":false}`, `"category-000":{"email":false}`)

	id, token = mail("full", "comments")
	_, err = store.PatchPreferences(t.Context(), id, []byte(`{"topics":{"`+strings.Join(many, `":{"push":false},"`)+`":{"push":false}}}`), nil)
	must(t, err)
	post(token, StateDone)
	expect(id, `{"*":{"email":false}}`)

	id, token = mail("moved", "comments")
	must(t, store.SetProfile(t.Context(), id, inbox.Profile{Email: "bo@example.com"}))
	post(token, StateGone)
	expect(id, `{}`)

	id, token = mail("erased", "comments")
	u.Store = erasingStore{store}
	post(token, StateGone)
	post(token, StateGone)
	if heads, err := store.Heads(t.Context(), []identity.Inbox{id}); err != nil || heads[0] != (inbox.Head{}) {
		t.Errorf("the erased inbox is back: %+v, %v", heads, err)
	}
	u.Store = store

	id, token = mail("later", "comments")
	post(token[1:], StateInvalid)
	post(links.Token("click", id, addressDigest("ana@example.com")), StateInvalid)
	app.Categories["comments"] = config.Category{Required: true}
	post(token, StateRequired)
	app = nil
	post(token, StateGone)
	expect(id, `{}`)
}
