package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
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
	token, err := c.tokenSource(system, found)
	if err != nil {
		return err
	}
	for connected := false; ; connected = true {
		opened, err := c.follow(ctx, system, found, token)
		switch {
		case ctx.Err() != nil || errors.Is(err, errEnough):
			return nil
		case !opened && !connected, errors.As(err, &refusal{}):
			return err
		}
		system.notef("Reconnecting.")
		routine.Sleep(ctx, time.Second)
	}
}

// tokenSource prefers a flag to a variable, whichever kind each is.
func (c tailCommand) tokenSource(system *System, found target) (func() (string, error), error) {
	named := c.identityFlags != identityFlags{}
	if c.Token != "" && named {
		return nil, usagef("--token names the user, so it cannot be combined with --user, --tenant or --secret")
	}
	if token := cmp.Or(c.Token, system.getenv("BELFRY_TOKEN")); token != "" && !named {
		return func() (string, error) { return token, nil }, nil
	}
	sign := func() (string, error) { return c.sign(found, time.Hour) }
	_, err := sign()
	return sign, err
}

func (c *tailCommand) follow(ctx context.Context, system *System, found target, source func() (string, error)) (opened bool, err error) {
	token, err := source()
	if err != nil {
		return false, err
	}
	query := url.Values{"cursor": {c.Cursor}}
	if c.App != "" {
		query.Set("app", c.App)
	}
	body, err := open(ctx, "GET", found.url+"/v1/sse?"+query.Encode(), token, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = body.Close() }()
	system.notef("Connected to %s.", found.url)
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return true, err
		}
		if data, isData := strings.CutPrefix(line, "data:"); isData {
			if err := c.print(system, strings.TrimSpace(data)); err != nil {
				return true, err
			}
		}
	}
}

func (c *tailCommand) print(system *System, data string) error {
	var frame struct {
		Kind, Cursor, Reason string
		Retry                bool
	}
	if err := json.Unmarshal([]byte(data), &frame); err != nil {
		return err
	}
	c.Cursor = cmp.Or(frame.Cursor, c.Cursor)
	if c.All || !isHousekeeping(frame.Kind) {
		if err := system.printf("%s", data); err != nil {
			return refusal{err}
		}
	}
	if frame.Kind == "close" && !frame.Retry {
		return refusal{fmt.Errorf("the gateway closed the stream: %s", frame.Reason)}
	}
	if c.Count > 0 && (frame.Kind == "notification" || frame.Kind == "live") {
		if c.Count--; c.Count == 0 {
			return errEnough
		}
	}
	return nil
}

func isHousekeeping(kind string) bool {
	return kind == "hello" || kind == "ping" || kind == "synced" || kind == "close"
}
