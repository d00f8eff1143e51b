// Package tracing starts OpenTelemetry spans. An event carries its place in a trace
// as W3C text, through the store and between replicas, so parents are given that way.
//
// Spans hold ids and counts, and never a payload, a user's name or a credential.
package tracing

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// The attributes that spans of several kinds share.
const (
	App     = attribute.Key("belfry.app")
	EventID = attribute.Key("belfry.event.id")
	Inboxes = attribute.Key("belfry.inboxes")
	Outcome = attribute.Key("belfry.outcome")
)

var tracer atomic.Pointer[trace.Tracer]

// Use turns tracing on for the process, or off with nil.
func Use(provider trace.TracerProvider) {
	if provider == nil {
		tracer.Store(nil)
		return
	}
	tracer.Store(new(provider.Tracer("github.com/belfry-gateway/belfry")))
}

// On is one atomic load. Callers ask it first, so that they build nothing while tracing is off.
func On() bool { return tracer.Load() != nil }

// Place is where in a trace something belongs. The zero Place is in none.
type Place struct{ Traceparent, Tracestate string }

// PlaceOf returns the place below a span.
func PlaceOf(span trace.Span) Place {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), span), carrier)
	return Place{carrier["traceparent"], carrier["tracestate"]}
}

// Context is not valid if the traceparent is not.
func (p Place) Context() trace.SpanContext {
	carrier := propagation.MapCarrier{"traceparent": p.Traceparent, "tracestate": p.Tracestate}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

// Sampled reports whether tracing is on, and the place is in a trace that is being recorded.
func (p Place) Sampled() bool { return p.Traceparent != "" && On() && p.Context().IsSampled() }

// Start begins a span below parent, or a new trace if parent is not valid.
func Start(parent trace.SpanContext, name string, options ...trace.SpanStartOption) trace.Span {
	current := tracer.Load()
	if current == nil {
		return noop.Span{}
	}
	_, span := (*current).Start(trace.ContextWithSpanContext(context.Background(), parent), name, options...)
	return span
}

// Fail marks a span. It takes a fixed word, since an error's text may quote a payload.
func Fail(span trace.Span, reason string) {
	span.SetAttributes(attribute.String("error.type", reason))
	span.SetStatus(codes.Error, reason)
}
