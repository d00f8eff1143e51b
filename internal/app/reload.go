package app

import (
	"cmp"
	"context"

	"github.com/belfry-gateway/belfry/internal/config"
)

// serve applies reloads until ctx ends or a listener fails.
func (g *gateway) serve(ctx context.Context) error {
	inEffect := g.cfg
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-g.failed:
			return err
		case fresh := <-g.options.Reloads:
			inEffect = g.reload(inEffect, fresh)
		}
	}
}

// reload returns the settings that are in effect afterwards. Load has checked
// all that could fail here, so neither half is expected to apply alone.
func (g *gateway) reload(inEffect, fresh *config.Config) *config.Config {
	next, pending := inEffect.Reloaded(fresh)
	err := g.webhooks.Reload(next.Apps)
	if err == nil {
		err = g.auth.Reload(next.Apps)
	}
	if err != nil {
		g.log.Error("the settings were not reloaded", "error", err)
		return inEffect
	}
	g.reloaded.Store(next)
	if len(pending) > 0 {
		g.log.Warn("some changed settings need a restart", "settings", pending)
	}
	g.log.Info("reloaded the apps' credentials, origins and categories", "apps", len(next.Apps))
	return next
}

// appNamed gives an app's settings as last reloaded. A source outlives the
// removal of its app, and then has those that it started with.
func (g *gateway) appNamed(name string) *config.App {
	return cmp.Or(cmp.Or(g.reloaded.Load(), g.cfg).Apps[name], g.cfg.Apps[name])
}

func (g *gateway) currentApp(name string) func() *config.App {
	return func() *config.App { return g.appNamed(name) }
}
