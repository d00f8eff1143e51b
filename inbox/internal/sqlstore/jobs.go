package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"github.com/belfry-gateway/belfry/inbox"
)

// River leaves scheduling and rescue to an elected leader, whose death would
// hold up every job for longer than a schedule may be late. So there is no
// leader: each replica releases the jobs that are due, vouches for those that it
// is working on, and takes back those for which nobody vouches.
const (
	// jobLease is how long a running job may go without being vouched for.
	jobLease = 5 * time.Second

	fanoutQueue   = "belfry_fanout"
	fanoutWorkers = 4
	// fanoutPolls is how often in an interval a replica looks for a new fan-out.
	fanoutPolls   = 5
	fetchCooldown = 5 * time.Millisecond
	jobTimeout    = 2 * time.Minute
	// maxAttempts is never reached: a job gives up by the clock, or not at all.
	maxAttempts = 30_000
	// latestJob is the end of 9998, so that no rounding leaves four-digit years.
	latestJob = 253370764800_000000
)

func webhookQueue(app string) string {
	// A digest, as River is stricter than Belfry about names.
	return fmt.Sprintf("belfry_webhooks_%x", digest(app))
}

// jobTime rounds up, since SQLite's jobs keep only milliseconds.
func jobTime(micros int64) time.Time {
	return instant(min(micros+999, latestJob)).Truncate(time.Millisecond)
}

// NewInserter returns the River client with which a Tx enqueues.
func NewInserter[Tx any](driver riverdriver.Driver[Tx], log *slog.Logger) (*river.Client[Tx], error) {
	// The cooldown spaces out NOTIFY, which serialises commits and has no listener.
	const hardlyEver = 365 * 24 * time.Hour
	client, err := river.NewClient(driver, &river.Config{Logger: riverLogger(log), FetchCooldown: hardlyEver, FetchPollInterval: hardlyEver})
	if err != nil {
		return nil, fmt.Errorf("make the job client: %w", err)
	}
	return client, nil
}

func (b *background) startWorkers(ctx context.Context) (err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[fanoutJob]) error {
		return b.work(ctx, job.JobRow, func() error { return b.workFanout(ctx, job.Args) })
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[escalationJob]) error {
		return b.work(ctx, job.JobRow, func() error { return b.workEscalation(ctx, &job.Args, job.Attempt) })
	}))
	poll := max(b.settings.Interval, fanoutPolls*fetchCooldown)
	b.queues = map[string]river.QueueConfig{fanoutQueue: {MaxWorkers: fanoutWorkers, FetchPollInterval: poll / fanoutPolls}}
	for _, app := range b.settings.WebhookApps {
		b.queues[webhookQueue(app)] = river.QueueConfig{MaxWorkers: inbox.WebhookWorkers}
	}
	b.workers, err = b.db.Workers(&river.Config{
		Workers: workers, Queues: b.queues, Logger: riverLogger(b.log), RetryPolicy: retryPolicy(b.settings.FirstRetry),
		PollOnly: true, LeaderElectionDisabled: true,
		FetchCooldown: fetchCooldown, FetchPollInterval: poll, JobTimeout: jobTimeout,
	})
	if err != nil {
		return fmt.Errorf("make the job workers: %w", err)
	}
	// River works for as long as this context lasts, so ctx may end only the start.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	if err := b.workers.Start(lasting); err != nil {
		return Unavailable(fmt.Errorf("start the job workers: %w", err))
	}
	return nil
}

type retryPolicy time.Duration

func (first retryPolicy) NextRetry(job *rivertype.JobRow) time.Time {
	// River takes a time that has passed for a mistake.
	const margin = 100 * time.Millisecond
	return time.Now().Add(margin + retryPause(time.Duration(first), job.Attempt))
}

// work runs a job. Only a failed post counts as an attempt: after a failure of
// the store, or a stop, the job waits a moment and starts over.
func (b *background) work(ctx context.Context, job *rivertype.JobRow, run func() error) error {
	b.running.Store(job, nil)
	defer b.running.Delete(job)
	err := run()
	var snooze *river.JobSnoozeError
	switch {
	case err == nil, errors.Is(err, errPostFailed), errors.As(err, &snooze):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return river.JobSnooze(0)
	}
	b.log.Warn("a job failed, and will be tried again", "kind", job.Kind, "job", job.ID, "error", err)
	return river.JobSnooze(jitter(2 * b.settings.Interval))
}

func (b *background) tendJobs(ctx context.Context) error {
	var mine, rescued []int64
	for job := range b.running.Range {
		mine = append(mine, job.(*rivertype.JobRow).ID)
	}
	lease := max(jobLease, 3*b.settings.Interval)
	err := b.write(ctx, "tend_jobs", func(tx Tx) (err error) {
		tx.Exec("touch_jobs", mine)
		// Released early, a job is still not fetched before its time. Each queue has
		// a limit of its own, so that one app's backlog holds up no other's jobs.
		for queue := range b.queues {
			tx.Exec("release_jobs", 2*b.settings.Interval.Microseconds(), int64(5*fullChunk), queue)
		}
		rescued, err = column[int64](tx, "rescue_jobs", lease.Microseconds())
		return err
	})
	if err == nil && len(rescued) > 0 {
		b.metrics.rescued.Add(float64(len(rescued)))
		b.log.Info("took back jobs that nobody was working on", "jobs", len(rescued))
	}
	return err
}

func (b *background) deleteFinishedJobs(ctx context.Context, size int64) (more bool, err error) {
	err = b.write(ctx, "delete_jobs", func(tx Tx) error {
		deleted, err := column[int64](tx, "delete_finished_jobs", size)
		more = int64(len(deleted)) == size
		return err
	})
	return more, err
}
