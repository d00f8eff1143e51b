package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

// tenantFlags are for commands that call as a backend, about one tenant.
type tenantFlags struct {
	Tenant nonEmpty `placeholder:"NAME" help:"The tenant."`
	backendFlags
}

func (f tenantFlags) tenant(found target) string {
	return cmp.Or(string(f.Tenant), found.defaultInbox().Tenant)
}

type editCommand struct {
	ID    string  `arg:"" name:"id" help:"The event's id."`
	Title *string `placeholder:"TEXT" help:"The title."`
	Body  *string `placeholder:"TEXT" help:"The text below the title."`
	Link  *string `placeholder:"URL" help:"Where the notification leads: the event's url."`
	Data  string  `placeholder:"JSON" help:"Any JSON, delivered byte for byte."`
	displayFlags
	RemoveActor   bool   `help:"Remove the actor."`
	RemoveActions bool   `help:"Remove the buttons."`
	DeliverAt     string `placeholder:"TIME" help:"Move a scheduled event: RFC 3339, or a delay such as 10m."`
	tenantFlags
}

func (editCommand) Help() string {
	return `What no flag names stays as it is, and an empty text is removed. The actor and the buttons are each replaced as a whole.

    belfry edit standup-0107 --title 'Stand-up, in room 2' --deliver-at 2030-01-07T09:30:00+01:00`
}

func (c editCommand) Run(ctx context.Context, system *System) error {
	edit, err := c.edit()
	if err != nil {
		return err
	}
	found, client, err := c.backend(system, belfry.ScopePublish)
	if err != nil {
		return err
	}
	return client.Edit(ctx, c.tenant(found), c.ID, edit)
}

func (c editCommand) edit() (edit belfry.Edit, err error) {
	edit = belfry.Edit{Title: c.Title, Body: c.Body, URL: c.Link}
	if c.Data != "" {
		if edit.Data = json.RawMessage(c.Data); !json.Valid(edit.Data) {
			return edit, usagef(`--data must be JSON, as in '{"order":981}'`)
		}
	}
	actor := c.actor()
	hasActor := actor != belfry.Actor{}
	if hasActor && c.RemoveActor || len(c.Actions) > 0 && c.RemoveActions {
		return edit, usagef("--remove-actor and --remove-actions cannot be combined with the flags that set the same")
	}
	if hasActor || c.RemoveActor {
		edit.Actor = &actor
	}
	if edit.Actions, err = c.actions(); err != nil {
		return edit, err
	}
	if c.RemoveActions {
		edit.Actions = []belfry.ItemAction{}
	}
	if edit.DeliverAt, err = parseInstant("--deliver-at", c.DeliverAt); err == nil && reflect.ValueOf(edit).IsZero() {
		err = usagef("name what to change, as with --title or --deliver-at")
	}
	return edit, err
}

type retractCommand struct {
	ID string `arg:"" name:"id" help:"The event's id."`
	tenantFlags
}

func (c retractCommand) Run(ctx context.Context, system *System) error {
	found, client, err := c.backend(system, belfry.ScopePublish)
	if err != nil {
		return err
	}
	return client.Retract(ctx, c.tenant(found), c.ID)
}
