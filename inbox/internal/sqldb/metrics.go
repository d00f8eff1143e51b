package sqldb

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/inbox"
)

// Metrics are those of the whole store.
type Metrics struct {
	duration *prometheus.HistogramVec
	failures *prometheus.CounterVec

	Removed     *prometheus.CounterVec
	FannedOut   prometheus.Counter
	Backlog     prometheus.Gauge
	BacklogAge  prometheus.Gauge
	JobAge      *prometheus.GaugeVec
	Rescued     prometheus.Counter
	DeadLetters *prometheus.GaugeVec

	Attempts        *prometheus.CounterVec
	AttemptDuration *prometheus.HistogramVec
	Waiting         *prometheus.GaugeVec
	WaitingAge      *prometheus.GaugeVec
}

// NewMetrics takes a nil registerer too.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	return &Metrics{
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "belfry_store_operation_seconds",
			Help:    "How long the store's transactions take, waiting for a connection included.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 3, 10),
		}, []string{"operation"}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_store_failures_total",
			Help: "Transactions that failed, by cause: busy, rolled_back or unavailable.",
		}, []string{"cause"}),
		Removed: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_store_pruned_total",
			Help: "Rows that retention removed: entries, events or dead_letters.",
		}, []string{"kind"}),
		FannedOut: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_broadcast_items_total",
			Help: "Items added by the fan-out of topic, everyone and scheduled events.",
		}),
		Backlog: factory.NewGauge(prometheus.GaugeOpts{
			Name: "belfry_broadcast_backlog",
			Help: "Events that are due and have not reached all their inboxes, in the whole store.",
		}),
		BacklogAge: factory.NewGauge(prometheus.GaugeOpts{
			Name: "belfry_broadcast_backlog_age_seconds",
			Help: "How long the oldest of those events has been due.",
		}),
		JobAge: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "belfry_job_age_seconds",
			Help: "How long the oldest task that is due has waited for its turn, in the whole store.",
		}, []string{"kind"}),
		Rescued: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_jobs_rescued_total",
			Help: "Messages taken over from a replica that stopped working on them.",
		}),
		DeadLetters: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "belfry_dead_letters",
			Help: "Dead letters that have not been replayed, in the whole store.",
		}, []string{"app"}),
		Attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_reach_attempts_total",
			Help: "Attempts at messages, by channel and by the outcome that a user's history shows.",
		}, []string{"app", "via", "outcome"}),
		AttemptDuration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "belfry_reach_duration_seconds",
			Help: "Time that a channel took for an attempt.",
		}, []string{"app", "via"}),
		Waiting: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "belfry_reach_backlog",
			Help: "Messages that are due, under way, held or to be tried again, in the whole store, up to 100,000.",
		}, []string{"app", "via"}),
		WaitingAge: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "belfry_reach_backlog_age_seconds",
			Help: "How long the oldest of those that is due has waited for a worker.",
		}, []string{"app", "via"}),
	}
}

func (m *Metrics) observe(operation string, took time.Duration, err error) {
	m.duration.WithLabelValues(operation).Observe(took.Seconds())
	switch {
	case errors.Is(err, inbox.ErrBusy):
		m.failures.WithLabelValues("busy").Inc()
	case errors.Is(err, inbox.ErrRolledBack):
		m.failures.WithLabelValues("rolled_back").Inc()
	case errors.Is(err, inbox.ErrUnavailable):
		m.failures.WithLabelValues("unavailable").Inc()
	}
}
