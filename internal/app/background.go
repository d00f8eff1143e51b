package app

import (
	"context"
	"fmt"

	"github.com/belfry-gateway/belfry/biz/reach"
	"github.com/belfry-gateway/belfry/biz/webhook"
	"github.com/belfry-gateway/belfry/inbox"
)

// startBackground starts the store's own work: broadcasts, schedules, escalations and retention.
func (g *gateway) startBackground(ctx context.Context) error {
	settings := inbox.Background{MaxAge: g.cfg.Retention.Age, MaxItems: g.cfg.Retention.ItemsPerInbox}
	settings.Policy = reach.Policy(g.appNamed)
	for _, open := range []func(*inbox.Background) error{
		g.openWebhooks,
		g.openPush,
		g.openEmail,
	} {
		if err := open(&settings); err != nil {
			return err
		}
	}
	for i, route := range settings.Routes {
		settings.Routes[i].DigestInterval = g.cfg.Apps[route.App].DigestInterval
	}
	if err := g.store.Start(ctx, settings); err != nil {
		return fmt.Errorf("start the store's background work: %w", err)
	}
	g.hold(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), releaseGrace)
		defer cancel()
		return g.store.Stop(ctx)
	})
	return nil
}

func (g *gateway) openWebhooks(settings *inbox.Background) error {
	sender, err := webhook.New(g.cfg.Apps, g.log, g.metrics)
	if err != nil {
		return err
	}
	g.webhooks, settings.Webhooks = sender, sender
	g.holdUntilStop(sender.Close)
	for name, app := range g.cfg.Apps {
		if !app.Has(inbox.ViaWebhook) {
			continue
		}
		route := inbox.Route{App: name, Via: inbox.ViaWebhook, Channel: sender}
		for _, event := range app.Webhook.Events {
			route.StateEvents = append(route.StateEvents, inbox.StateEvent(event))
		}
		settings.WebhookApps, settings.Routes = append(settings.WebhookApps, name), append(settings.Routes, route)
	}
	return nil
}
