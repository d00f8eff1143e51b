package health

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
)

func TestPingedCallsBackOnceForEachReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		tasks := routine.NewGroup(log)
		defer tasks.Stop()
		var down atomic.Bool
		var returns atomic.Int64
		ping := func(context.Context) error {
			if down.Load() {
				return errors.New("down")
			}
			return nil
		}
		check := Pinged("store", ping, func() { returns.Add(1) }, tasks, log)
		for i, step := range []struct {
			down    bool
			returns int64
		}{{false, 0}, {true, 0}, {false, 1}, {true, 1}, {false, 2}} {
			down.Store(step.down)
			time.Sleep(10 * pingInterval)
			if check.Up() == step.down || returns.Load() != step.returns {
				t.Fatalf("step %d: up is %t after %d returns", i, check.Up(), returns.Load())
			}
		}
	})
}
