package inbox

import (
	"context"
	"time"
)

const (
	// ReportLife is how long a replica's report is kept after it was last saved.
	ReportLife = time.Hour + time.Minute
	// MaxReports bounds the reports that are read for one app. Those of the
	// replicas whose names sort last are preferred.
	MaxReports = 1000
	// OverviewLimit is where each count of an Overview stops.
	OverviewLimit = 10_000
)

// ReplicaReport is what one run of a replica last said about an app.
type ReplicaReport struct {
	Replica string
	Report  []byte
}

// EventBacklog is an app's events of one status.
type EventBacklog struct {
	Waiting int64
	// Overdue is how long the oldest of those counted has been due.
	Overdue time.Duration
}

// Overview is the state of one app, from one snapshot.
type Overview struct {
	// Silent has each replica that has not left, and how long ago it last saved.
	Silent  map[string]time.Duration
	Reports []ReplicaReport

	Scheduled, Queued EventBacklog
	// DeadLetters counts those that have not been replayed.
	DeadLetters int64
}

// Overseer keeps the reports through which replicas add up their figures. A
// report names no tenant and no user, so erasure leaves it alone.
type Overseer interface {
	// SaveReports notes that the replica runs, or with leaving that it no longer
	// does, and replaces its reports on the given apps.
	SaveReports(ctx context.Context, replica string, byApp map[string][]byte, leaving bool) error

	// PruneReports removes the reports that have outlived ReportLife.
	PruneReports(ctx context.Context) error

	// Overview reads a bounded number of rows, and takes no lock.
	Overview(ctx context.Context, app string) (Overview, error)
}
