package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

type publishCommand struct {
	eventFlags
	File string `short:"f" placeholder:"FILE" help:"Send the JSON event in this file (- for standard input), in place of the flags above."`
	backendFlags
}

type eventFlags struct {
	Users     nonEmptyList `name:"user" short:"u" sep:"none" xor:"to" placeholder:"ID" help:"A recipient; repeat it for more. Next to belfry dev, the default is demo."`
	Topic     nonEmpty     `xor:"to" placeholder:"NAME" help:"Send to a topic's members."`
	Everyone  bool         `xor:"to" help:"Send to every user of the tenant."`
	Tenant    nonEmpty     `placeholder:"NAME" help:"The recipients' tenant."`
	Type      string       `placeholder:"TYPE" help:"The event's type (default: message)."`
	Title     string       `placeholder:"TEXT" help:"The title."`
	Body      string       `placeholder:"TEXT" help:"The text below the title."`
	Link      string       `placeholder:"URL" help:"Where the notification leads: the event's url."`
	Category  string       `placeholder:"NAME" help:"A category to filter by."`
	Data      string       `placeholder:"JSON" help:"Any JSON, delivered byte for byte."`
	ID        string       `name:"id" placeholder:"ID" help:"The idempotency key (default: a random one)."`
	Key       string       `placeholder:"KEY" help:"Replace the earlier item with this key."`
	Live      bool         `help:"Reach open connections only, and store nothing."`
	DeliverAt string       `placeholder:"TIME" help:"When to deliver: RFC 3339, or a delay such as 10m."`
	ExpiresAt string       `placeholder:"TIME" help:"When the item goes: RFC 3339, or a delay such as 7d."`
}

func (publishCommand) Help() string {
	return `It prints the gateway's reply.

    belfry publish --user 42 --type order.shipped --title 'Your order shipped' --data '{"order":981}'
    belfry publish --file event.json`
}

func (c publishCommand) Run(ctx context.Context, system *System) error {
	if c.File != "" && !c.isEmpty() {
		return usagef("--file holds the whole event, so it cannot be combined with flags for its fields")
	}
	found, client, err := c.backend(system)
	if err != nil {
		return err
	}
	result, err := c.publish(ctx, system, found, client)
	if err == nil {
		return system.printJSON(result)
	}
	if refusal, refused := errors.AsType[*belfry.Error](err); result.ID != "" && (!refused || refusal.Temporary()) {
		return fmt.Errorf("%w\nTo try again without storing it twice, use the id %s", err, result.ID)
	}
	return err
}

func (c publishCommand) publish(ctx context.Context, system *System, found target, client *belfry.Client) (belfry.PublishResult, error) {
	if c.File != "" {
		event, err := readInput(system, c.File)
		if err != nil {
			return belfry.PublishResult{}, err
		}
		return client.PublishJSON(ctx, event)
	}
	event, err := c.event(found)
	if err != nil {
		return belfry.PublishResult{}, err
	}
	return client.Publish(ctx, event)
}

func (f eventFlags) isEmpty() bool { return reflect.ValueOf(f).IsZero() }

func (f eventFlags) event(found target) (event belfry.Event, err error) {
	demo := found.defaultInbox()
	event = belfry.Event{
		ID: f.ID, Type: cmp.Or(f.Type, "message"), Key: f.Key,
		Tenant: cmp.Or(string(f.Tenant), demo.Tenant), Users: f.Users, Topic: string(f.Topic), Everyone: f.Everyone,
		Title: f.Title, Body: f.Body, URL: f.Link, Category: f.Category, Data: json.RawMessage(f.Data),
	}
	if len(f.Users) == 0 && f.Topic == "" && !f.Everyone {
		if demo.User == "" {
			return event, usagef("name the recipients with --user, --topic or --everyone")
		}
		event.Users = []string{demo.User}
	}
	if f.isEmpty() {
		event.Title = "Hello from belfry publish"
	}
	if f.Live {
		event.Delivery = belfry.Live
	}
	if f.Data != "" && !json.Valid(event.Data) {
		return event, usagef(`--data must be JSON, as in '{"order":981}'`)
	}
	if event.DeliverAt, err = parseInstant("--deliver-at", f.DeliverAt); err != nil {
		return event, err
	}
	event.ExpiresAt, err = parseInstant("--expires-at", f.ExpiresAt)
	return event, err
}

// parseInstant gives the zero time for a flag that is not set.
func parseInstant(flag, text string) (time.Time, error) {
	if delay, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(delay).UTC(), nil
	}
	instant, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
	if err != nil && text != "" {
		return instant, usagef("%s must be a time with an offset, as in 2027-01-05T09:00:00+01:00, or a delay, as in 10m", flag)
	}
	return instant, nil
}

func readInput(system *System, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(system.Stdin)
	}
	return os.ReadFile(path)
}
