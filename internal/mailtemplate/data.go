package mailtemplate

import (
	"bytes"
	"encoding/json"
	"time"
)

// Mail is what a template is given. docs/email.md describes each field, and
// apps' templates depend on their names.
type Mail struct {
	App, Tenant, User string
	Name, Email       string
	Sender            string
	Items             []Item
	Total, More       int
	SiteURL           string
	UnsubscribeURL    string
}

// Item is one notification. Its URLs are absolute and http or https, or else empty.
type Item struct {
	EventID, Type           string
	Title, Body, URL        string
	Category, CategoryLabel string
	Topic                   string
	Count                   int64
	Actor                   Actor
	Actions                 []Action
	Time                    time.Time
	// JSON is the event's data.
	JSON []byte
}

// Actor is who caused an item.
type Actor struct {
	Name      string `json:"name"`
	AvatarURL string `json:"avatar_url"`
}

// Action is a button that leads somewhere.
type Action struct {
	Label string `json:"label"`
	URL   string `json:"url"`
	Style string `json:"style"`
}

// Data returns the event's data if that is an object. Numbers keep their digits.
func (i Item) Data() (data map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(i.JSON))
	decoder.UseNumber()
	if decoder.Decode(&data) != nil {
		return nil
	}
	return data
}

// samples take a template through the branches that it is likely to have.
func samples() []*Mail {
	const url = "https://example.com/"
	bare := Item{EventID: "1", Type: "sample", Title: "Title"}
	full := Item{
		EventID: "2", Type: "sample", Title: "Title", Body: "Body", URL: url, Category: "sample", CategoryLabel: "Sample",
		Topic: "sample", Count: 2, Actor: Actor{Name: "Name", AvatarURL: url}, Time: time.Now(),
		Actions: []Action{{"Yes", url, "primary"}, {"No", url, "danger"}, {"Later", url, ""}},
	}
	one := Mail{
		App: "app", Tenant: "tenant", User: "user", Name: "Name", Email: "user@example.com", Sender: "Sender",
		Items: []Item{full}, Total: 1, SiteURL: url, UnsubscribeURL: url,
	}
	many := one
	many.Items, many.Total, many.More = []Item{full, bare}, 3, 1
	return []*Mail{&one, &many, {Items: []Item{bare}, Total: 1}, {Items: []Item{bare, full}, Total: 2}}
}
