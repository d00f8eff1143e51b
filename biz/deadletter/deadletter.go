// Package deadletter gives events and webhooks that failed another try.
package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/config"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/trace"
)

// Replayer may be used concurrently.
type Replayer struct {
	Letters   inbox.DeadLetters
	Publisher *publish.Publisher
	Maps      *translate.Maps
}

// Replayed is the outcome of a letter's first event, or of the first that failed.
type Replayed struct {
	inbox.Outcome
	EventID string
	// Events is how many the letter became.
	Events int
}

// Replay is ReplayAll, without the number of events.
func (r *Replayer) Replay(ctx context.Context, letter *inbox.DeadLetter, corrected []byte, options event.Options) (string, inbox.Outcome) {
	replayed := r.ReplayAll(ctx, letter, corrected, options)
	return replayed.EventID, replayed.Outcome
}

// ReplayAll publishes the letter's events, or corrected unless that is empty. The
// letter is kept, marked, so that a repeat gets the same answer.
func (r *Replayer) ReplayAll(ctx context.Context, letter *inbox.DeadLetter, corrected []byte, options event.Options) Replayed {
	corrected = document.Trim(corrected)
	if letter.IsMessage() {
		if len(corrected) > 0 {
			return failed(errs.MalformedRequest.New("this dead letter is a message by %s, so its replay takes no body", letter.Source))
		}
		outcome := inbox.Outcome{Status: inbox.StatusQueued, Replayed: !letter.ReplayedAt.IsZero()}
		return r.mark(ctx, letter, nil, Replayed{Outcome: outcome, EventID: letter.EventID})
	}
	events, err := r.read(ctx, letter, corrected, options)
	if err != nil {
		return failed(err)
	}
	return r.publish(ctx, letter, events)
}

func failed(err error) Replayed { return Replayed{Outcome: inbox.Outcome{Err: err}} }

func (r *Replayer) read(ctx context.Context, letter *inbox.DeadLetter, corrected []byte, options event.Options) ([]*event.Event, error) {
	options.DefaultID = cmp.Or(letter.EventID, "dead-letter:"+strconv.FormatInt(letter.ID, 10))
	if len(corrected) > 0 {
		if document.List(letter.Payload) != nil {
			// The array's first event may have been stored under the letter's id.
			options.DefaultID += ":corrected"
		}
		parsed, err := event.Parse(corrected, options)
		return []*event.Event{parsed}, err
	}
	message := translate.Message{Envelope: letter.Envelope, Payload: letter.Payload, ID: options.DefaultID}
	// The plain one filters no type, since whoever replays a letter wants its event.
	translator := cmp.Or(r.Maps.Of(letter.App, letter.Source), translate.New(config.NewSource(), options.Limits, slog.Default()))
	result, err := translator.One(ctx, options.App, message)
	if err = cmp.Or(err, result.Err); err != nil {
		return nil, err
	}
	if len(result.Events) == 0 {
		// A wrong select must not discard the letter.
		return nil, errs.MapFailed.New("the source now makes no event of this message; if that is right, delete the dead letter")
	}
	events := make([]*event.Event, len(result.Events))
	for i, each := range result.Events {
		if events[i] = each.Event; each.Traceparent == "" && trace.ID(options.Traceparent) != "" {
			each.Traceparent, each.Tracestate = options.Traceparent, trace.State(options.Tracestate)
		}
	}
	return events, nil
}

func (r *Replayer) publish(ctx context.Context, letter *inbox.DeadLetter, events []*event.Event) Replayed {
	first, count := events[0], len(events)
	if !letter.ReplayedAt.IsZero() {
		// No id keeps a live event from repeating.
		events = slices.DeleteFunc(events, func(each *event.Event) bool { return each.Live })
	}
	replayed := Replayed{EventID: first.ID, Events: count, Outcome: inbox.Outcome{Status: inbox.StatusSent, Recipients: len(first.Users), Replayed: true}}
	var stored *inbox.Event
	for i, outcome := range r.Publisher.Publish(ctx, events) {
		if outcome.Err != nil {
			return Replayed{Outcome: outcome, EventID: events[i].ID}
		}
		if events[i] == first {
			replayed.Outcome = outcome
		}
		if stored == nil && !events[i].Live {
			stored = &events[i].Event
		}
	}
	return r.mark(ctx, letter, stored, replayed)
}

// mark records a replay that succeeded.
func (r *Replayer) mark(ctx context.Context, letter *inbox.DeadLetter, stored *inbox.Event, replayed Replayed) Replayed {
	if err := r.Letters.MarkReplayed(ctx, letter.App, letter.ID, stored); err != nil {
		replayed.Outcome = inbox.Outcome{Err: fmt.Errorf("mark the dead letter as replayed: %w", err)}
	}
	return replayed
}
