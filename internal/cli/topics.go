package cli

import (
	"context"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

type topicsCommand struct {
	List  listTopicsCommand `cmd:"" help:"Print a user's topics, one a line."`
	Join  joinCommand       `cmd:"" help:"Add a user to a topic."`
	Leave leaveCommand      `cmd:"" help:"Remove a user from a topic."`
}

type listTopicsCommand struct{ userFlags }

func (c listTopicsCommand) Run(ctx context.Context, system *System) error {
	client, tenant, user, err := c.resolve(system, belfry.ScopeRead)
	if err != nil {
		return err
	}
	for next := ""; ; {
		page, err := client.UserTopics(ctx, tenant, user, next)
		if err != nil {
			return err
		}
		for _, topic := range page.Topics {
			if err := system.printf("%s", topic); err != nil {
				return err
			}
		}
		if next = page.Next; next == "" {
			return nil
		}
	}
}

type joinCommand struct {
	Topic string `arg:"" help:"The topic's name."`
	userFlags
}

func (c joinCommand) Run(ctx context.Context, system *System) error {
	client, tenant, user, err := c.resolve(system, belfry.ScopePublish)
	if err != nil {
		return err
	}
	return client.AddMembers(ctx, tenant, c.Topic, user)
}

type leaveCommand joinCommand

func (c leaveCommand) Run(ctx context.Context, system *System) error {
	client, tenant, user, err := c.resolve(system, belfry.ScopePublish)
	if err != nil {
		return err
	}
	return client.RemoveMembers(ctx, tenant, c.Topic, user)
}
