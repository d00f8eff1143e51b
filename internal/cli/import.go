package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/schollz/progressbar/v3"

	"github.com/belfry-gateway/belfry/internal/routine"
	belfry "github.com/belfry-gateway/belfry/sdk/go"
)

const (
	// A request ends at either bound, which keeps it within a proxy's usual limit of 1 MiB.
	importBatchEvents = 500
	importBatchBytes  = 512 << 10
	// importPatience is how long an import goes on trying while nothing is accepted.
	importPatience = 5 * time.Minute
)

type importCommand struct {
	File string `arg:"" optional:"" default:"-" help:"JSON Lines, oldest first (default: standard input)."`
	backendFlags
}

func (importCommand) Help() string {
	return `Each line is an event to users, with optional created_at, seen, read and archived. Nobody is alerted.
A bad line is reported and stops no other. Running it again stores nothing twice.

    {"id": "n-1", "type": "order.shipped", "users": ["42"], "title": "Shipped", "created_at": "2026-03-01T09:00:00Z", "read": true}`
}

func (c importCommand) Run(ctx context.Context, system *System) error {
	input, size := system.Stdin, int64(-1)
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	if file, isFile := input.(*os.File); isFile {
		if isTerminal(file) {
			return usagef("name a file of JSON Lines, or pipe one in")
		}
		if info, err := file.Stat(); err == nil && info.Size() > 0 && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	_, client, err := c.backend(system, belfry.ScopeManage)
	if err != nil {
		return err
	}
	run := &importer{system: system, client: client, bar: newProgressBar(system, "Importing", size, progressbar.OptionShowBytes(true))}
	err = run.readAll(ctx, io.TeeReader(input, run.bar))
	run.bar.erase()
	if err == nil && run.refused > 0 {
		err = fmt.Errorf("%d could not be imported; mend those lines and run it again, which stores nothing twice", run.refused)
	}
	return errors.Join(system.printf("Imported %d, found %d already there, refused %d.", run.stored, run.known, run.refused), err)
}

// importer sends one request at a time, so that each user's items keep their order.
type importer struct {
	system *System
	client *belfry.Client
	bar    progressBar

	stored, known, refused int
}

func (r *importer) readAll(ctx context.Context, input io.Reader) error {
	var batch []*record
	size := 0
	for next, err := range records(input, maxLineBytes) {
		if err != nil {
			return errors.Join(r.finish(ctx, batch), err)
		}
		if len(batch) == importBatchEvents || size+len(next.event) > importBatchBytes {
			if err := r.finish(ctx, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		batch, size = append(batch, &next), size+len(next.event)
	}
	return r.finish(ctx, batch)
}

// finish sends a batch, and then reports its bad lines in order.
func (r *importer) finish(ctx context.Context, batch []*record) error {
	err := r.send(ctx, slices.DeleteFunc(slices.Clone(batch), func(each *record) bool { return each.err != nil }))
	for _, each := range batch {
		if each.err != nil {
			r.refused++
			r.bar.erase()
			r.system.notef("line %d: %s", each.line, cell(each.err.Error()))
		}
	}
	return err
}

// send returns once each record is stored or has its err.
func (r *importer) send(ctx context.Context, pending []*record) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 10 * time.Second}
	for progressAt := time.Now(); len(pending) > 0; {
		left, err := r.try(ctx, pending)
		if len(left) < len(pending) {
			progressAt = time.Now()
			pauses.Reset()
		}
		refusal, answered := errors.AsType[*belfry.Error](err)
		// A gateway that has answered before may be restarting.
		wait, mayPass := pauses.NextBackOff(), r.stored+r.known > 0
		if answered {
			wait, mayPass = max(wait, refusal.RetryAfter), refusal.Temporary()
		}
		switch pending = left; {
		case len(pending) == 0:
		case answered && (refusal.Status == http.StatusRequestEntityTooLarge || refusal.Reason == "nesting_too_deep"):
			return r.sendHalves(ctx, pending, refusal)
		case !mayPass || time.Since(progressAt)+wait > importPatience || !routine.Sleep(ctx, wait):
			return fmt.Errorf("stopped at line %d: %w\nRun the command again to go on; it stores nothing twice", pending[0].line, err)
		}
	}
	return nil
}

// sendHalves narrows down a refusal of a whole request, which may be the doing of one line or of its size.
func (r *importer) sendHalves(ctx context.Context, pending []*record, refusal error) error {
	if len(pending) == 1 {
		pending[0].err = refusal
		return nil
	}
	if err := r.send(ctx, pending[:len(pending)/2]); err != nil {
		return err
	}
	return r.send(ctx, pending[len(pending)/2:])
}

// try makes one call, and returns the records that have no answer yet, and why.
func (r *importer) try(ctx context.Context, pending []*record) (left []*record, err error) {
	events := make([]json.RawMessage, len(pending))
	for i, each := range pending {
		events[i] = each.event
	}
	results, err := r.client.ImportJSON(ctx, events)
	if err != nil {
		return pending, err
	}
	for i, result := range results {
		switch refusal, refused := errors.AsType[*belfry.Error](result.Err); {
		case refused && refusal.Temporary():
			left, err = append(left, pending[i]), refusal
		case result.Err != nil:
			pending[i].err = result.Err
		case result.Replayed || result.Status == belfry.StatusRetracted:
			r.known++
		default:
			r.stored++
		}
	}
	return left, err
}
