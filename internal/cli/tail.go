package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

type tailCommand struct {
	identityFlags
	Token  string `placeholder:"JWT" help:"A client token, in place of the three flags above ($$BELFRY_TOKEN)."`
	Cursor string `placeholder:"CURSOR" help:"Start after this cursor; 0 is the oldest thing retained (default: now)."`
	Count  uint   `short:"n" placeholder:"N" help:"Exit after this many notifications and live events."`
	All    bool   `help:"Also print hello, ping, synced and close frames."`
	gatewayFlags
}

func (tailCommand) Help() string {
	return `It reconnects and resumes by itself until Ctrl-C.

    belfry tail --user 42 --cursor 0 | jq .item.title`
}

var errEnough = errors.New("the count is reached")

func (c tailCommand) Run(ctx context.Context, system *System) error {
	found, err := c.find(system, c.URL)
	if err != nil {
		return err
	}
	tokens, err := c.tokenSource(system, found)
	if err != nil {
		return err
	}
	user, err := belfry.NewUser(found.url, tokens, belfry.WithApp(c.App))
	if err != nil {
		return usageError{err}
	}

	stream, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	answered := false
	options := belfry.SubscribeOptions{Cursor: c.Cursor, OnRetry: func(cause error, wait time.Duration) {
		if answered {
			system.notef("Reconnecting in %s: %v", wait.Round(100*time.Millisecond), cause)
		} else {
			giveUp(cause) // A wrong URL should not look like a quiet inbox.
		}
	}}
	err = user.Subscribe(stream, options, func(frame belfry.Frame) error {
		answered = true
		return c.show(system, found, frame)
	})
	if ctx.Err() != nil || errors.Is(err, errEnough) {
		return nil
	}
	return cmp.Or(context.Cause(stream), err)
}

// tokenSource prefers a flag to a variable, whichever kind each is.
func (c tailCommand) tokenSource(system *System, found target) (belfry.TokenSource, error) {
	named := c.identityFlags != identityFlags{}
	if c.Token != "" && named {
		return nil, usagef("--token names the user, so it cannot be combined with --user, --tenant or --secret")
	}
	if token := cmp.Or(c.Token, system.getenv("BELFRY_TOKEN")); token != "" && !named {
		return belfry.StaticToken(token), nil
	}
	_, err := c.sign(found, time.Hour)
	return func(context.Context) (string, error) { return c.sign(found, time.Hour) }, err
}

func (c *tailCommand) show(system *System, found target, frame belfry.Frame) error {
	switch frame.Kind {
	case belfry.KindHello:
		system.notef("Connected to %s.", found.url)
		fallthrough
	case belfry.KindPing, belfry.KindSynced, belfry.KindClose:
		if !c.All {
			return nil
		}
	}
	if err := system.printf("%s", frame.Raw); err != nil {
		return err
	}
	if c.Count > 0 && (frame.Kind == belfry.KindNotification || frame.Kind == belfry.KindLive) {
		if c.Count--; c.Count == 0 {
			return errEnough
		}
	}
	return nil
}
