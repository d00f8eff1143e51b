package announce

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Why an announcement did not go out.
const (
	lostBacklog     = "backlog"
	lostUnreachable = "unreachable"
)

type metrics struct {
	lost      *prometheus.CounterVec
	relayed   prometheus.Counter
	abandoned prometheus.Counter
	outboxAge prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	m := &metrics{
		lost: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_announcements_lost_total",
			Help: "Commits and live events that did not reach the other replicas at the first try.",
		}, []string{"reason"}),
		relayed: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_outbox_relayed_total",
			Help: "Commits that the relay announced in place of their writer.",
		}),
		abandoned: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_outbox_abandoned_total",
			Help: "Commits that were never announced, and were left to the replicas' sweeps.",
		}),
		outboxAge: factory.NewGauge(prometheus.GaugeOpts{
			Name: "belfry_outbox_age_seconds",
			Help: "Age of the oldest commit that is not known to have been announced.",
		}),
	}
	m.lost.WithLabelValues(lostBacklog)
	m.lost.WithLabelValues(lostUnreachable)
	return m
}
