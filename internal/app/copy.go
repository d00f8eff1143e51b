package app

import (
	"context"
	"log/slog"

	"github.com/belfry-gateway/belfry/inbox/postgres"
	"github.com/belfry-gateway/belfry/inbox/sqlite"
)

// Copy moves what a stopped single node holds into an empty Postgres database.
func Copy(ctx context.Context, dataDir, postgresURL string, progress func(sent, total int64), log *slog.Logger) error {
	dump, err := sqlite.NewDump(dataDir, log)
	if err != nil {
		return err
	}
	defer dump.Close()
	return postgres.Load(ctx, postgresURL, dump, progress, log)
}
