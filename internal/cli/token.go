package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/biz/auth"
	"github.com/belfry-gateway/belfry/internal/config"
)

// identityFlags say whom a token is for.
type identityFlags struct {
	User   nonEmpty `short:"u" placeholder:"ID" help:"The user. Next to belfry dev, the default is demo."`
	Tenant nonEmpty `placeholder:"NAME" help:"The user's tenant."`
	Secret string   `placeholder:"SECRET" help:"The app's JWT secret ($$BELFRY_JWT_SECRET)."`
}

// sign makes a token with the claims that the target's app asks for.
func (f identityFlags) sign(found target, lifetime time.Duration) (string, error) {
	app := *found.app
	switch {
	case f.Secret != "":
		app.JWT.Secrets = []string{strings.TrimSpace(f.Secret)}
	case len(app.JWT.Secrets) > 0:
	case found.dev != nil:
		app = *found.dev
	default:
		return "", usagef("no JWT secret: give --secret, BELFRY_JWT_SECRET or --config, or run this in the directory where `belfry dev` runs")
	}
	inbox := found.defaultInbox()
	inbox.App, inbox.Tenant, inbox.User = app.Name, cmp.Or(string(f.Tenant), inbox.Tenant), cmp.Or(string(f.User), inbox.User)
	if inbox.User == "" {
		return "", usagef("--user is required")
	}
	token, err := auth.Sign(&app, inbox, lifetime)
	if err != nil {
		return "", usageError{err}
	}
	return token, nil
}

type tokenCommand struct {
	identityFlags
	TTL string `name:"ttl" default:"1h" placeholder:"DURATION" help:"How long the token lasts, as in 15m or 7d (default: 1h)."`
	appFlags
}

func (tokenCommand) Help() string {
	return `It signs with the app's first JWT secret, and calls no server.

    belfry token --user 42 --tenant acme --ttl 15m`
}

func (c tokenCommand) Run(system *System) error {
	lifetime, err := config.ParseDuration(c.TTL)
	if err != nil || lifetime < time.Second {
		return usagef("--ttl must be a duration of at least 1s, as in 15m or 7d, not %q", c.TTL)
	}
	found, err := c.find(system, "")
	if err != nil {
		return err
	}
	token, err := c.sign(found, lifetime)
	if err != nil {
		return err
	}
	return system.printf("%s", token)
}
