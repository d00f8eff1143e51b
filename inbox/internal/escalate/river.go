package escalate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// Builds for schema 2 keep their work in River, and may still be adding to it
// during a rolling deploy. Their escalations become posts. Their other jobs are
// only deleted, since an event's plan is all that a broadcast needs.
const (
	riverEscalation = "belfry_escalation"
	riverFanout     = "belfry_fanout"
	// riverSilence outlasts the 10 minutes after which a River client touches its queues.
	riverSilence = 15 * time.Minute
)

// RiverJobs is the part of River's client that adoption needs.
type RiverJobs interface {
	JobList(context.Context, *river.JobListParams) (*river.JobListResult, error)
	QueueGet(context.Context, string) (*rivertype.Queue, error)
	JobCancel(context.Context, int64) (*rivertype.JobRow, error)
	JobDeleteMany(context.Context, *river.JobDeleteManyParams) (*river.JobDeleteManyResult, error)
}

// OpenRiver returns nil if the schema has never had River's tables.
func OpenRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], schema string) (RiverJobs, error) {
	silent := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: schema, Logger: silent})
	if err != nil {
		return nil, fmt.Errorf("look for the jobs of an earlier release: %w", err)
	}
	versions, err := migrator.ExistingVersions(ctx)
	if err != nil {
		return nil, sqldb.Unavailable(fmt.Errorf("look for the jobs of an earlier release: %w", err))
	}
	if len(versions) == 0 {
		return nil, nil
	}
	return river.NewClient(driver, &river.Config{Logger: silent})
}

// Adoption returns the work that empties River. A post is added before its job
// is deleted, so at worst it is made twice, under one id. running is kept true
// while such a build may be running.
func Adoption(db *sqldb.Client, jobs RiverJobs, interval time.Duration, running *atomic.Bool) tasks.Kind {
	running.Store(true)
	var cursor *river.JobListCursor
	return tasks.Kind{Name: "adopt jobs", Every: interval, Chunk: func(ctx context.Context, turn *tasks.Turn) error {
		ctx, cancel := context.WithTimeout(ctx, db.Timeout)
		defer cancel()
		if running.Load() {
			queue, err := jobs.QueueGet(ctx, riverFanout)
			running.Store(!errors.Is(err, river.ErrNotFound) && (err != nil || time.Since(queue.UpdatedAt) < riverSilence))
		}
		params := river.NewJobListParams().Kinds(riverEscalation, riverFanout).First(int(turn.Share))
		if cursor != nil {
			params = params.After(cursor)
		}
		page, err := jobs.JobList(ctx, params)
		if err == nil && len(page.Jobs) > 0 {
			err = adopt(ctx, db, jobs, page.Jobs, postLease)
		}
		if cursor = nil; err == nil && int64(len(page.Jobs)) == turn.Share {
			cursor, turn.More[""], turn.Urgent = page.LastCursor, true, true
		}
		return err
	}}
}

// AdoptAll empties River at once, in a store that no other process has open.
func AdoptAll(ctx context.Context, db *sqldb.Client, jobs RiverJobs) error {
	const pageSize = 500
	params := river.NewJobListParams().Kinds(riverEscalation, riverFanout).First(pageSize)
	for {
		page, err := jobs.JobList(ctx, params)
		if err != nil || len(page.Jobs) == 0 {
			return err
		}
		if err := adopt(ctx, db, jobs, page.Jobs, 0); err != nil {
			return err
		}
		params = params.After(page.LastCursor)
	}
}

// adopt leaves a running job to its replica for patience.
func adopt(ctx context.Context, db *sqldb.Client, client RiverJobs, rows []*rivertype.JobRow, patience time.Duration) error {
	var stuck, ended []int64
	err := db.TryWrite(ctx, "adopt_jobs", func(tx sqldb.Tx) error {
		stuck, ended = nil, nil
		var jobs []job
		var like []tasks.Task
		for _, row := range rows {
			// River deletes no running job, so one whose replica died is marked as cancelled instead.
			var marks struct {
				Cancelled json.RawMessage `json:"cancel_attempted_at"`
			}
			open := json.Unmarshal(row.Metadata, &marks) == nil && marks.Cancelled == nil && row.FinalizedAt == nil
			switch {
			case row.State != rivertype.JobStateRunning:
				ended = append(ended, row.ID)
			case open && (row.AttemptedAt == nil || row.AttemptedAt.Add(patience).UnixMicro() < tx.Now()):
				stuck = append(stuck, row.ID)
			default:
				continue
			}
			if !open || row.Kind != riverEscalation {
				continue
			}
			j, err := parse[job](row.EncodedArgs)
			if err != nil {
				return err
			}
			if len(row.Errors) == 0 {
				j.Since = 0
			}
			// A unique index on the negated id keeps replicas from adopting a job twice.
			jobs, like = append(jobs, j), append(like, tasks.Task{Event: -row.ID, DueAt: row.ScheduledAt.UnixMicro(), Attempts: int64(len(row.Errors))})
		}
		return enqueue(tx, jobs, like)
	})
	if err == nil && len(ended) > 0 {
		_, err = client.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(ended...).First(len(ended)))
	}
	for i := 0; i < len(stuck) && err == nil; i++ {
		_, err = client.JobCancel(ctx, stuck[i])
	}
	return err
}
