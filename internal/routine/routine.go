// Package routine runs goroutines that have an owner and survive a panic.
package routine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Panics counts recovered panics. It is process-wide, as a crash would be.
var Panics = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "belfry_panics_total",
	Help: "Panics that were recovered, by the task that raised them.",
}, []string{"task"})

const restartPause = 100 * time.Millisecond

// Recover, when deferred, turns a panic into a log line and a metric.
func Recover(log *slog.Logger, task string) {
	if cause := recover(); cause != nil {
		Report(log, task, cause)
	}
}

// Report logs and counts a panic that the caller has recovered.
func Report(log *slog.Logger, task string, cause any) {
	Panics.WithLabelValues(task).Inc()
	log.Error("recovered from a panic", "task", task, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
}

// Group owns goroutines. Its methods may be called concurrently.
type Group struct {
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewGroup returns a group whose goroutines run until Stop.
func NewGroup(log *slog.Logger) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{log: log, ctx: ctx, cancel: cancel}
}

// Go runs work once. Its context ends at Stop.
func (g *Group) Go(task string, work func(ctx context.Context)) {
	g.running.Go(func() { g.run(task, work) })
}

// Loop runs work, and runs it again after a panic, until it returns.
func (g *Group) Loop(task string, work func(ctx context.Context)) {
	g.running.Go(func() {
		for !g.run(task, work) {
			if !Sleep(g.ctx, restartPause) {
				return
			}
		}
	})
}

// Every runs work after each pause of interval, until Stop.
func (g *Group) Every(task string, interval time.Duration, work func(ctx context.Context)) {
	g.running.Go(func() {
		for Sleep(g.ctx, interval) {
			g.run(task, work)
		}
	})
}

func (g *Group) run(task string, work func(ctx context.Context)) (returned bool) {
	defer Recover(g.log, task)
	work(g.ctx)
	return true
}

// Stop ends the goroutines' context and waits for them. It is safe to repeat.
func (g *Group) Stop() {
	g.cancel()
	g.running.Wait()
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
