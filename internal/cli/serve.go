package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/redisclient"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

type settingsFlags struct {
	Config string `short:"c" placeholder:"FILE" help:"A YAML file of settings, which BELFRY_* variables override ($$BELFRY_CONFIG)."`
}

func (f settingsFlags) input(system *System, purpose config.Purpose, defaults *config.Config) config.Input {
	return config.Input{
		Purpose:       purpose,
		File:          cmp.Or(f.Config, system.getenv("BELFRY_CONFIG")),
		Environ:       system.Environ,
		Defaults:      defaults,
		CheckRedisURL: redisclient.CheckURL,
	}
}

func (f settingsFlags) load(system *System, purpose config.Purpose, defaults *config.Config) (*config.Config, []string, error) {
	cfg, warnings, err := config.Load(f.input(system, purpose, defaults))
	if err != nil {
		// A misspelt variable is often why a setting is missing.
		noteWarnings(system, warnings)
	}
	return cfg, warnings, err
}

// loadWithLog is load for commands that log.
func (f settingsFlags) loadWithLog(system *System, purpose config.Purpose, defaults *config.Config) (*config.Config, *slog.Logger, error) {
	cfg, warnings, err := f.load(system, purpose, defaults)
	if err != nil {
		return nil, nil, err
	}
	log, err := newLogger(system.Stderr, cfg.Log)
	if err != nil {
		return nil, nil, err
	}
	logWarnings(log, warnings)
	return cfg, log, nil
}

func logWarnings(log *slog.Logger, warnings []string) {
	for _, warning := range warnings {
		log.Warn("check the settings", "detail", warning)
	}
}

func noteWarnings(system *System, warnings []string) {
	for _, warning := range warnings {
		system.notef("warning: %s", warning)
	}
}

func newLogger(out io.Writer, settings config.Log) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(settings.Level)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if settings.Format == "text" {
		return slog.New(slog.NewTextHandler(out, options)), nil
	}
	return slog.New(slog.NewJSONHandler(out, options)), nil
}

type serveCommand struct{ settingsFlags }

func (serveCommand) Help() string {
	return `It needs credentials and storage:

    BELFRY_API_KEY                          for backends
    BELFRY_JWT_SECRET or BELFRY_JWKS_URL    for clients
    BELFRY_POSTGRES_URL, BELFRY_REDIS_URL   for a cluster, or
    BELFRY_DATA_DIR                         for a single node

SIGTERM or SIGINT starts a drain, and a second one ends the process at once. SIGHUP reads the apps' credentials, origins and categories again. docs/configuration.md has every setting.`
}

func (c serveCommand) Run(ctx context.Context, system *System) error {
	cfg, log, err := c.loadWithLog(system, config.ToServe, nil)
	if err != nil {
		return err
	}
	reloads, stop := c.reloadOnHangup(system, log)
	defer stop()
	return system.Serve(ctx, cfg, ServeOptions{Logger: log, Version: currentVersion(), Ready: func(_, _ string) {}, Reloads: reloads})
}

type migrateCommand struct{ settingsFlags }

func (migrateCommand) Help() string {
	return "It needs only BELFRY_POSTGRES_URL or BELFRY_DATA_DIR. serve does the same when it starts."
}

func (c migrateCommand) Run(ctx context.Context, system *System) error {
	cfg, log, err := c.loadWithLog(system, config.ToMigrate, nil)
	if err != nil {
		return err
	}
	if err := system.Migrate(ctx, cfg, log); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	return system.printf("The database is up to date.")
}

type checkConfigCommand struct {
	settingsFlags
	Print bool `help:"Also print every setting in effect, with secrets hidden."`
}

func (c checkConfigCommand) Run(system *System) error {
	cfg, warnings, err := c.load(system, config.ToServe, nil)
	if err != nil {
		return err
	}
	if _, err := tracing.Wanted(system.getenv); err != nil {
		warnings = append(warnings, err.Error())
	}
	noteWarnings(system, warnings)
	var lines []string
	if c.Print {
		for _, setting := range cfg.Settings() {
			lines = append(lines, strings.TrimSpace(setting.Key+": "+setting.Value))
		}
	}
	storage := "a replica on Postgres and Redis"
	if cfg.DataDir != "" {
		storage = "a single node"
	}
	lines = append(lines, fmt.Sprintf("The settings are valid: %s, with apps: %s.", storage, strings.Join(appNames(cfg), ", ")))
	return system.printf("%s", strings.Join(lines, "\n"))
}

func appNames(cfg *config.Config) []string { return slices.Sorted(maps.Keys(cfg.Apps)) }
