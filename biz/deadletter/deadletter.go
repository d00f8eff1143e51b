// Package deadletter gives events and webhooks that failed another try.
package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/biz/publish"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
)

// Replayer may be used concurrently.
type Replayer struct {
	Letters   inbox.DeadLetters
	Publisher *publish.Publisher
}

// Replay publishes the letter's event, or corrected unless that is empty, and
// returns its id. The letter is kept, marked, so that a repeat gets the same answer.
func (r *Replayer) Replay(ctx context.Context, letter *inbox.DeadLetter, corrected []byte, options event.Options) (string, inbox.Outcome) {
	if corrected = document.Trim(corrected); letter.Source != inbox.SourceWebhook {
		return r.publish(ctx, letter, corrected, options)
	}
	if len(corrected) > 0 {
		return letter.EventID, inbox.Outcome{Err: errs.MalformedRequest.New("this dead letter is a webhook, so its replay takes no body")}
	}
	return letter.EventID, r.mark(ctx, letter, nil, inbox.Outcome{Status: inbox.StatusQueued, Replayed: !letter.ReplayedAt.IsZero()})
}

// mark records a replay that succeeded, and returns its outcome.
func (r *Replayer) mark(ctx context.Context, letter *inbox.DeadLetter, stored *inbox.Event, outcome inbox.Outcome) inbox.Outcome {
	if outcome.Err != nil {
		return outcome
	}
	if err := r.Letters.MarkReplayed(ctx, letter.App, letter.ID, stored); err != nil {
		return inbox.Outcome{Err: fmt.Errorf("mark the dead letter as replayed: %w", err)}
	}
	return outcome
}

func (r *Replayer) publish(ctx context.Context, letter *inbox.DeadLetter, raw []byte, options event.Options) (string, inbox.Outcome) {
	if len(raw) == 0 {
		// The original came from a source, whose unknown fields are ignored.
		raw, options.Lenient = letter.Payload, true
	}
	options.DefaultID = cmp.Or(letter.EventID, "dead-letter:"+strconv.FormatInt(letter.ID, 10))
	parsed, err := event.Parse(raw, options)
	switch {
	case err != nil:
		return "", inbox.Outcome{Err: err}
	case parsed.Live && !letter.ReplayedAt.IsZero():
		// No id keeps a live event from repeating.
		return parsed.ID, inbox.Outcome{Status: inbox.StatusSent, Recipients: len(parsed.Users), Replayed: true}
	}
	var stored *inbox.Event
	if !parsed.Live {
		stored = &parsed.Event
	}
	return parsed.ID, r.mark(ctx, letter, stored, r.Publisher.Publish(ctx, []*event.Event{parsed})[0])
}
