package sqlstore

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRiverDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		log := riverLogger(slog.New(slog.NewTextHandler(&written, nil)))
		for range 45 {
			log.Error("repeated")
			log.Info("chatter")
			time.Sleep(time.Second)
		}
		log.Warn("another")
		for message, want := range map[string]int{"repeated": 2, "chatter": 0, "another": 1} {
			if got := strings.Count(written.String(), message); got != want {
				t.Errorf("%q was logged %d times, want %d", message, got, want)
			}
		}
	})
}
