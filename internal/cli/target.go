package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/devpage"
	"github.com/belfry-gateway/belfry/internal/identity"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

// appFlags choose the app whose credentials a command uses.
type appFlags struct {
	settingsFlags
	App string `placeholder:"NAME" help:"The app, if the gateway has several."`
}

// gatewayFlags also choose the gateway.
type gatewayFlags struct {
	appFlags
	URL string `placeholder:"URL" help:"The gateway's base URL ($$BELFRY_URL). Default: a running belfry dev, else the listen setting."`
}

// backendFlags are for commands that call as a backend.
type backendFlags struct {
	gatewayFlags
	APIKey string `name:"api-key" placeholder:"KEY" help:"The app's API key ($$BELFRY_API_KEY)."`
}

// target is the gateway that a command addresses, and what is known of its app.
type target struct {
	url string
	// app is from the settings. Its name is empty if the gateway can tell.
	app *config.App
	// dev is the app of a `belfry dev` at url, or nil.
	dev *config.App
}

func (f appFlags) find(system *System, givenURL string) (target, error) {
	cfg, _, err := f.load(system, config.ToCall, nil)
	if err != nil {
		return target{}, err
	}
	dev, devURL, err := devDir(cmp.Or(cfg.DataDir, config.DevDataDir)).find()
	// A single node's directory is often closed to the user who calls it.
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return target{}, err
	}
	found := target{url: cmp.Or(givenURL, system.getenv("BELFRY_URL"), devURL, baseURL(cfg.Listen, cfg.TLS))}
	parsed, err := url.Parse(found.url)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		source := "--url"
		if givenURL == "" {
			source = "BELFRY_URL"
		}
		return target{}, usagef("%s must start with http:// or https://, as in https://belfry.example.com", source)
	}
	if dev != nil && config.IsLoopback(parsed.Hostname()) && (f.App == "" || f.App == dev.Name) {
		found.dev = dev
	}
	found.app, err = f.choose(cfg, found.dev)
	return found, err
}

func (f appFlags) choose(cfg *config.Config, dev *config.App) (*config.App, error) {
	names := appNames(cfg)
	if len(names) == 0 || len(names) == 1 && names[0] == config.DefaultApp {
		// Variables can give credentials but no name, which only --app knows.
		app := cmp.Or(cfg.Apps[config.DefaultApp], config.NewApp(""))
		app.Name = f.App
		return app, nil
	}
	name := cmp.Or(f.App, config.DefaultApp)
	switch {
	case f.App == "" && len(names) == 1:
		name = names[0]
	case f.App == "" && dev != nil:
		name = dev.Name
	}
	if app := cfg.Apps[name]; app != nil {
		return app, nil
	}
	return nil, usagef("--app must be one of %s", strings.Join(names, ", "))
}

// backend returns the gateway, and a client that has the app's API key: if there are several, one with the scope.
func (f backendFlags) backend(system *System, scope belfry.Scope) (target, *belfry.Client, error) {
	found, err := f.find(system, f.URL)
	if err != nil {
		return found, nil, err
	}
	key := f.APIKey
	switch {
	case key != "":
	case len(found.app.APIKeys) > 0:
		key = found.app.BroadestKey(string(scope))
	case found.dev != nil:
		key = found.dev.APIKeys[0]
	default:
		return found, nil, usagef("no API key: give --api-key, BELFRY_API_KEY or --config, or run this in the directory where `belfry dev` runs")
	}
	client, err := belfry.New(found.url, key, belfry.WithAttempts(3))
	if err != nil {
		return found, nil, usageError{err}
	}
	return found, client, nil
}

// defaultInbox is the one that the dev page shows. No other gateway has one.
func (t target) defaultInbox() (inbox identity.Inbox) {
	if t.dev != nil {
		inbox.User = devpage.User
		if t.dev.RequireTenant {
			inbox.Tenant = identity.DefaultTenant
		}
	}
	return inbox
}
