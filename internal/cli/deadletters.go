package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

const deadLetterPageSize = 200

type deadLettersCommand struct {
	List   listLettersCommand   `cmd:"" help:"List dead letters, oldest first."`
	Show   showLetterCommand    `cmd:"" help:"Print one dead letter."`
	Replay replayLettersCommand `cmd:"" help:"Publish dead letters again. It is safe to repeat."`
	Delete deleteLettersCommand `cmd:"" help:"Delete dead letters."`
}

type letterFilter struct {
	Tenant nonEmpty `placeholder:"NAME" help:"Only this tenant's."`
	Source nonEmpty `placeholder:"NAME" help:"Only those from this source."`
	Reason nonEmpty `placeholder:"REASON" help:"Only those with this reason."`
}

// each visits the letters that pass, holding one page at a time.
func (f letterFilter) each(ctx context.Context, client *belfry.Client, visit func(belfry.DeadLetter) error) error {
	query := belfry.DeadLetterQuery{Tenant: string(f.Tenant), Limit: deadLetterPageSize}
	for {
		page, err := client.DeadLetters(ctx, query)
		if err != nil {
			return err
		}
		for _, letter := range page.Items {
			if !f.passes(letter) {
				continue
			}
			if err := visit(letter); err != nil {
				return err
			}
		}
		if query.Page = page.Next; query.Page == "" {
			return nil
		}
	}
}

func (f letterFilter) passes(letter belfry.DeadLetter) bool {
	return allows(f.Source, letter.Source) && allows(f.Reason, letter.Reason)
}

func allows(filter nonEmpty, value string) bool { return filter == "" || string(filter) == value }

type listLettersCommand struct {
	letterFilter
	JSON bool `name:"json" help:"Print one JSON object a line, payloads included."`
	backendFlags
}

func (c listLettersCommand) Run(ctx context.Context, system *System) error {
	_, client, err := c.backend(system, belfry.ScopeRead)
	if err != nil {
		return err
	}
	if c.JSON {
		return c.each(ctx, client, func(letter belfry.DeadLetter) error { return system.printJSON(letter) })
	}
	table, heading := tabwriter.NewWriter(system.Stdout, 0, 0, 2, ' ', 0), "ID\tFAILED\tSOURCE\tTENANT\tATTEMPTS\tREASON\tMESSAGE\n"
	err = c.each(ctx, client, func(letter belfry.DeadLetter) error {
		_, err := fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%d\t%s\t%s\n", heading,
			cell(letter.ID), letter.FailedAt.UTC().Format(time.RFC3339), cell(letter.Source), cell(letter.Tenant),
			letter.Attempts, cell(letter.Reason), cell(letter.Message))
		heading = ""
		return err
	})
	if err == nil && heading != "" {
		system.notef("No dead letters.")
	}
	return cmp.Or(err, table.Flush())
}

// cell keeps a producer's text from breaking the table or steering the terminal.
func cell(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return cmp.Or(text, "-")
}

type showLetterCommand struct {
	ID      string `arg:"" name:"id" help:"The dead letter's id."`
	Payload bool   `help:"Print only the original bytes, to correct and replay."`
	backendFlags
}

func (c showLetterCommand) Run(ctx context.Context, system *System) error {
	_, client, err := c.backend(system, belfry.ScopeRead)
	if err != nil {
		return err
	}
	page, err := client.DeadLetters(ctx, belfry.DeadLetterQuery{ID: c.ID})
	if err != nil {
		return err
	}
	if len(page.Items) == 0 || c.ID == "" {
		return fmt.Errorf("no dead letter has the id %q", c.ID)
	}
	letter := page.Items[0]
	if !c.Payload {
		encoder := json.NewEncoder(system.Stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(letter)
	}
	payload := letter.PayloadBase64
	if payload == nil {
		payload = []byte(letter.Payload)
	}
	if isTerminal(system.Stdout) {
		return system.printf("%s", cell(string(payload)))
	}
	_, err = system.Stdout.Write(payload)
	return err
}
