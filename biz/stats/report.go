package stats

import (
	"time"

	"github.com/belfry-gateway/belfry/conn"
)

// shownMinutes is the length of the series.
const shownMinutes = 60

// report is one replica's figures for one app. Replicas of other releases read
// its JSON, so fields are only ever added.
type report struct {
	// Minute is that of the report itself. Minutes count from the Unix epoch.
	Minute      int64                  `json:"minute"`
	Connections conn.Census            `json:"connections"`
	Minutes     map[int64]minute       `json:"minutes"`
	Sources     map[string]SourceState `json:"sources,omitempty"`
}

type minute struct {
	Events int64 `json:"e,omitzero"`
	// Connections is the last count within the minute.
	Connections int64 `json:"c,omitzero"`
}

// SourceState is what one replica knows of a source.
type SourceState struct {
	Kind    string `json:"kind"`
	Up      bool   `json:"up"`
	Reading bool   `json:"reading"`
	// Lag and Oldest are about the entries that this replica has yet to acknowledge.
	Lag    int64         `json:"lag"`
	Oldest time.Duration `json:"oldest"`
}

func minuteOf(at time.Time) int64 { return at.Unix() / 60 }
