package announce

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/belfry-gateway/belfry/fanout"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/tracing"
)

// announcing is the span of one event's part in an announcement.
type announcing struct {
	span    trace.Span
	below   fanout.Trace
	inboxes int
}

func startAnnouncing(event inbox.Trace) *announcing {
	parent := tracing.Place{Traceparent: event.Traceparent, Tracestate: event.Tracestate}
	span := tracing.Start(parent.Context(), "announce", trace.WithAttributes(tracing.EventID.String(event.EventID)))
	return &announcing{span: span, below: fanout.Trace{EventID: event.EventID, Traceparent: tracing.PlaceOf(span).Traceparent}}
}

// traceCommit starts a span for each recorded event, and names it in the messages, which
// are in the order of the changes.
func (next *announcement) traceCommit() {
	started := map[inbox.Trace]*announcing{}
	for i := range next.commit.Changes {
		for _, event := range next.commit.Changes[i].Traces {
			if started[event] == nil {
				started[event] = startAnnouncing(event)
				next.spans = append(next.spans, started[event])
			}
			started[event].inboxes++
			next.messages[i].Traces = append(next.messages[i].Traces, started[event].below)
		}
	}
}

func (next *announcement) traceLive(event *inbox.Event) {
	live := startAnnouncing(inbox.Trace{EventID: event.ID, Traceparent: event.Traceparent, Tracestate: event.Tracestate})
	live.inboxes, next.spans = len(event.Users), []*announcing{live}
	traces := []fanout.Trace{live.below}
	for i := range next.messages {
		next.messages[i].Traces = traces
	}
}

// endSpans takes why the other replicas were not told, or "".
func (next *announcement) endSpans(lost string) {
	for _, each := range next.spans {
		if each.inboxes > 0 {
			each.span.SetAttributes(tracing.Inboxes.Int(each.inboxes))
		}
		if lost != "" {
			tracing.Fail(each.span, lost)
		}
		each.span.End()
	}
}
