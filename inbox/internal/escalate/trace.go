package escalate

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// deliver has the channel try once, within a span that the destination gets as its parent.
func (p *poster) deliver(ctx context.Context, message *inbox.Message) inbox.Result {
	if !tracing.On() {
		return p.route.Channel.Deliver(ctx, message)
	}
	parent := tracing.Place{Traceparent: message.Traceparent, Tracestate: message.Tracestate}
	span := tracing.Start(parent.Context(), "send "+string(p.route.Via), trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(tracing.App.String(p.route.App), attribute.String("belfry.message.id", message.ID)))
	defer span.End()
	if span.IsRecording() {
		traced, below := *message, tracing.PlaceOf(span)
		traced.Traceparent, traced.Tracestate = below.Traceparent, below.Tracestate
		message = &traced
		span.SetAttributes(subjectOf(message))
	}
	result := p.route.Channel.Deliver(ctx, message)
	switch {
	case result.Skipped != "":
		span.SetAttributes(tracing.Outcome.String(string(result.Skipped)))
	case result.Postponed:
		span.SetAttributes(tracing.Outcome.String(string(inbox.ReachPostponed)))
	case result.Err != nil:
		tracing.Fail(span, string(inbox.ReachFailed))
	default:
		span.SetAttributes(tracing.Outcome.String(string(inbox.ReachSent)))
	}
	return result
}

// subjectOf names a message's event, or as many of several as a digest shows.
func subjectOf(message *inbox.Message) attribute.KeyValue {
	if isSingle(message) {
		return tracing.EventID.String(message.Items[0].EventID)
	}
	var ids []string
	if message.State != nil {
		ids = message.State.EventIDs[:min(len(message.State.EventIDs), inbox.DigestItems)]
	}
	for _, item := range message.Items {
		ids = append(ids, item.EventID)
	}
	return attribute.StringSlice("belfry.event.ids", ids)
}
