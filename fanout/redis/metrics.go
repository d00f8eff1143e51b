package redis

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	published, failed, received, unreadable prometheus.Counter
	interruptions                           prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, wanted *subscriptions) metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "belfry_fanout_subscriptions",
		Help: "Redis channels that this replica subscribes to.",
	}, func() float64 { return float64(wanted.count()) })
	messages := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "belfry_fanout_messages_total",
		Help: "Messages between replicas: published, failed to publish, received, or received in an unknown format.",
	}, []string{"outcome"})
	return metrics{
		published:  messages.WithLabelValues("published"),
		failed:     messages.WithLabelValues("failed"),
		received:   messages.WithLabelValues("received"),
		unreadable: messages.WithLabelValues("unreadable"),
		interruptions: factory.NewCounter(prometheus.CounterOpts{
			Name: "belfry_fanout_interruptions_total",
			Help: "Times that this replica was cut off from Redis.",
		}),
	}
}
