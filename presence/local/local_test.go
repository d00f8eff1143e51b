package local

import (
	"testing"

	"github.com/belfry-gateway/belfry/presence"
	"github.com/belfry-gateway/belfry/presence/internal/presencetest"
)

func TestSuite(t *testing.T) {
	presencetest.Run(t, func(*testing.T) [3]presence.Tracker {
		tracker := New(presencetest.Cap)
		return [3]presence.Tracker{tracker, tracker, tracker}
	})
}
