package ledger

import (
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// Trace is zero unless the event's trace is being recorded.
func (e *Event) Trace() inbox.Trace {
	if !tracing.On() {
		return inbox.Trace{}
	}
	if e.trace == nil {
		e.trace = &inbox.Trace{}
		if place := (tracing.Place{Traceparent: e.Escalation.Traceparent, Tracestate: e.Escalation.Tracestate}); place.Sampled() {
			*e.trace = inbox.Trace{EventID: e.eventID, Traceparent: place.Traceparent, Tracestate: place.Tracestate}
		}
	}
	return *e.trace
}
