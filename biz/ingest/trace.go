package ingest

import (
	"cmp"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// trace gives each message a span, from its fetch until end is called, and puts its events below it.
func (c *Consumer) trace(b *batch) (end func(settled bool)) {
	spans, name := make([]trace.Span, len(b.messages)), c.options.Settings.Name
	for i := range b.messages {
		m := &b.messages[i]
		producer := tracing.Place{Traceparent: cmp.Or(m.Stated.Traceparent, m.Headers["traceparent"])}
		if len(m.Events) > 0 {
			producer = tracing.Place{Traceparent: m.Events[0].Traceparent, Tracestate: m.Events[0].Tracestate}
		}
		spans[i] = tracing.Start(producer.Context(), "process "+name, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(b.fetchedAt),
			trace.WithAttributes(tracing.App.String(c.options.App.Name), attribute.String("belfry.source", name), attribute.String("belfry.position", m.Position)))
		below := tracing.PlaceOf(spans[i])
		for _, each := range m.Events {
			// Even a span that is not recorded says so to the events, which would start traces of their own.
			if each.Traceparent == producer.Traceparent {
				each.Traceparent, each.Tracestate = below.Traceparent, below.Tracestate
			}
		}
	}
	return func(settled bool) {
		for i, span := range spans {
			switch m := &b.messages[i]; {
			case !settled:
				tracing.Fail(span, "unsettled")
			case m.outcome == outcomeDead:
				tracing.Fail(span, failure.Explain(m.Err).Kind.Reason)
			default:
				span.SetAttributes(tracing.Outcome.String(outcomeLabels[m.outcome]))
			}
			span.End()
		}
	}
}
