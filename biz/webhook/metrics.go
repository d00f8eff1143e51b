package webhook

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type outcome string

const (
	outcomeDelivered outcome = "delivered"
	outcomeRefused   outcome = "refused"
	outcomeFailed    outcome = "failed"
	outcomePostponed outcome = "postponed"
)

// Apps are configured, and so few enough to be a label.
type metrics struct {
	outcomes *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory := promauto.With(registerer)
	return metrics{
		outcomes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "belfry_webhooks_total",
			Help: "Webhook attempts: delivered, refused (3xx or 4xx), failed (no answer, 408, 429 or 5xx), or postponed without a post.",
		}, []string{"app", "outcome"}),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "belfry_webhook_duration_seconds",
			Help: "Time that a webhook's post took.",
		}, []string{"app"}),
	}
}

// expose starts an app's series at zero, so that a rate sees their first step.
func (m metrics) expose(app string) {
	for _, each := range []outcome{outcomeDelivered, outcomeRefused, outcomeFailed, outcomePostponed} {
		m.outcomes.WithLabelValues(app, string(each))
	}
	m.duration.WithLabelValues(app)
}

func (m metrics) count(app string, result outcome) {
	m.outcomes.WithLabelValues(app, string(result)).Inc()
}
