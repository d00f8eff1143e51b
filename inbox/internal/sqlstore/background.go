package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	defaultInterval   = time.Second
	defaultFirstRetry = 5 * time.Second
	defaultRetryFor   = 24 * time.Hour

	// choreTurn bounds one run of a chore, which goes on at the next interval.
	choreTurn = time.Minute
	// slowChores is the intervals between runs of a chore that is in no hurry.
	slowChores = 5
)

// background is a store's own work, from Start to Stop.
type background struct {
	*Store
	settings inbox.Background
	chores   *routine.Group
	workers  Workers
	queues   map[string]river.QueueConfig
	// running has the rows of the jobs that this replica is working on.
	running sync.Map
	// lettered has the apps with a gauge of dead letters, which must return to 0.
	lettered map[string]bool
}

// Start implements inbox.Runner.
func (s *Store) Start(ctx context.Context, settings inbox.Background) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.background != nil {
		return errors.New("the store's background work has been started already")
	}
	if settings.Webhooks == nil && len(settings.WebhookApps) > 0 {
		return errors.New("apps with webhooks need a sender")
	}
	settings.Interval = cmp.Or(settings.Interval, defaultInterval)
	settings.FirstRetry = cmp.Or(settings.FirstRetry, defaultFirstRetry)
	settings.RetryFor = cmp.Or(settings.RetryFor, defaultRetryFor)
	b := &background{Store: s, settings: settings, lettered: map[string]bool{}}
	for _, app := range settings.WebhookApps {
		b.lettered[app] = true
	}
	b.showBacklogs(nil, nil)
	if err := b.startWorkers(ctx); err != nil {
		return err
	}
	s.maxItems.Store(cmp.Or(int64(settings.MaxItems), math.MaxInt64))
	b.startChores()
	s.background = b
	return nil
}

// Stop implements inbox.Runner.
func (s *Store) Stop(ctx context.Context) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	b := s.background
	if b == nil {
		return nil
	}
	s.background = nil
	b.chores.Stop()
	if err := b.workers.StopAndCancel(ctx); err != nil {
		return fmt.Errorf("stop the job workers: %w", err)
	}
	return nil
}

// Halt is Stop within the store's own timeout.
func Halt(s *Store) error {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	return s.Stop(ctx)
}

func (b *background) startChores() {
	b.chores = routine.NewGroup(b.log)
	often, seldom, maxAge := b.settings.Interval, slowChores*b.settings.Interval, b.settings.MaxAge
	b.every("tend jobs", often, b.tendJobs)
	b.every("measure backlogs", seldom, b.measure)
	b.every("erase tenants", often, b.continueErasures)
	b.every("deliver schedules", often, b.deliverSchedules)
	b.every("sweep events", often, b.sweepDue)
	b.everyInChunks("delete finished jobs", seldom, b.deleteFinishedJobs)
	b.everyInChunks("clear debris", often, func(ctx context.Context, size int64) (bool, error) {
		return b.clearDebris(ctx, nil, size)
	})
	b.everyInChunks("prune inboxes", often, func(ctx context.Context, size int64) (bool, error) {
		return b.pruneInboxes(ctx, maxAge, size)
	})
	if maxAge == 0 {
		return
	}
	var reached int64
	b.everyInChunks("prune events", seldom, func(ctx context.Context, size int64) (bool, error) {
		return b.pruneEvents(ctx, maxAge, &reached, size)
	})
	b.everyInChunks("prune dead letters", seldom, func(ctx context.Context, size int64) (bool, error) {
		return b.pruneLetters(ctx, maxAge, size)
	})
}

// every runs a chore again and again. It logs the first failure of each series.
func (b *background) every(chore string, interval time.Duration, work func(context.Context) error) {
	failing := false
	b.chores.Every("store: "+chore, interval, func(ctx context.Context) {
		err := work(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			b.log.Warn("background work failed, and will be tried again", "chore", chore, "error", err)
		}
		failing = err != nil
	})
}

func (b *background) everyInChunks(chore string, interval time.Duration, chunk func(context.Context, int64) (bool, error)) {
	b.every(chore, interval, func(ctx context.Context) error {
		_, err := b.inChunks(ctx, choreTurn, func(size int64) (bool, error) { return chunk(ctx, size) })
		return err
	})
}

func (b *background) measure(ctx context.Context) error {
	ages := map[string]float64{}
	err := b.snapshot(ctx, "measure", func(tx Snapshot) error {
		now, err := tx.Now()
		if err != nil {
			return err
		}
		var events, oldest int64
		if err := tx.Query("backlog", scanInto(&events, &oldest), now); err != nil {
			return err
		}
		b.metrics.backlog.Set(float64(events))
		b.metrics.backlogAge.Set(float64(now-oldest) / 1e6)
		return tx.Query("job_ages", func(row Row) error {
			var kind string
			var seconds float64
			err := row.Scan(&kind, &seconds)
			ages[kind] = max(seconds, 0)
			return err
		})
	})
	if err != nil {
		return err
	}
	letters, err := b.CountDeadLetters(ctx)
	if err == nil {
		b.showBacklogs(ages, letters)
	}
	return err
}

func (b *background) showBacklogs(jobAges map[string]float64, letters map[string]int64) {
	for _, kind := range []string{fanoutJob{}.Kind(), escalationJob{}.Kind()} {
		b.metrics.jobAge.WithLabelValues(strings.TrimPrefix(kind, "belfry_")).Set(jobAges[kind])
	}
	for app := range letters {
		b.lettered[app] = true
	}
	for app := range b.lettered {
		b.metrics.deadLetters.WithLabelValues(app).Set(float64(letters[app]))
	}
}
