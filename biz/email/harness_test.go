package email

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/testkit/testenv"
)

var (
	ana   = identity.Inbox{App: "shop", Tenant: "acme", User: "ana"}
	links = link.NewSigner("https://belfry.example", []byte("key"))
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Errorf("%q is not in:\n%s", fragment, text)
		}
	}
}

func wantNotIn(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(text, fragment) {
			t.Errorf("%q is in:\n%s", fragment, text)
		}
	}
}

func newApp() *config.App {
	app := config.NewApp(ana.App)
	app.Email.From, app.Email.SiteURL = "Shop <news@shop.example>", "https://shop.example/app"
	app.Categories = map[string]config.Category{"comments": {Label: "Comments"}, "security": {Label: "Security alerts", Required: true}}
	return app
}

func messageTo(address string, contents ...inbox.Content) *inbox.Message {
	if len(contents) == 0 {
		contents = []inbox.Content{{Title: "Hello"}}
	}
	message := &inbox.Message{ID: "msg_1", Inbox: ana, Total: len(contents), Contact: inbox.Contact{Profile: inbox.Profile{Email: address}}}
	for i, content := range contents {
		message.Items = append(message.Items, &inbox.Item{Content: &content, EventID: fmt.Sprint(i), CreatedAt: time.Date(2030, 7, 1, 12, 0, 0, 0, time.UTC)})
		message.Categories = append(message.Categories, content.Category)
	}
	return message
}

func newChannel(t *testing.T, app *config.App, transport Transport) *Channel {
	t.Helper()
	channel, err := New(func() *config.App { return app }, links, transport)
	must(t, err)
	return channel
}

// sender is a channel to a real mail server.
type sender struct {
	*Channel
	server *Server
	log    strings.Builder
}

func newSender(t *testing.T, smtp *testenv.SMTP, changes ...func(*config.Email)) *sender {
	t.Helper()
	app, s := newApp(), &sender{}
	app.Email.URL, app.Email.CAFile = smtp.URL(), smtp.Certificate.CertFile
	for _, change := range changes {
		change(&app.Email)
	}
	var err error
	s.server, err = NewServer(app.Email, slog.New(slog.NewTextHandler(&s.log, nil)))
	must(t, err)
	t.Cleanup(func() { s.server.CloseIdle(0) })
	s.Channel = newChannel(t, app, s.server)
	return s
}

func (s *sender) to(address string) inbox.Result {
	return s.Deliver(context.Background(), messageTo(address))
}
