package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
)

type copyCommand struct {
	From nonEmpty `required:"" placeholder:"DATA_DIR" help:"The single node's data directory."`
	To   nonEmpty `required:"" placeholder:"POSTGRES_URL" help:"An empty database or schema. PGPASSWORD keeps its password off the command line."`
}

func (copyCommand) Help() string {
	return "Stop the node first. Cursors, schedules and pending escalations carry over. If the copy is interrupted, run it again."
}

func (c copyCommand) Run(ctx context.Context, system *System) error {
	bar := newProgressBar(system, "Copying", -1)
	const rowsPerStep = 1000
	var rows int64
	progress := func(sent, total int64) {
		if rows = total; sent == 0 {
			bar.ChangeMax64(max(total, 1))
		}
		if sent%rowsPerStep == 0 {
			_ = bar.Set64(sent)
		}
	}
	warnings := slog.New(slog.NewTextHandler(system.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	err := system.Copy(ctx, string(c.From), string(c.To), progress, warnings)
	bar.erase()
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the copy was interrupted; run it again")
	case err != nil:
		return fmt.Errorf("copying: %w", err)
	}
	return system.printf("Copied %d rows. Start the replicas on that database, and leave the single node stopped.", rows)
}
