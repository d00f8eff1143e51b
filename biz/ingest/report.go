package ingest

import (
	"slices"
	"sync"
	"time"

	"github.com/belfry-gateway/belfry/biz/failure"
	"github.com/belfry-gateway/belfry/biz/translate"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/trace"
)

const (
	// failingAfter is how many like failures in a row make a source a failing one.
	failingAfter = 5
	// failingInterval is how often that is logged.
	failingInterval = time.Minute
)

// report counts and logs a batch that is settled.
func (c *Consumer) report(b *batch) {
	trimmed := 0
	for i := range b.messages {
		m := &b.messages[i]
		c.metrics.count(m)
		switch m.outcome {
		case outcomeTrimmed:
			trimmed++
		case outcomeDead:
			c.logLetter(m)
		case outcomePublished, outcomeRepeated:
			c.streak.end()
		default:
		}
		if m.Anonymous && m.hasDerivedIDs() {
			c.metrics.anonymous.Inc()
			c.warnOfAnonymous.Do(func() {
				c.log.Warn("a message has neither a message_id nor an event id, so a crash can store it twice")
			})
		}
	}
	if trimmed > 0 {
		c.log.Warn("entries left a source before they were acknowledged, and may be lost", "entries", trimmed)
	}
	c.reportSlow(b)
}

func (m *message) hasDerivedIDs() bool {
	return slices.ContainsFunc(m.Events, func(each translate.Event) bool { return each.Derived })
}

func (c *Consumer) reportSlow(b *batch) {
	took := time.Since(b.fetchedAt)
	if took <= c.options.Settings.SlowEvent {
		return
	}
	var slow *item
	for i := range b.items {
		if b.items[i].outcome == outcomePublished {
			c.metrics.slow.Inc()
			slow = &b.items[i]
		}
	}
	if slow != nil {
		c.log.Warn("events from a source were slow", "took", took.String(), "event_id", slow.ID, "trace_id", trace.ID(slow.Traceparent))
	}
}

// logLetter leaves out a refusal's text, which may quote the payload.
func (c *Consumer) logLetter(m *message) {
	refusal := failure.Explain(m.Err)
	details := []any{"position", m.Position, "reason", refusal.Kind.Reason, "field", refusal.Field, "trace_id", m.traceID()}
	length, due := c.streak.extend(refusal.Kind)
	switch {
	case refusal.Kind == errs.Internal:
		c.log.Warn("an entry becomes a dead letter", append(details, "error", m.Err)...)
	case length < failingAfter:
		c.log.Warn("an entry becomes a dead letter", details...)
	}
	if due {
		c.log.Error("every entry of a source fails in the same way; check its map and its producer, with `belfry dead-letters list`",
			append(details, "in_a_row", length)...)
	}
}

// streak counts like failures since an event was last stored.
type streak struct {
	mu       sync.Mutex
	kind     *errs.Kind
	length   int
	loggedAt time.Time
}

func (s *streak) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.length = 0
}

// extend says whether the streak is due to be logged.
func (s *streak) extend(kind *errs.Kind) (length int, due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind != s.kind {
		s.kind, s.length = kind, 0
	}
	s.length++
	if due = s.length >= failingAfter && time.Since(s.loggedAt) >= failingInterval; due {
		s.loggedAt = time.Now()
	}
	return s.length, due
}
