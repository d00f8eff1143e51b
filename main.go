// Belfry is a self-hosted realtime notification gateway.
package main

import (
	"context"
	"os"

	"github.com/belfry-gateway/belfry/internal/app"
	"github.com/belfry-gateway/belfry/internal/cli"
	"github.com/belfry-gateway/belfry/internal/config"
)

func main() {
	os.Exit(cli.Main(cli.Gateway{Serve: serve, Migrate: app.Migrate, Copy: app.Copy}))
}

func serve(ctx context.Context, cfg *config.Config, options cli.ServeOptions) error {
	return app.Run(ctx, cfg, app.Options{
		Logger:  options.Logger,
		Version: options.Version,
		DevPage: options.DevPage,
		Reloads: options.Reloads,
		Ready:   func(at app.Addresses) { options.Ready(at.Public, at.Admin) },
	})
}
