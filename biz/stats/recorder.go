// Package stats adds up an app's figures across replicas. Each replica counts in
// memory and saves a small report every few seconds, so a publish pays no statement.
package stats

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/conn"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	saveInterval  = 2 * time.Second
	pruneInterval = 10 * time.Minute
	// deadAfter is the silence after which a replica's connections no longer count.
	deadAfter = 10 * time.Second
	// leaveTimeout keeps a store that is away from holding up a shutdown.
	leaveTimeout = time.Second
)

// Source is one that this replica reads, or stands by for.
type Source struct {
	App, Name string
	// State must not block.
	State func() SourceState
}

// Recorder keeps this replica's figures. Its methods may be called concurrently,
// but for Start and Stop.
type Recorder struct {
	store inbox.Overseer
	log   *slog.Logger
	tasks *routine.Group
	// replica names this run of the process. Later runs sort after it.
	replica string

	// These are set by Start.
	connections func() map[string]conn.Census
	sources     []Source

	// saved has the reports that the store holds. Only one save runs at a time.
	saved map[string][]byte

	mu sync.Mutex
	// minutes has each app's recent minutes in which anything happened.
	minutes map[string]map[int64]minute
}

// New returns a recorder that counts events, and saves nothing until Start.
func New(store inbox.Overseer, log *slog.Logger) *Recorder {
	return &Recorder{
		store: store, log: log, tasks: routine.NewGroup(log), replica: uuid.Must(uuid.NewV7()).String(),
		minutes: map[string]map[int64]minute{},
	}
}

// Start begins to save reports. It comes before any Summary.
func (r *Recorder) Start(connections func() map[string]conn.Census, sources []Source) {
	r.connections, r.sources = connections, sources
	r.tasks.Loop("stats", func(ctx context.Context) {
		for running := true; running; running = routine.Sleep(ctx, saveInterval) {
			r.note("save", r.save(ctx, false))
		}
	})
	r.tasks.Every("stats", pruneInterval, func(ctx context.Context) { r.note("prune", r.store.PruneReports(ctx)) })
}

// Stop saves the last reports, and takes the replica out of the count.
func (r *Recorder) Stop() {
	if r.tasks.Stop(); r.connections == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	r.note("save", r.save(ctx, true))
}

// note is quiet, since the next turn makes up for a failure, and the store's health has its own log.
func (r *Recorder) note(what string, err error) {
	if err != nil {
		r.log.Debug("could not "+what+" the stats", "error", err)
	}
}

// Count notes the events that were accepted, but for repeats and imports.
func (r *Recorder) Count(events []*event.Event, outcomes []inbox.Outcome) {
	now := minuteOf(time.Now())
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, outcome := range outcomes {
		if outcome.Err == nil && !outcome.Replayed && outcome.Status != inbox.StatusRetracted && events[i].Import == nil {
			minutes := r.minutesLocked(events[i].Tenant.App)
			counted := minutes[now]
			counted.Events++
			minutes[now] = counted
		}
	}
}

func (r *Recorder) minutesLocked(app string) map[int64]minute {
	if r.minutes[app] == nil {
		r.minutes[app] = map[int64]minute{}
	}
	return r.minutes[app]
}

// reports counts the connections, and returns a report on each app that this replica has served.
func (r *Recorder) reports(at time.Time) map[string]*report {
	now, connections := minuteOf(at), r.connections()
	reports := map[string]*report{}
	of := func(app string) *report {
		if reports[app] == nil {
			reports[app] = &report{Minute: now, Connections: connections[app], Sources: map[string]SourceState{}}
		}
		return reports[app]
	}
	for _, source := range r.sources {
		of(source.App).Sources[source.Name] = source.State()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for app, open := range connections {
		minutes := r.minutesLocked(app)
		minutes[now] = minute{Events: minutes[now].Events, Connections: open.Total()}
	}
	for app, minutes := range r.minutes {
		maps.DeleteFunc(minutes, func(then int64, counted minute) bool { return then <= now-shownMinutes || counted == minute{} })
		of(app).Minutes = maps.Clone(minutes)
	}
	return reports
}

// save writes only the reports that have changed, which each does once a minute at least.
func (r *Recorder) save(ctx context.Context, leaving bool) error {
	current, changed := map[string][]byte{}, map[string][]byte{}
	for app, report := range r.reports(time.Now()) {
		encoded, err := json.Marshal(report)
		if err != nil {
			return err
		}
		if current[app] = encoded; !bytes.Equal(encoded, r.saved[app]) {
			changed[app] = encoded
		}
	}
	r.saved = nil // A save that fails may have been committed.
	err := r.store.SaveReports(ctx, r.replica, changed, leaving)
	if err == nil {
		r.saved = current
	}
	return err
}
