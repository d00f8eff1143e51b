// Package health knows whether this replica should get traffic.
package health

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/belfry-gateway/belfry/internal/routine"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

const (
	pingInterval = 500 * time.Millisecond
	pingTimeout  = 2 * time.Second
)

// Check is one dependency.
type Check struct {
	Name string
	// Required fails readiness while the dependency is down.
	Required bool
	// Up must not block.
	Up func() bool
}

// Monitor answers probes. Its methods may be called concurrently.
type Monitor struct {
	checks   []Check
	draining atomic.Bool
}

// New returns a monitor of the checks, each of which is a metric too.
func New(registerer prometheus.Registerer, checks ...Check) *Monitor {
	for _, check := range checks {
		promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{
			Name:        "belfry_dependency_up",
			Help:        "1 while this replica can use the dependency, else 0.",
			ConstLabels: prometheus.Labels{"dependency": check.Name},
		}, func() float64 {
			if check.Up() {
				return 1
			}
			return 0
		})
	}
	return &Monitor{checks: checks}
}

// Pinged returns a required check that pings in the background, so that a probe
// never waits on a dependency that hangs. It starts as up, and calls back each
// time that the dependency returns.
func Pinged(name string, ping func(context.Context) error, back func(), tasks *routine.Group, log *slog.Logger) Check {
	var down atomic.Bool
	tasks.Every("health", pingInterval, func(running context.Context) {
		ctx, cancel := context.WithTimeout(running, pingTimeout)
		defer cancel()
		err := ping(ctx)
		switch {
		case running.Err() != nil || down.Swap(err != nil) == (err != nil):
		case err != nil:
			log.Error("a dependency is down", "dependency", name, "error", err)
		default:
			log.Info("a dependency is back", "dependency", name)
			back()
		}
	})
	return Check{Name: name, Required: true, Up: func() bool { return !down.Load() }}
}

// Drain fails readiness from now on.
func (m *Monitor) Drain() { m.draining.Store(true) }

// Live answers /livez.
func (*Monitor) Live() (status int, body model.Health) {
	return http.StatusOK, model.Health{Status: "ok"}
}

// Ready answers /readyz.
func (m *Monitor) Ready() (status int, body model.Health) {
	status, body = http.StatusOK, model.Health{Status: "ok", Checks: map[string]string{}}
	for _, check := range m.checks {
		body.Checks[check.Name] = "up"
		if check.Up() {
			continue
		}
		body.Checks[check.Name] = "down"
		if check.Required {
			status, body.Status = http.StatusServiceUnavailable, "unavailable"
		} else if status == http.StatusOK {
			body.Status = "degraded"
		}
	}
	if m.draining.Load() {
		status, body.Status = http.StatusServiceUnavailable, "draining"
	}
	return status, body
}
