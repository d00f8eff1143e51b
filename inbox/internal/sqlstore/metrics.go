package sqlstore

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/inbox"
)

type metrics struct {
	duration *prometheus.HistogramVec
	failures *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "belfry_store_operation_seconds",
			Help:    "How long the store's transactions take, waiting for a connection included.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 3, 10),
		}, []string{"operation"}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_store_failures_total",
			Help: "Transactions that failed, by cause: busy, rolled_back or unavailable.",
		}, []string{"cause"}),
	}
}

func (m *metrics) observe(operation string, took time.Duration, err error) {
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
