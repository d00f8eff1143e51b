package ingest

import (
	"context"

	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/trace"
)

// bury writes the batch's dead letters.
func (t *turn) bury(ctx context.Context, b *batch) error {
	var letters []inbox.DeadLetter
	for i := range b.items {
		it := &b.items[i]
		if it.outcome != outcomeDead {
			continue
		}
		letter := t.letter(it)
		letters = append(letters, letter)
		details := []any{"position", it.Position, "reason", letter.Reason, "trace_id", letter.TraceID}
		if letter.Reason == errs.Internal.Reason {
			// A refusal's text may quote the payload, so only a fault's is logged.
			details = append(details, "error", it.err)
		}
		t.log.Warn("an entry becomes a dead letter", details...)
	}
	if len(letters) == 0 {
		return nil
	}
	return t.persist(ctx, func() error { return t.options.DeadLetters.AddDeadLetters(ctx, letters) })
}

func (c *Consumer) letter(it *item) inbox.DeadLetter {
	var known clues
	if it.event != nil {
		known = clues{tenant: it.event.Tenant.Name, users: it.event.Users, traceparent: it.event.Traceparent}
	} else {
		known = salvage(it.Payload)
	}
	refusal := failure.Explain(it.err)
	if refusal.Kind == errs.Internal {
		refusal = errs.Internal.New("the gateway failed; its log has the cause under the position %s", it.Position)
	}
	return inbox.DeadLetter{
		App:      c.options.App.Name,
		Source:   c.options.Settings.Name,
		Key:      it.derivedID,
		Tenant:   known.tenant,
		Users:    known.users,
		Payload:  it.Payload,
		EventID:  it.derivedID,
		Reason:   refusal.Kind.Reason,
		Message:  refusal.Message,
		Attempts: it.attempts,
		TraceID:  trace.ID(known.traceparent),
	}
}
