package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belfry-gateway/belfry/biz/health"
	localfanout "github.com/belfry-gateway/belfry/fanout/local"
	redisfanout "github.com/belfry-gateway/belfry/fanout/redis"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/postgres"
	"github.com/belfry-gateway/belfry/inbox/sqlite"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/link"
	"github.com/belfry-gateway/belfry/internal/pgurl"
	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/internal/routine"
	localpresence "github.com/belfry-gateway/belfry/presence/local"
	redispresence "github.com/belfry-gateway/belfry/presence/redis"
)

// startPatience is how long a start waits for Postgres, which often starts beside it.
const startPatience = 30 * time.Second

// Migrate brings the store's schema up to date.
func Migrate(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	if cfg.DataDir == "" {
		return postgres.Migrate(ctx, cfg.Postgres.URL, log)
	}
	store, err := sqlite.Open(ctx, sqlite.Options{Dir: cfg.DataDir, Logger: log})
	if err != nil {
		return err
	}
	return store.Close()
}

// openFanout does not wait for Redis: a replica is of use without it.
func (g *gateway) openFanout() error {
	limit := g.cfg.Connections.MaxPerUser
	if g.cfg.DataDir != "" {
		g.bus, g.presence = localfanout.New(), localpresence.New(limit)
	} else {
		client, err := redisclient.New(g.cfg.Redis, g.log)
		if err != nil {
			return err
		}
		g.hold(client.Close)
		bus, tracker := redisfanout.New(client, g.log, g.metrics), redispresence.New(client, limit, g.log, g.metrics)
		g.bus, g.presence = bus, tracker
		pings := routine.NewGroup(g.log)
		g.holdUntilStop(pings.Stop)
		writes := health.Pinged("redis", client.CheckWrites, func() {}, pings, g.log)
		g.checks = append(g.checks, health.Check{Name: "redis", Up: func() bool { return bus.Connected() && tracker.Connected() && writes.Up() }})
	}
	g.hold(g.bus.Close)
	g.hold(g.presence.Close)
	return nil
}

func (g *gateway) openStore(ctx context.Context) (err error) {
	if g.cfg.DataDir != "" {
		g.store, err = sqlite.Open(ctx, sqlite.Options{
			Dir:      g.cfg.DataDir,
			OnErase:  g.announcer.Erased,
			OnCommit: g.announcer.Committed,
			Logger:   g.log,
			Metrics:  g.metrics,
		})
		if err != nil {
			return fmt.Errorf("data_dir (BELFRY_DATA_DIR): %w", err)
		}
	} else if g.store, err = g.awaitPostgres(ctx); err != nil {
		return fmt.Errorf("postgres.url (BELFRY_POSTGRES_URL): %w", err)
	}
	g.hold(g.store.Close)
	key, err := g.store.LinkKey(ctx)
	if err != nil {
		return fmt.Errorf("read the key that signs links: %w", err)
	}
	g.links = link.NewSigner(g.cfg.PublicURL, key)
	return nil
}

func (g *gateway) awaitPostgres(ctx context.Context) (inbox.Store, error) {
	open := func() (inbox.Store, error) {
		store, err := postgres.Open(ctx, postgres.Options{
			URL:      g.cfg.Postgres.URL,
			PoolSize: g.cfg.Postgres.PoolSize,
			OnErase:  g.announcer.Erased,
			OnCommit: g.announcer.Committed,
			Logger:   g.log,
			Metrics:  g.metrics,
		})
		if err != nil && (!errors.Is(err, inbox.ErrUnavailable) || pgurl.Permanent(err)) {
			err = backoff.Permanent(err)
		}
		return store, err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 200*time.Millisecond, 2*time.Second
	return backoff.Retry(ctx, open, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(startPatience),
		backoff.WithNotify(func(err error, _ time.Duration) { g.log.Warn("waiting for Postgres", "error", err) }))
}
