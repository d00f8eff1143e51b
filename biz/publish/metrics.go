package publish

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/inbox"
)

type metrics struct {
	outcomes      map[string]prometheus.Counter
	splits        prometheus.Counter
	groupEvents   prometheus.Histogram
	commitSeconds prometheus.Histogram
}

const (
	outcomeReplayed = "replayed"
	outcomeRefused  = "refused"
	outcomeFailed   = "failed"
)

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	events := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belfry_events_published_total",
		Help: "Valid events, by their status, or as replayed, refused by the store, or failed.",
	}, []string{"outcome"})
	outcomes := map[string]prometheus.Counter{}
	for _, outcome := range []string{
		string(inbox.StatusStored), string(inbox.StatusScheduled), string(inbox.StatusQueued),
		string(inbox.StatusRetracted), string(inbox.StatusSent), outcomeReplayed, outcomeRefused, outcomeFailed,
	} {
		outcomes[outcome] = events.WithLabelValues(outcome)
	}
	return &metrics{
		outcomes: outcomes,
		splits: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_commit_splits_total",
			Help: "Publishes that were tried apart after their group was rolled back.",
		}),
		groupEvents: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "belfry_commit_events",
			Help:    "Events in one transaction.",
			Buckets: prometheus.ExponentialBuckets(1, 4, 6),
		}),
		commitSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "belfry_commit_duration_seconds",
			Help:    "Time that one transaction of events took.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14),
		}),
	}
}

func (m *metrics) count(outcomes []inbox.Outcome) {
	for _, outcome := range outcomes {
		label := string(outcome.Status)
		switch {
		case outcome.Replayed:
			label = outcomeReplayed
		case outcome.Err == nil:
		case IsTransient(outcome.Err):
			label = outcomeFailed
		default:
			label = outcomeRefused
		}
		m.outcomes[label].Inc()
	}
}
