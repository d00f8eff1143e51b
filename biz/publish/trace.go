package publish

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// spans has the span of each recorded event that is being published.
type spans struct{ byEvent sync.Map }

// begin gives each event a span, and puts the event below it until end is called. So
// all that the event causes, on any replica and at any later time, is in its trace.
func (s *spans) begin(ctx context.Context, events []*event.Event) (end func([]inbox.Outcome)) {
	request := trace.SpanContextFromContext(ctx)
	started, given := make([]trace.Span, len(events)), make([]tracing.Place, len(events))
	for i, e := range events {
		given[i] = tracing.Place{Traceparent: e.Traceparent, Tracestate: e.Tracestate}
		// An event may name another trace than its request does.
		parent, link := given[i].Context(), trace.Link{SpanContext: request}
		if !parent.IsValid() || parent.TraceID() == request.TraceID() {
			parent, link = request, trace.Link{}
		}
		started[i] = tracing.Start(parent, "publish", trace.WithSpanKind(trace.SpanKindProducer), trace.WithLinks(link),
			trace.WithAttributes(tracing.App.String(e.Tenant.App), tracing.EventID.String(e.ID)))
		if started[i].IsRecording() {
			below := tracing.PlaceOf(started[i])
			e.Traceparent, e.Tracestate = below.Traceparent, below.Tracestate
			s.byEvent.Store(&e.Event, started[i])
		}
	}
	return func(outcomes []inbox.Outcome) {
		for i, e := range events {
			s.byEvent.Delete(&e.Event)
			e.Traceparent, e.Tracestate = given[i].Traceparent, given[i].Tracestate
			endPublish(started[i], outcomes[i])
		}
	}
}

func endPublish(span trace.Span, outcome inbox.Outcome) {
	switch {
	case IsTransient(outcome.Err):
		tracing.Fail(span, "unavailable")
	case outcome.Err != nil:
		tracing.Fail(span, "refused")
	default:
		span.SetAttributes(tracing.Outcome.String(string(outcome.Status)), attribute.Bool("belfry.replayed", outcome.Replayed))
	}
	span.End()
}

// commit starts the one span of a group. It lies in the trace of the first recorded
// event, and is linked with each, both ways. Without such an event it is nil.
func (s *spans) commit(events []*inbox.Event) (commit trace.Span) {
	for _, e := range events {
		found, recorded := s.byEvent.Load(e)
		if !recorded {
			continue
		}
		publish := found.(trace.Span)
		if commit == nil {
			commit = tracing.Start(publish.SpanContext(), "commit", trace.WithAttributes(attribute.Int("belfry.events", len(events))))
		}
		commit.AddLink(trace.Link{SpanContext: publish.SpanContext()})
		publish.AddLink(trace.Link{SpanContext: commit.SpanContext()})
	}
	return commit
}

func endCommit(span trace.Span, err error) {
	if span == nil {
		return
	}
	if err != nil {
		tracing.Fail(span, "not committed")
	}
	span.End()
}
