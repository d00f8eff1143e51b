package spread

import (
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/internal/tracing"
)

// trace records a chunk that has committed, in the trace of each of its events.
func (d *delivery) trace(since time.Time) {
	for event := range d.events {
		if traced := event.Trace(); traced.Traceparent != "" {
			parent := tracing.Place{Traceparent: traced.Traceparent, Tracestate: traced.Tracestate}
			tracing.Start(parent.Context(), "broadcast", trace.WithTimestamp(since),
				trace.WithAttributes(tracing.EventID.String(traced.EventID), tracing.Inboxes.Int64(event.Added))).End()
		}
	}
}
