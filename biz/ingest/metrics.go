package ingest

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/source"
)

// outcome is what became of an event, or of an entry. The later ones weigh more.
type outcome int

const (
	outcomeNone outcome = iota
	outcomeTrimmed
	outcomeFiltered
	// outcomeDropped is that of a live event that may have been sent before.
	outcomeDropped
	// outcomeRepeated is that of an event whose id was known, or retracted.
	outcomeRepeated
	outcomePublished
	outcomeDead
)

var outcomeLabels = map[outcome]string{
	outcomeTrimmed: "trimmed", outcomeFiltered: "filtered", outcomeDropped: "dropped",
	outcomeRepeated: "repeated", outcomePublished: "published", outcomeDead: "dead_letter",
}

type metrics struct {
	active, lanes, lag, oldest, retained prometheus.Gauge

	outcomes                                                      map[outcome]prometheus.Counter
	redeliveries, unknownFields, retries, slow, errors, anonymous prometheus.Counter

	mu sync.Mutex
	// backlogs has the last measure of each turn under way.
	backlogs map[*turn]source.Backlog
}

func newMetrics(registerer prometheus.Registerer, sourceName string) *metrics {
	factory, labels := promauto.With(registerer), prometheus.Labels{"source": sourceName}
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels})
	}
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
	}
	m := &metrics{
		active:   gauge("belfry_source_active", "1 while this replica is the source's reader, else 0."),
		lanes:    gauge("belfry_source_lanes", "Lanes, such as Kafka partitions, that this replica reads."),
		retained: gauge("belfry_source_retained_bytes", "WAL that Postgres keeps for a cdc source's slot. 0 on a replica that is not the reader."),
		lag:      gauge("belfry_source_lag_entries", "Entries that are not acknowledged yet. 0 on a replica that is not the reader."),
		oldest:   gauge("belfry_source_oldest_entry_age_seconds", "Age of the oldest entry that is not acknowledged yet. 0 on a replica that is not the reader."),

		outcomes:      map[outcome]prometheus.Counter{},
		redeliveries:  counter("belfry_source_redeliveries_total", "Entries that an earlier reader was given too."),
		unknownFields: counter("belfry_source_unknown_fields_total", "Fields of events that were ignored as unknown."),
		retries:       counter("belfry_source_retries_total", "Pauses before a write to the store was tried again."),
		slow:          counter("belfry_source_slow_events_total", "Events that took longer than slow_event from fetch to commit."),
		errors:        counter("belfry_source_errors_total", "Failures to reach or read the source."),
		anonymous:     counter("belfry_source_anonymous_total", "Messages with neither a message id nor an event id, which a crash can store twice."),

		backlogs: map[*turn]source.Backlog{},
	}
	entries := factory.NewCounterVec(prometheus.CounterOpts{
		Name:        "belfry_source_entries_total",
		Help:        "Entries, by what became of them.",
		ConstLabels: labels,
	}, []string{"outcome"})
	for each, label := range outcomeLabels {
		m.outcomes[each] = entries.WithLabelValues(label)
	}
	return m
}

func (m *metrics) count(message *message) {
	m.outcomes[message.outcome].Inc()
	if message.Redelivered || message.Inherited && message.outcome == outcomeRepeated {
		m.redeliveries.Inc()
	}
	for _, each := range message.Events {
		m.unknownFields.Add(float64(each.UnknownFields))
	}
}

// measured notes a turn's backlog, or with nil its end, and sums up all turns.
func (m *metrics) measured(t *turn, backlog *source.Backlog) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if delete(m.backlogs, t); backlog != nil {
		m.backlogs[t] = *backlog
	}
	sum := m.sumLocked()
	m.active.Set(float64(min(len(m.backlogs), 1)))
	m.lanes.Set(float64(len(m.backlogs)))
	m.lag.Set(float64(sum.Entries))
	m.oldest.Set(sum.Age.Seconds())
	m.retained.Set(float64(sum.Bytes))
}

func (m *metrics) sumLocked() (sum source.Backlog) {
	for _, each := range m.backlogs {
		sum = source.Backlog{Entries: sum.Entries + each.Entries, Age: max(sum.Age, each.Age), Bytes: sum.Bytes + each.Bytes}
	}
	return sum
}

// Backlog returns the last measure of what this replica reads, and whether it reads at all.
func (c *Consumer) Backlog() (backlog source.Backlog, reading bool) {
	c.metrics.mu.Lock()
	defer c.metrics.mu.Unlock()
	return c.metrics.sumLocked(), len(c.metrics.backlogs) > 0
}
