package cli

import (
	"context"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

type preferencesCommand struct {
	Show   showPreferencesCommand  `cmd:"" help:"Print a user's preferences, and the app's categories."`
	Mute   muteCommand             `cmd:"" help:"Keep categories or topics out of a user's inbox."`
	Unmute unmuteCommand           `cmd:"" help:"Let them in again."`
	Patch  patchPreferencesCommand `cmd:"" help:"Change anything, by a JSON Merge Patch."`
}

type showPreferencesCommand struct{ userFlags }

func (c showPreferencesCommand) Run(ctx context.Context, system *System) error {
	return c.printReply(system, belfry.ScopeRead, func(inbox *belfry.Inbox) (any, error) { return inbox.Preferences(ctx) })
}

type switchFlags struct {
	Categories nonEmptyList `name:"category" sep:"none" placeholder:"NAME" help:"A category, or * for all that have no switch of their own; it may repeat."`
	Topics     nonEmptyList `name:"topic" sep:"none" placeholder:"NAME" help:"A topic; it may repeat."`
	userFlags
}

func (f switchFlags) setInbox(ctx context.Context, system *System, on bool) error {
	if len(f.Categories)+len(f.Topics) == 0 {
		return usagef("give --category or --topic")
	}
	entries := func(names []string) map[string]*belfry.Switches {
		switches := map[string]*belfry.Switches{}
		for _, name := range names {
			switches[name] = &belfry.Switches{Inbox: &on}
		}
		return switches
	}
	patch := belfry.PreferencesPatch{Categories: entries(f.Categories), Topics: entries(f.Topics)}
	return f.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.PatchPreferences(ctx, patch) })
}

type muteCommand struct{ switchFlags }

func (c muteCommand) Run(ctx context.Context, system *System) error {
	return c.setInbox(ctx, system, false)
}

type unmuteCommand struct{ switchFlags }

func (c unmuteCommand) Run(ctx context.Context, system *System) error {
	return c.setInbox(ctx, system, true)
}

type patchPreferencesCommand struct {
	Patch string `arg:"" name:"json" help:"The patch, or - for standard input."`
	userFlags
}

func (patchPreferencesCommand) Help() string {
	return `What the patch leaves out stays, and null removes.

    belfry preferences patch --user 42 '{"topics":{"project/7":null},"time_zone":"Europe/Berlin"}'`
}

func (c patchPreferencesCommand) Run(ctx context.Context, system *System) (err error) {
	patch := []byte(c.Patch)
	if c.Patch == "-" {
		if patch, err = readInput(system, c.Patch); err != nil {
			return err
		}
	}
	return c.printReply(system, belfry.ScopeManage, func(inbox *belfry.Inbox) (any, error) { return inbox.PatchPreferencesJSON(ctx, patch) })
}
