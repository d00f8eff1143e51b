package cli

import (
	"cmp"
	"context"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

const itemPageSize = 200

// userFlags are for commands that call as a backend, about one user.
type userFlags struct {
	User nonEmpty `short:"u" placeholder:"ID" help:"The user. Next to belfry dev, the default is demo."`
	tenantFlags
}

func (f userFlags) resolve(system *System, scope belfry.Scope) (client *belfry.Client, tenant, user string, err error) {
	found, client, err := f.backend(system, scope)
	if user = cmp.Or(string(f.User), found.defaultInbox().User); err == nil && user == "" {
		err = usagef("--user is required")
	}
	return client, f.tenant(found), user, err
}

func (f userFlags) inbox(system *System, scope belfry.Scope) (*belfry.Inbox, error) {
	client, tenant, user, err := f.resolve(system, scope)
	if err != nil {
		return nil, err
	}
	return client.Inbox(tenant, user), nil
}

// printReply makes one call on the user's inbox, and prints its reply.
func (f userFlags) printReply(system *System, scope belfry.Scope, call func(*belfry.Inbox) (any, error)) error {
	inbox, err := f.inbox(system, scope)
	if err != nil {
		return err
	}
	reply, err := call(inbox)
	if err != nil {
		return err
	}
	return system.printJSON(reply)
}

type inboxCommand struct {
	List   listItemsCommand `cmd:"" help:"Print items, newest first, one JSON object a line. It creates no inbox."`
	Choose chooseCommand    `cmd:"" help:"Choose one of an item's actions."`
	Click  clickCommand     `cmd:"" help:"Mark items read, and record a click."`
	Snooze snoozeCommand    `cmd:"" help:"Archive items until a time, when they return unread."`
	Mark   markCommand      `cmd:"" help:"Change the state of items. To unarchive also ends a snooze."`
}

type listItemsCommand struct {
	Status     string       `enum:",unread,read,archived,snoozed,all" default:"" placeholder:"STATUS" help:"unread, read, archived, snoozed or all (default: those not archived)."`
	Categories nonEmptyList `name:"category" sep:"none" placeholder:"NAME" help:"Only this category's; repeat it for more."`
	Type       nonEmpty     `placeholder:"TYPE" help:"Only those of this type."`
	userFlags
}

func (c listItemsCommand) Run(ctx context.Context, system *System) error {
	inbox, err := c.inbox(system, belfry.ScopeRead)
	if err != nil {
		return err
	}
	query := belfry.ListQuery{Status: belfry.Filter(c.Status), Categories: c.Categories, Type: string(c.Type), Limit: itemPageSize, Peek: true}
	for {
		page, err := inbox.List(ctx, query)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := system.printJSON(item); err != nil {
				return err
			}
		}
		if query.Page = page.Next; query.Page == "" {
			return nil
		}
	}
}

type chooseCommand struct {
	Item   string `arg:"" help:"The item's id."`
	Action string `arg:"" help:"The id of one of its actions."`
	userFlags
}

func (c chooseCommand) Run(ctx context.Context, system *System) error {
	return c.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.Choose(ctx, c.Item, c.Action) })
}

type clickCommand struct {
	Items []string `arg:"" name:"item" help:"The items' ids."`
	userFlags
}

func (c clickCommand) Run(ctx context.Context, system *System) error {
	return c.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.Click(ctx, c.Items...) })
}

type snoozeCommand struct {
	Items []string `arg:"" name:"item" help:"The items' ids."`
	Until nonEmpty `required:"" placeholder:"TIME" help:"When they return: RFC 3339, or a delay such as 1h."`
	userFlags
}

func (c snoozeCommand) Run(ctx context.Context, system *System) error {
	until, err := parseInstant("--until", string(c.Until))
	if err != nil {
		return err
	}
	return c.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.Snooze(ctx, until, c.Items...) })
}

type markCommand struct {
	Action string   `arg:"" enum:"seen,read,unread,archive,unarchive,delete" help:"seen, read, unread, archive, unarchive or delete."`
	Items  []string `arg:"" name:"item" help:"The items' ids."`
	userFlags
}

func (c markCommand) Run(ctx context.Context, system *System) error {
	return c.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.Act(ctx, belfry.Action(c.Action), c.Items...) })
}
