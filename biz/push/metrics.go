package push

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// outcome is what came of a message for one subscription.
type outcome string

const (
	outcomeTaken      outcome = "taken"
	outcomeGone       outcome = "gone"
	outcomeRefused    outcome = "refused"
	outcomeNotAllowed outcome = "not_allowed"
	outcomeFailed     outcome = "failed"
	outcomePostponed  outcome = "postponed"
)

func newPushesTotal(registerer prometheus.Registerer) *prometheus.CounterVec {
	return promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "belfry_pushes_total",
		Help: "Pushes, one for each subscription: taken, gone (404 or 410), refused, not_allowed, failed (to be tried again), or postponed without a request.",
	}, []string{"app", "outcome"})
}

// countersOf starts an app's series at zero, so that a rate sees their first step.
func countersOf(total *prometheus.CounterVec, app string) map[outcome]prometheus.Counter {
	counters := map[outcome]prometheus.Counter{}
	for _, each := range []outcome{outcomeTaken, outcomeGone, outcomeRefused, outcomeNotAllowed, outcomeFailed, outcomePostponed} {
		counters[each] = total.WithLabelValues(app, string(each))
	}
	return counters
}
