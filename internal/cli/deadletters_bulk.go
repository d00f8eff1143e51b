package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

// letterChoice is the dead letters that a command works through.
type letterChoice struct {
	IDs []string `arg:"" optional:"" name:"id" help:"The dead letters' ids."`
	All bool     `help:"Take every dead letter that passes the filters, in place of ids."`
	letterFilter
}

type replayLettersCommand struct {
	letterChoice
	File string `short:"f" placeholder:"FILE" help:"A corrected event to publish in place of one letter's (- for standard input)."`
	backendFlags
}

func (c replayLettersCommand) Run(ctx context.Context, system *System) error {
	var corrected []byte
	if c.File != "" {
		if len(c.IDs) != 1 {
			return usagef("--file corrects one dead letter, so it needs exactly one id")
		}
		var err error
		if corrected, err = readInput(system, c.File); err != nil {
			return err
		}
		if len(corrected) == 0 {
			return usagef("--file is empty")
		}
	}
	return c.work(ctx, system, c.backendFlags, letterTask{
		doing: "Replaying", done: "Replayed",
		do: func(client *belfry.Client, id string) error {
			_, err := client.ReplayDeadLetter(ctx, id, corrected)
			return err
		},
	})
}

type deleteLettersCommand struct {
	letterChoice
	backendFlags
}

func (c deleteLettersCommand) Run(ctx context.Context, system *System) error {
	return c.work(ctx, system, c.backendFlags, letterTask{
		doing: "Deleting", done: "Deleted",
		do: func(client *belfry.Client, id string) error { return client.DeleteDeadLetter(ctx, id) },
	})
}

type letterTask struct {
	doing, done string
	do          func(client *belfry.Client, id string) error
}

func (c letterChoice) work(ctx context.Context, system *System, flags backendFlags, task letterTask) error {
	if c.All == (len(c.IDs) > 0) {
		return usagef("give either ids or --all")
	}
	if !c.All && c.letterFilter != (letterFilter{}) {
		return usagef("filters go with --all, not with ids")
	}
	_, client, err := flags.backend(system, belfry.ScopeManage)
	if err != nil {
		return err
	}
	// Listing first gives the bar its total, and leaves alone what fails meanwhile.
	ids := c.IDs
	if c.All {
		err := c.each(ctx, client, func(letter belfry.DeadLetter) error {
			ids = append(ids, letter.ID)
			return nil
		})
		if err != nil {
			return err
		}
	}
	succeeded, err := task.run(system, client, ids)
	if err == nil && succeeded < len(ids) {
		err = fmt.Errorf("the gateway refused %d", len(ids)-succeeded)
	}
	return errors.Join(system.printf("%s %d of %d.", task.done, succeeded, len(ids)), err)
}

// run goes one letter at a time, so that a user's events keep their order.
func (t letterTask) run(system *System, client *belfry.Client, ids []string) (succeeded int, err error) {
	bar := newProgressBar(system, t.doing, int64(len(ids)))
	defer bar.erase()
	for _, id := range ids {
		switch err := t.do(client, id); {
		case err == nil:
			succeeded++
		case concernsOneLetter(err):
			bar.erase()
			system.notef("%s: %s", cell(id), cell(err.Error()))
		default:
			return succeeded, fmt.Errorf("stopped at %s: %w", cell(id), err)
		}
		_ = bar.Add(1)
	}
	return succeeded, nil
}

// concernsOneLetter is false where the next letter would fail the same way.
func concernsOneLetter(err error) bool {
	refusal, ok := errors.AsType[*belfry.Error](err)
	return ok && refusal.Code != "" && !refusal.Temporary() && refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden
}
