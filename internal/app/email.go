package app

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/belfry-gateway/belfry/biz/email"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/devmail"
)

// openEmail gives each app that has e-mail a route, with connections and a breaker of its own.
func (g *gateway) openEmail(settings *inbox.Background) error {
	for name, app := range g.cfg.Apps {
		if !app.Has(inbox.ViaEmail) {
			continue
		}
		transport, err := g.mailTransport(app)
		if err != nil {
			return fmt.Errorf("apps.%s.email: %w", name, err)
		}
		channel, err := email.New(g.currentApp(name), g.links, transport)
		if err != nil {
			return fmt.Errorf("apps.%s.email: %w", name, err)
		}
		settings.Routes = append(settings.Routes, inbox.Route{App: name, Via: inbox.ViaEmail, Channel: channel, Workers: app.Email.Connections})
	}
	return nil
}

func (g *gateway) mailTransport(app *config.App) (email.Transport, error) {
	if app.Email.Kept() {
		return &g.mailbox, nil
	}
	server, err := email.NewServer(app.Email, g.log.With("app", app.Name))
	if err != nil {
		return nil, err
	}
	g.tasks.Every("smtp", email.IdleTime, func(context.Context) { server.CloseIdle(email.IdleTime) })
	g.holdUntilStop(func() { server.CloseIdle(0) })
	return server, nil
}

func (g *gateway) unsubscriber() *email.Unsubscriber {
	return &email.Unsubscriber{Links: g.links, Store: g.store, App: g.appNamed}
}

// mountMailbox also has links lead to where `belfry dev` listens, unless public_url is set.
func (g *gateway) mountMailbox(address string) {
	if g.cfg.PublicURL == "" {
		scheme := "http://"
		if g.cfg.TLS.CertFile != "" {
			scheme = "https://"
		}
		g.links.SetPublicURL(scheme + address)
	}
	g.public.Engine.GET(devmail.Path+"*path", g.public.Adapt(g.mailbox.Handler()))
	g.public.Engine.GET(strings.TrimSuffix(devmail.Path, "/"), g.public.Adapt(http.RedirectHandler(devmail.Path, http.StatusFound)))
}
