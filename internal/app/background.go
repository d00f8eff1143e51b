package app

import (
	"context"
	"fmt"

	"github.com/belfry-gateway/belfry/biz/webhook"
	"github.com/belfry-gateway/belfry/inbox"
)

// startBackground starts the store's own work: broadcasts, schedules, escalations and retention.
func (g *gateway) startBackground(ctx context.Context) error {
	settings := inbox.Background{MaxAge: g.cfg.Retention.Age, MaxItems: g.cfg.Retention.ItemsPerInbox}
	for _, open := range []func(*inbox.Background) error{
		g.openWebhooks,
		g.openPush,
	} {
		if err := open(&settings); err != nil {
			return err
		}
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
		if app.Webhook.URL != "" {
			settings.WebhookApps = append(settings.WebhookApps, name)
		}
	}
	return nil
}
