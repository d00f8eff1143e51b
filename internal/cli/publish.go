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

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/internal/config"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

type publishCommand struct {
	eventFlags
	File string `short:"f" placeholder:"FILE" help:"Send the JSON event in this file (- for standard input), in place of the flags above."`
	backendFlags
}

type eventFlags struct {
	Users      nonEmptyList `name:"user" short:"u" sep:"none" xor:"to" placeholder:"ID" help:"A recipient; repeat it for more. Next to belfry dev, the default is demo."`
	Topic      nonEmpty     `xor:"to" placeholder:"NAME" help:"Send to a topic's members."`
	Everyone   bool         `xor:"to" help:"Send to every user of the tenant."`
	Except     nonEmptyList `sep:"none" placeholder:"ID" help:"A user whom --topic or --everyone leaves out; repeat it for more."`
	Tenant     nonEmpty     `placeholder:"NAME" help:"The recipients' tenant."`
	Type       string       `placeholder:"TYPE" help:"The event's type (default: message)."`
	Title      string       `placeholder:"TEXT" help:"The title."`
	Body       string       `placeholder:"TEXT" help:"The text below the title."`
	Link       string       `placeholder:"URL" help:"Where the notification leads: the event's url."`
	Category   string       `placeholder:"NAME" help:"A category to filter by."`
	Data       string       `placeholder:"JSON" help:"Any JSON, delivered byte for byte."`
	ID         string       `name:"id" placeholder:"ID" help:"The idempotency key (default: a random one)."`
	Key        string       `placeholder:"KEY" help:"Replace the earlier item with this key."`
	GroupTitle string       `placeholder:"TEXT" help:"With --key, count the unread items it replaces, as in '{count} new comments'."`
	Live       bool         `help:"Reach open connections only, and store nothing."`
	DeliverAt  string       `placeholder:"TIME" help:"When to deliver: RFC 3339, or a delay such as 10m."`
	ExpiresAt  string       `placeholder:"TIME" help:"When the item goes: RFC 3339, or a delay such as 7d."`
	displayFlags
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
	found, client, err := c.backend(system, belfry.ScopePublish)
	if err != nil {
		return err
	}
	var result belfry.PublishResult
	if c.File != "" {
		result, err = c.publishFile(ctx, system, client)
	} else {
		result, err = c.publishFlags(ctx, found, client)
	}
	if err != nil {
		return err
	}
	return system.printJSON(result)
}

func (c publishCommand) publishFlags(ctx context.Context, found target, client *belfry.Client) (belfry.PublishResult, error) {
	event, err := c.event(found)
	if err != nil {
		return belfry.PublishResult{}, err
	}
	result, err := client.Publish(ctx, event)
	return result, withRetryHint(err, c.Live, c.howToRepeat(event, result.ID))
}

func (c publishCommand) publishFile(ctx context.Context, system *System, client *belfry.Client) (belfry.PublishResult, error) {
	event, err := readInput(system, c.File)
	if err != nil {
		return belfry.PublishResult{}, err
	}
	result, err := client.PublishJSON(ctx, event)
	var given struct {
		ID       string
		Delivery belfry.Delivery
	}
	// What is wrong with the JSON is for the gateway to say.
	_ = json.Unmarshal(document.Trim(event), &given)
	how := "repeat the command"
	if given.ID == "" && result.ID != "" {
		how = fmt.Sprintf(`add "id": %q to the event`, result.ID)
	}
	return result, withRetryHint(err, given.Delivery == belfry.Live, how)
}

// withRetryHint adds advice to an error that leaves the outcome unknown.
func withRetryHint(err error, live bool, how string) error {
	if refusal, refused := errors.AsType[*belfry.Error](err); err == nil || refused && !refusal.Temporary() {
		return err
	}
	if live {
		return fmt.Errorf("%w\nA live event is not deduplicated, so another try may deliver it twice", err)
	}
	return fmt.Errorf("%w\nTo try again without storing it twice, %s", err, how)
}

// howToRepeat pins what would differ in a second run: a generated id, and the
// times that were given as delays.
func (f eventFlags) howToRepeat(event belfry.Event, id string) string {
	var pinned []string
	if f.ID == "" {
		pinned = append(pinned, "--id "+id)
	}
	pin := func(flag, text string, instant time.Time) {
		if _, err := config.ParseDuration(text); err == nil {
			pinned = append(pinned, flag+" "+instant.Format(time.RFC3339Nano))
		}
	}
	pin("--deliver-at", f.DeliverAt, event.DeliverAt)
	pin("--expires-at", f.ExpiresAt, event.ExpiresAt)
	if len(pinned) == 0 {
		return "repeat the command"
	}
	return "repeat the command with " + strings.Join(pinned, " ")
}

func (f eventFlags) isEmpty() bool { return reflect.ValueOf(f).IsZero() }

func (f eventFlags) event(found target) (event belfry.Event, err error) {
	demo := found.defaultInbox()
	event = belfry.Event{
		ID: f.ID, Type: cmp.Or(f.Type, "message"), Key: f.Key,
		Tenant: cmp.Or(string(f.Tenant), demo.Tenant), Users: f.Users, Topic: string(f.Topic), Everyone: f.Everyone,
		Title: f.Title, Body: f.Body, URL: f.Link, Category: f.Category, Data: json.RawMessage(f.Data),
		Except: f.Except, GroupTitle: f.GroupTitle, Actor: f.actor(),
	}
	if len(f.Users) == 0 && f.Topic == "" && !f.Everyone {
		if demo.User == "" {
			return event, usagef("name the recipients with --user, --topic or --everyone")
		}
		event.Users = []string{demo.User}
	}
	// A retry adds --id, and must send the same content.
	if reflect.DeepEqual(f, eventFlags{ID: f.ID}) {
		event.Title = "Hello from belfry publish"
	}
	if f.Live {
		event.Delivery = belfry.Live
	}
	if f.Data != "" && !json.Valid(event.Data) {
		return event, usagef(`--data must be JSON, as in '{"order":981}'`)
	}
	if event.Actions, err = f.actions(); err != nil {
		return event, err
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
