package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// outcome is what became of an entry.
type outcome string

const (
	outcomePublished outcome = "published"
	// outcomeRepeated is that of an event whose id was known, or retracted.
	outcomeRepeated outcome = "repeated"
	outcomeFiltered outcome = "filtered"
	// outcomeDropped is that of a live event that may have been sent before.
	outcomeDropped outcome = "dropped"
	outcomeTrimmed outcome = "trimmed"
	outcomeDead    outcome = "dead_letter"
)

type metrics struct {
	active, lag, oldest prometheus.Gauge

	outcomes                                           map[outcome]prometheus.Counter
	redeliveries, unknownFields, retries, slow, errors prometheus.Counter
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
		active: gauge("belfry_source_active", "1 while this replica is the source's reader, else 0."),
		lag:    gauge("belfry_source_lag_entries", "Entries that are not acknowledged yet. 0 on a replica that is not the reader."),
		oldest: gauge("belfry_source_oldest_entry_age_seconds", "Age of the oldest entry that is not acknowledged yet. 0 on a replica that is not the reader."),

		outcomes:      map[outcome]prometheus.Counter{},
		redeliveries:  counter("belfry_source_redeliveries_total", "Entries that an earlier reader was given too."),
		unknownFields: counter("belfry_source_unknown_fields_total", "Fields of events that were ignored as unknown."),
		retries:       counter("belfry_source_retries_total", "Pauses before a write to the store was tried again."),
		slow:          counter("belfry_source_slow_events_total", "Events that took longer than slow_event from fetch to commit."),
		errors:        counter("belfry_source_errors_total", "Failures to reach or read the source."),
	}
	entries := factory.NewCounterVec(prometheus.CounterOpts{
		Name:        "belfry_source_entries_total",
		Help:        "Entries, by what became of them.",
		ConstLabels: labels,
	}, []string{"outcome"})
	for _, each := range []outcome{outcomePublished, outcomeRepeated, outcomeFiltered, outcomeDropped, outcomeTrimmed, outcomeDead} {
		m.outcomes[each] = entries.WithLabelValues(string(each))
	}
	return m
}

func (m *metrics) count(it *item) {
	m.outcomes[it.outcome].Inc()
	if it.Redelivered || it.Inherited && it.outcome == outcomeRepeated {
		m.redeliveries.Inc()
	}
	if it.event != nil && it.outcome != outcomeFiltered {
		m.unknownFields.Add(float64(it.event.UnknownFields))
	}
}

func (m *metrics) standBy() {
	m.active.Set(0)
	m.lag.Set(0)
	m.oldest.Set(0)
}
