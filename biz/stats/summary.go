package stats

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/conn"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// Summary returns an app's figures but for its channels: this replica's as they
// are now, and the others' as they last saved them.
func (r *Recorder) Summary(ctx context.Context, app string) (model.Stats, error) {
	overview, err := r.store.Overview(ctx, app)
	if err != nil {
		return model.Stats{}, err
	}
	at := time.Now()
	running := map[string]bool{r.replica: true}
	for replica, silence := range overview.Silent {
		if silence < deadAfter {
			running[replica] = true
		}
	}
	total := sum{now: minuteOf(at), sources: map[string]model.SourceStats{}}
	total.add(cmp.Or(r.reports(at)[app], &report{}), true)
	for _, saved := range overview.Reports {
		if saved.Replica == r.replica {
			continue
		}
		var other report
		if err := json.Unmarshal(saved.Report, &other); err != nil {
			return model.Stats{}, fmt.Errorf("read the report of the replica %s: %w", saved.Replica, err)
		}
		total.add(&other, running[saved.Replica])
	}
	return model.Stats{
		App: app, At: at.UTC(), Replicas: len(running), Minutes: total.series(), Sources: total.sortedSources(),
		Connections: model.ConnectionCounts{Websocket: total.connections.WebSocket, Sse: total.connections.SSE, Poll: total.connections.Poll},
		Backlogs:    []model.Backlog{backlog(inbox.StatusScheduled, overview.Scheduled), backlog(inbox.StatusQueued, overview.Queued)},
		DeadLetters: overview.DeadLetters,
	}, nil
}

func backlog(status inbox.Status, events inbox.EventBacklog) model.Backlog {
	return model.Backlog{Name: string(status), Waiting: events.Waiting, OverdueSeconds: events.Overdue.Seconds()}
}

// sum adds up reports.
type sum struct {
	now         int64
	connections conn.Census
	// minutes ends with now.
	minutes [shownMinutes]minute
	sources map[string]model.SourceStats
}

func (s *sum) add(one *report, running bool) {
	for then, counted := range one.Minutes {
		// The events of a replica whose clock is ahead count as now.
		age := max(s.now-then, 0)
		if age >= shownMinutes {
			continue
		}
		total := &s.minutes[shownMinutes-1-age]
		total.Events += counted.Events
		// The clients of a replica that has gone count, from that minute, where they went.
		if running || then < one.Minute {
			total.Connections += counted.Connections
		}
	}
	if !running {
		return
	}
	s.connections = s.connections.Plus(one.Connections)
	for name, state := range one.Sources {
		source, known := s.sources[name]
		source.Name, source.Kind, source.Up = name, state.Kind, state.Up && (source.Up || !known)
		source.Lag, source.OldestSeconds = source.Lag+state.Lag, max(source.OldestSeconds, state.Oldest.Seconds())
		if state.Reading {
			source.Readers++
		}
		s.sources[name] = source
	}
}

func (s *sum) series() []model.StatsMinute {
	series := make([]model.StatsMinute, shownMinutes)
	for i, counted := range s.minutes {
		start := time.Unix((s.now-shownMinutes+1+int64(i))*60, 0).UTC()
		series[i] = model.StatsMinute{At: start, Events: counted.Events, Connections: counted.Connections}
	}
	// Another replica may not have counted yet in the minute that has just begun.
	series[shownMinutes-1].Connections = s.connections.Total()
	return series
}

func (s *sum) sortedSources() []model.SourceStats {
	sources := make([]model.SourceStats, 0, len(s.sources))
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		sources = append(sources, s.sources[name])
	}
	return sources
}
