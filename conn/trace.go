package conn

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// tracedDeliveries counts the connections that each recorded event went to in one
// turn of a lane. A broadcast so makes a span for each turn, not for each user.
type tracedDeliveries map[fanout.Trace]int

func (t *tracedDeliveries) add(message *fanout.Message, connections int) {
	// Another replica may trace while this one does not.
	if len(message.Traces) == 0 || !tracing.On() {
		return
	}
	for _, event := range message.Traces {
		if *t == nil {
			*t = tracedDeliveries{}
		}
		(*t)[event] += connections
	}
}

func (t tracedDeliveries) record(since time.Time) {
	for event, connections := range t {
		tracing.Start(tracing.Place{Traceparent: event.Traceparent}.Context(), "deliver",
			trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(since),
			trace.WithAttributes(tracing.EventID.String(event.EventID), attribute.Int("belfry.connections", connections))).End()
	}
	clear(t)
}
