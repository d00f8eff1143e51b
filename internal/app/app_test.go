package app

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry-gateway/belfry/internal/config"
)

func TestResourcesAreReleasedInReverseEvenIfOneFails(t *testing.T) {
	var (
		g        gateway
		released []string
		broken   = errors.New("broken")
	)
	for _, name := range []string{"redis", "store", "sources"} {
		g.hold(func() error {
			if released = append(released, name); name == "store" {
				return broken
			}
			return nil
		})
	}
	if err := g.release(); !errors.Is(err, broken) || !slices.Equal(released, []string{"sources", "store", "redis"}) {
		t.Fatalf("released %v, with %v", released, err)
	}
}

func TestAShutdownThatHangsEndsAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateway{cfg: &config.Config{Drain: 10 * time.Second}, log: slog.New(slog.DiscardHandler)}
		start := time.Now()
		err := g.stop(func() error {
			<-t.Context().Done()
			return nil
		})
		if took := time.Since(start); err == nil || !strings.Contains(err.Error(), "gave up") || took != 27*time.Second {
			t.Fatalf("after %s: %v", took, err)
		}
	})
}
