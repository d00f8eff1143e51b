package ingest

import (
	"context"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/trace"
)

// bury writes the batch's dead letters.
func (t *turn) bury(ctx context.Context, b *batch) error {
	var letters []inbox.DeadLetter
	for i := range b.messages {
		if m := &b.messages[i]; m.outcome == outcomeDead {
			letters = append(letters, t.letter(m))
		}
	}
	if len(letters) == 0 {
		return nil
	}
	return t.persist(ctx, func() error { return t.options.DeadLetters.AddDeadLetters(ctx, letters) })
}

func (c *Consumer) letter(m *message) inbox.DeadLetter {
	refusal := failure.Explain(m.Err)
	if refusal.Kind == errs.Internal {
		refusal = errs.Internal.New("the gateway failed; its log has the cause under the position %s", m.Position)
	}
	letter := inbox.DeadLetter{
		App:      c.options.App.Name,
		Source:   c.options.Settings.Name,
		Key:      m.derivedID,
		Tenant:   m.Stated.Tenant,
		Users:    m.Stated.Users,
		Payload:  m.Payload,
		Envelope: envelopeOf(m.Entry),
		EventID:  m.derivedID,
		Reason:   refusal.Kind.Reason,
		Message:  refusal.Message,
		Attempts: m.attempts,
		TraceID:  m.traceID(),
	}
	// An array's other elements may be for anyone, and so may what a map left out.
	if len(m.Events) == 1 && document.List(m.Payload) == nil {
		only := m.Events[0]
		letter.Tenant, letter.Users = only.Tenant.Name, only.Users
		// An actor and exceptions name users too.
		letter.Exact = c.options.Settings.Map == "" && len(only.Display) == 0 && len(only.Except) == 0
	}
	return letter
}

func (m *message) traceID() string {
	if len(m.Events) > 0 {
		return trace.ID(m.Events[0].Traceparent)
	}
	return trace.ID(m.Stated.Traceparent)
}
