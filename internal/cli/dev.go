package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/console"
	"github.com/belfry-gateway/belfry/internal/devpage"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// localOrigins let a front end's own dev server call the gateway.
var localOrigins = []string{
	"http://localhost:*", "http://*.localhost:*", "http://127.0.0.1:*", "http://[::1]:*",
	"https://localhost:*", "https://*.localhost:*", "https://127.0.0.1:*", "https://[::1]:*",
}

// sampleCategories are those of the playground's examples, for a run without a file to declare any.
var sampleCategories = map[string]config.Category{
	"comments":    {Label: "Comments"},
	"invitations": {Label: "Invitations"},
	"mentions":    {Label: "Mentions"},
	"security":    {Label: "Security alerts", Required: true},
}

type devCommand struct{ settingsFlags }

func (devCommand) Help() string {
	return "It listens on loopback only, at BELFRY_LISTEN or 127.0.0.1:8080, and keeps data and generated credentials in " +
		"BELFRY_DATA_DIR or ./.belfry. Pages on localhost may call it from any port. Other settings work as in serve."
}

func (c devCommand) Run(ctx context.Context, system *System) error {
	cfg, log, err := c.loadWithLog(system, config.ToDevelop, devDefaults(ctx, system))
	if err != nil {
		return err
	}
	dir := devDir(cfg.DataDir)
	generated, err := dir.ensureCredentials()
	if err != nil {
		return err
	}
	app := prepareApps(cfg, generated)
	if err := dir.lendPushKey(cfg.Apps); err != nil {
		return err
	}
	if c.input(system, config.ToDevelop, nil).File == "" {
		app.Categories = sampleCategories
	}

	ctx, stop := endOnHangup(ctx)
	defer stop()
	announced := false
	ready := func(public, admin string) {
		url := baseURL(public, cfg.TLS)
		if err := errors.Join(dir.announce(url, app), system.printf("%s", banner(system.program(), url, admin, cfg, app))); err != nil {
			log.Warn("could not tell others where the gateway is", "error", err)
		}
		announced = true
	}
	err = system.Serve(ctx, cfg, ServeOptions{Logger: log, Version: currentVersion(), DevPage: devpage.New(app), Ready: ready})
	if announced {
		return errors.Join(err, dir.withdraw())
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w\nChoose another port, as in %s", err, c.onFreePorts(ctx, system, cfg))
	}
	return err
}

// onFreePorts returns this command, with a free port for each listener whose own is taken.
func (c devCommand) onFreePorts(ctx context.Context, system *System, cfg *config.Config) string {
	var words []string
	if !isFree(ctx, cfg.Listen) {
		words = append(words, "BELFRY_LISTEN=:"+nextFreePort(ctx, cfg.Listen, cfg.AdminListen))
	}
	if !isFree(ctx, cfg.AdminListen) {
		words = append(words, "BELFRY_ADMIN_LISTEN=:0")
	}
	words = append(words, system.program(), "dev")
	if c.Config != "" {
		words = append(words, "--config", shellWord(c.Config))
	}
	return strings.Join(words, " ")
}

// nextFreePort prefers a port near the taken one to 0, which gives another on each run.
func nextFreePort(ctx context.Context, taken, reserved string) string {
	const tries = 20
	address, err := netip.ParseAddrPort(taken)
	for i := uint16(1); err == nil && i <= tries; i++ {
		if next := netip.AddrPortFrom(address.Addr(), address.Port()+i); next.String() != reserved && isFree(ctx, next.String()) {
			return fmt.Sprint(next.Port())
		}
	}
	return "0"
}

func devDefaults(ctx context.Context, system *System) *config.Config {
	cfg := config.Default()
	cfg.Console = true
	cfg.Drain = 500 * time.Millisecond
	if isTerminal(system.Stderr) {
		cfg.Log.Format = "text"
	}
	// Prometheus or another gateway may have the usual port, and nobody should
	// have to set a variable for that.
	if system.getenv("BELFRY_ADMIN_LISTEN") == "" && !isFree(ctx, cfg.AdminListen) {
		cfg.AdminListen = "127.0.0.1:0"
	}
	return cfg
}

func isFree(ctx context.Context, address string) bool {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	return err == nil && listener.Close() == nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// prepareApps returns the app that the page shows, with generated credentials in
// place of those that it lacks.
func prepareApps(cfg *config.Config, generated credentials) *config.App {
	if len(cfg.Apps) == 0 {
		cfg.Apps[config.DefaultApp] = config.NewApp(config.DefaultApp)
	}
	for _, app := range cfg.Apps {
		app.AllowedOrigins = append(app.AllowedOrigins, localOrigins...)
		app.Email.Keep()
	}
	shown := cfg.Apps[config.DefaultApp]
	if shown == nil {
		shown = cfg.Apps[appNames(cfg)[0]]
	}
	generated.complete(shown)
	return shown
}

// baseURL says how this machine reaches a listening address.
func baseURL(address string, tls config.TLS) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if tls.CertFile != "" {
		return "https://" + address
	}
	return "http://" + address
}

func banner(program, url, admin string, cfg *config.Config, app *config.App) string {
	consoleURL := "off"
	if cfg.Console {
		consoleURL = url + console.Path + "/"
	}
	tenant := ""
	if app.RequireTenant {
		tenant = `"tenant":"` + identity.DefaultTenant + `",`
	}
	event := `{"type":"greeting",` + tenant + `"users":["` + devpage.User + `"],"title":"Hello from curl"}`
	return fmt.Sprintf(`
Belfry is running at %[1]s

  API key     %[2]s
  JWT secret  %[3]s
  Console     %[10]s
  Mailbox     %[1]s/dev/mail/
  Metrics     http://%[4]s/metrics
  Data        %[5]s

Open %[1]s in a browser, then send it a notification:

  curl %[6]s -H %[7]s -d %[8]s

In this directory, these need no flags:

  %[9]s publish
  %[9]s tail
  %[9]s token

Ctrl-C stops the gateway.
`, url, app.BroadestKey(), app.JWT.Secrets[0], admin, cfg.DataDir,
		shellWord(url+"/v1/events"), shellWord("Authorization: Bearer "+app.BroadestKey()), shellWord(event), program, consoleURL)
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \"'[") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
