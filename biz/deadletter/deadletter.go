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
	corrected = document.Trim(corrected)
	id, outcome := letter.EventID, inbox.Outcome{Status: inbox.StatusQueued, Replayed: !letter.ReplayedAt.IsZero()}
	switch {
	case letter.Source != inbox.SourceWebhook:
		id, outcome = r.publish(ctx, letter, corrected, options)
	case len(corrected) > 0:
		outcome = inbox.Outcome{Err: errs.MalformedRequest.New("this dead letter is a webhook, so its replay takes no body")}
	}
	if outcome.Err != nil {
		return id, outcome
	}
	if err := r.Letters.MarkReplayed(ctx, letter.App, letter.ID); err != nil {
		return id, inbox.Outcome{Err: fmt.Errorf("mark the dead letter as replayed: %w", err)}
	}
	return id, outcome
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
	return parsed.ID, r.Publisher.Publish(ctx, []*event.Event{parsed})[0]
}
