package routine_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/internal/routine"
)

func TestLoopOutlivesAPanicAndEndsAtStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		group := routine.NewGroup(slog.New(slog.NewTextHandler(&logged, nil)))
		runs := 0
		group.Loop("flaky", func(ctx context.Context) {
			if runs++; runs < 3 {
				panic("boom")
			}
			<-ctx.Done()
		})
		time.Sleep(time.Minute)
		group.Stop()
		group.Stop()
		if panics := strings.Count(logged.String(), "panic=boom"); runs != 3 || panics != 2 {
			t.Fatalf("%d runs, %d panics logged", runs, panics)
		}
	})
}

func TestEveryKeepsItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := routine.NewGroup(slog.New(slog.DiscardHandler))
		runs := 0
		group.Every("tick", time.Second, func(context.Context) { runs++; panic("boom") })
		time.Sleep(5500 * time.Millisecond)
		group.Stop()
		if runs != 5 {
			t.Fatalf("%d runs", runs)
		}
	})
}
