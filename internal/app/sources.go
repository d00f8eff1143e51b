package app

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/biz/health"
	"github.com/belfry-gateway/belfry/biz/ingest"
	"github.com/belfry-gateway/belfry/biz/stats"
	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/internal/app/sources"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/source"
)

const (
	sourceBatchBytes = 4 << 20
	// sourcePatience is how long a start waits for its sources' first answers, so
	// that a replica that is ready has created its groups and tables.
	sourcePatience = 3 * time.Second
)

// startSources consumes until ctx ends, which is where a drain begins.
func (g *gateway) startSources(ctx context.Context) (watched []stats.Source, err error) {
	var consumers []*ingest.Consumer
	g.maps = translate.NewMaps(g.cfg.Sources, &g.cfg.Limits, g.log)
	g.hold(g.maps.Close)
	for _, settings := range g.cfg.Sources {
		if !settings.Enabled {
			g.log.Info("a source is disabled", "source", settings.Name)
			continue
		}
		opened, err := sources.Open(g.cfg, settings, source.Limits{
			BatchEntries: settings.BatchSize,
			BatchBytes:   sourceBatchBytes,
			EntryBytes:   int(g.cfg.Limits.RequestBytes),
			Lease:        source.DefaultLease,
		}, g.log.With("source", settings.Name))
		if err != nil {
			return nil, fmt.Errorf("the source %s: %w", settings.Name, err)
		}
		g.hold(opened.Close)
		consumer := ingest.Start(ingest.Options{
			Source:      opened,
			Lease:       source.DefaultLease,
			Settings:    settings,
			App:         g.cfg.Apps[settings.App],
			Reloaded:    g.currentApp(settings.App),
			Limits:      &g.cfg.Limits,
			Maps:        g.maps,
			Publisher:   g.publisher,
			DeadLetters: g.store,
			Logger:      g.log,
			Metrics:     g.metrics,
		})
		g.holdUntilStop(consumer.Stop)
		context.AfterFunc(ctx, consumer.Stop)
		g.checks = append(g.checks, health.Check{Name: "source:" + settings.Name, Required: settings.Required, Up: consumer.Up})
		consumers = append(consumers, consumer)
		watched = append(watched, watch(settings, consumer))
	}

	probing, cancel := context.WithTimeout(ctx, sourcePatience)
	defer cancel()
	for _, consumer := range consumers {
		select {
		case <-consumer.Probed():
		case <-probing.Done():
		}
	}
	return watched, nil
}

func watch(settings config.Source, consumer *ingest.Consumer) stats.Source {
	return stats.Source{App: settings.App, Name: settings.Name, State: func() stats.SourceState {
		backlog, reading := consumer.Backlog()
		return stats.SourceState{Kind: settings.Kind(), Up: consumer.Up(), Reading: reading, Lag: backlog.Entries, Oldest: backlog.Age}
	}}
}
