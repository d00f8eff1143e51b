package app

import (
	"github.com/belfry-gateway/belfry/biz/push"
	"github.com/belfry-gateway/belfry/inbox"
)

func (g *gateway) openPush(settings *inbox.Background) (err error) {
	g.push, err = push.NewSenders(g.cfg.Apps, push.Options{Links: g.links, PublicURL: g.cfg.PublicURL, Logger: g.log, Metrics: g.metrics})
	for name, sender := range g.push {
		g.holdUntilStop(sender.Close)
		settings.Routes = append(settings.Routes, inbox.Route{App: name, Via: inbox.ViaPush, Channel: sender, Workers: push.Workers})
	}
	return err
}
