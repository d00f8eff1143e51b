// Package cli is the belfry command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/belfry-gateway/belfry/internal/config"
)

const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	// exitSignal plus a signal's number is what shells report for it.
	exitSignal = 128
)

// System is everything outside the command line, so that tests can stand in.
type System struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
	// Program is what to type to run this command again.
	Program string
	Gateway
}

// Gateway is the server that the commands start.
type Gateway struct {
	// Serve runs a gateway until ctx ends, and then drains it.
	Serve   func(ctx context.Context, cfg *config.Config, options ServeOptions) error
	Migrate func(ctx context.Context, cfg *config.Config, log *slog.Logger) error
	Copy    func(ctx context.Context, dataDir, postgresURL string, progress func(sent, total int64), log *slog.Logger) error
}

// ServeOptions are what a gateway needs besides its settings.
type ServeOptions struct {
	Logger  *slog.Logger
	Version string
	DevPage http.Handler
	Ready   func(public, admin string)
	// Reloads brings settings that were read again.
	Reloads <-chan *config.Config
}

type commands struct {
	Dev         devCommand         `cmd:"" group:"Run a gateway:" help:"Run on this machine with nothing to set up, and print credentials."`
	Serve       serveCommand       `cmd:"" group:"Run a gateway:" help:"Run in production, as a replica of a cluster or as a single node."`
	Migrate     migrateCommand     `cmd:"" group:"Run a gateway:" help:"Apply pending database migrations, and exit."`
	Copy        copyCommand        `cmd:"" group:"Run a gateway:" help:"Copy a stopped single node into an empty Postgres database."`
	CheckConfig checkConfigCommand `cmd:"" group:"Run a gateway:" help:"Check the settings as serve would, without connecting to anything."`
	Sources     sourcesCommand     `cmd:"" group:"Run a gateway:" help:"Try a source's map on a message."`
	PushKey     pushKeyCommand     `cmd:"" group:"Run a gateway:" help:"Print a new private key for Web Push."`

	Publish     publishCommand     `cmd:"" group:"Use a gateway:" help:"Publish an event."`
	Edit        editCommand        `cmd:"" group:"Use a gateway:" help:"Change an event in every inbox, or move its schedule."`
	Retract     retractCommand     `cmd:"" group:"Use a gateway:" help:"Take an event back."`
	Import      importCommand      `cmd:"" group:"Use a gateway:" help:"Store past notifications from JSON Lines, with their times and state."`
	Inbox       inboxCommand       `cmd:"" group:"Use a gateway:" help:"List a user's items, and act on them."`
	Preferences preferencesCommand `cmd:"" group:"Use a gateway:" help:"Show and change what a user has muted."`
	Topics      topicsCommand      `cmd:"" group:"Use a gateway:" help:"Show and change a user's topics."`
	Tail        tailCommand        `cmd:"" group:"Use a gateway:" help:"Print a user's frames as they arrive, one JSON object a line."`
	Token       tokenCommand       `cmd:"" group:"Use a gateway:" help:"Print a client token for a user."`
	DeadLetters deadLettersCommand `cmd:"" group:"Use a gateway:" help:"Inspect, replay and delete what could not be stored or posted."`

	Version     versionCommand   `cmd:"" help:"Print the version."`
	VersionFlag kong.VersionFlag `name:"version" help:"Print the version."`
}

// usageError is a mistake in how a command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the process's command. SIGINT or SIGTERM asks it to finish, and a
// second one ends the process at once.
func Main(gateway Gateway) int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() { // Lives as long as the process.
		<-signals
		cancel()
		number, _ := (<-signals).(syscall.Signal)
		os.Exit(exitSignal + int(number))
	}()
	return Run(ctx, os.Args[1:], &System{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(),
		Program: invocation(os.Args[0]), Gateway: gateway,
	})
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, system *System) int {
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(len(args), 1):]), "--help")
	}
	// The parser would silently replace the bad bytes.
	if i := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); i >= 0 {
		system.notef("belfry: argument %d is not valid UTF-8", i+1)
		return exitUsage
	}
	answered := false
	parser := kong.Must(&commands{},
		kong.Name("belfry"),
		kong.Description("A self-hosted realtime notification gateway. Start with `${program} dev`."),
		kong.Writers(system.Stdout, system.Stderr),
		kong.Exit(func(int) { answered = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.Vars{"version": versionLine(), "program": system.program()},
		kong.Bind(system),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	command, err := parser.Parse(args)
	if answered {
		return exitOK
	}
	if err != nil {
		system.notef("belfry: %v\nRun `%[2]s --help` or `%[2]s <command> --help` for usage.", err, system.program())
		return exitUsage
	}
	if err = command.Run(); err == nil {
		return exitOK
	}
	system.notef("belfry: %v", err)
	if errors.As(err, &usageError{}) || errors.As(err, &config.Problems{}) {
		return exitUsage
	}
	return exitFailure
}

// printf writes a line of a command's result.
func (s *System) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(s.Stdout, format+"\n", args...)
	return err
}

// printJSON writes a value as one line.
func (s *System) printJSON(value any) error {
	encoder := json.NewEncoder(s.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// notef writes a line for the person at the terminal. If that fails, there is
// nowhere left to say so.
func (s *System) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Stderr, format+"\n", args...)
}

func (s *System) getenv(name string) string {
	for _, pair := range slices.Backward(s.Environ) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
