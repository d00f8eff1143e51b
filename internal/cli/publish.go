package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"reflect"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
)

type publishCommand struct {
	eventFlags
	File string `short:"f" placeholder:"FILE" help:"Send the JSON event in this file (- for standard input), in place of the flags above."`
	backendFlags
}

// eventFlags marshal to an event.
type eventFlags struct {
	Users     []string `json:"users,omitempty" name:"user" short:"u" sep:"none" xor:"to" placeholder:"ID" help:"A recipient; repeat it for more. Next to belfry dev, the default is demo."`
	Topic     string   `json:"topic,omitempty" xor:"to" placeholder:"NAME" help:"Send to a topic's members."`
	Everyone  bool     `json:"everyone,omitempty" xor:"to" help:"Send to every user of the tenant."`
	Tenant    string   `json:"tenant,omitempty" placeholder:"NAME" help:"The recipients' tenant."`
	Type      string   `json:"type" placeholder:"TYPE" help:"The event's type (default: message)."`
	Title     string   `json:"title,omitempty" placeholder:"TEXT" help:"The title."`
	Body      string   `json:"body,omitempty" placeholder:"TEXT" help:"The text below the title."`
	Link      string   `json:"url,omitempty" placeholder:"URL" help:"Where the notification leads: the event's url."`
	Category  string   `json:"category,omitempty" placeholder:"NAME" help:"A category to filter by."`
	Data      string   `json:"-" placeholder:"JSON" help:"Any JSON, delivered byte for byte."`
	ID        string   `json:"id,omitempty" name:"id" placeholder:"ID" help:"The idempotency key (default: a random one)."`
	Key       string   `json:"key,omitempty" placeholder:"KEY" help:"Replace the earlier item with this key."`
	Live      bool     `json:"-" help:"Reach open connections only, and store nothing."`
	DeliverAt string   `json:"deliver_at,omitempty" placeholder:"TIME" help:"When to deliver: RFC 3339, or a delay such as 10m."`
	ExpiresAt string   `json:"expires_at,omitempty" placeholder:"TIME" help:"When the item goes: RFC 3339, or a delay such as 7d."`
}

func (publishCommand) Help() string {
	return `It prints the gateway's reply.

    belfry publish --user 42 --type order.shipped --title 'Your order shipped' --data '{"order":981}'
    belfry publish --file event.json`
}

func (c publishCommand) Run(ctx context.Context, system *System) error {
	found, key, err := c.backend(system)
	if err != nil {
		return err
	}
	var event []byte
	switch {
	case c.File == "":
		event, err = c.encode(found)
	case reflect.ValueOf(c.eventFlags).IsZero():
		event, err = readInput(system, c.File)
	default:
		err = usagef("--file holds the whole event, so it cannot be combined with flags for its fields")
	}
	if err != nil {
		return err
	}
	reply, err := post(ctx, found.url+"/v1/events", key, event)
	if err != nil {
		return err
	}
	return system.printf("%s", bytes.TrimSpace(reply))
}

func (f eventFlags) encode(found target) ([]byte, error) {
	demo := found.defaultInbox()
	if demo.User != "" && reflect.ValueOf(f).IsZero() {
		f.Title = "Hello from belfry publish"
	}
	if len(f.Users) == 0 && f.Topic == "" && !f.Everyone {
		if demo.User == "" {
			return nil, usagef("name the recipients with --user, --topic or --everyone")
		}
		f.Users = []string{demo.User}
	}
	f.Tenant, f.Type = cmp.Or(f.Tenant, demo.Tenant), cmp.Or(f.Type, "message")
	f.DeliverAt, f.ExpiresAt = instant(f.DeliverAt), instant(f.ExpiresAt)
	if f.Data != "" && !json.Valid([]byte(f.Data)) {
		return nil, usagef(`--data must be JSON, as in '{"order":981}'`)
	}
	event := struct {
		eventFlags
		Data     json.RawMessage `json:"data,omitempty"`
		Delivery string          `json:"delivery,omitempty"`
	}{eventFlags: f, Data: json.RawMessage(f.Data)}
	if f.Live {
		event.Delivery = "live"
	}
	return marshal(event)
}

// instant turns a delay into a time, and leaves anything else to the gateway.
func instant(text string) string {
	if delay, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(delay).UTC().Format(time.RFC3339Nano)
	}
	return text
}

// marshal leaves payloads as they are, which json.Marshal would escape.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

func readInput(system *System, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(system.Stdin)
	}
	return os.ReadFile(path)
}
