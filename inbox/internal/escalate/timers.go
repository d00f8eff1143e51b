// Package escalate keeps escalations until they are settled. An event's timer
// finds the items that are still owed, and each of those becomes a post, which
// an inbox.WebhookSender makes and judges.
package escalate

import (
	"context"
	"embed"
	"encoding/json"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// job is the escalation of one item, as a post's detail and in its dead letter.
type job struct {
	ledger.Escalation
	Inbox int64 `json:"inbox"`
	Seq   int64 `json:"seq"`
	DueAt int64 `json:"due_at"`
	// Since is the time of the first attempt, or 0 before it.
	Since int64 `json:"since"`
}

func (j *job) detail() []byte {
	detail, _ := json.Marshal(j) // Numbers and strings always encode.
	return detail
}

func (j *job) post(to identity.Inbox, dueAt int64) *tasks.Task {
	return &tasks.Task{Queue: tasks.Posts(to.App), Tenant: ledger.TenantDigest(to.Owner()), DueAt: dueAt, Detail: j.detail()}
}

func parse[T any](detail []byte) (parsed T, err error) {
	if err := json.Unmarshal(detail, &parsed); err != nil {
		return parsed, sqldb.RolledBack(err)
	}
	return parsed, nil
}

// subject is a job's item as it is now. Its name is empty if the inbox was erased.
type subject struct {
	name    string
	item    ledger.ItemState
	payload ledger.Payload
	owed    bool
	// since is the time of the item, or of the first in its group.
	since int64
}

// readSubjects returns one for each job, with the payload if content is 1.
func readSubjects(tx sqldb.Tx, jobs []job, content int64) ([]subject, error) {
	var rows sqldb.Arrays
	for i := range jobs {
		rows.Add(int64(i), jobs[i].Inbox, jobs[i].Seq, jobs[i].Group)
	}
	var (
		read          subject
		number, acked int64
	)
	fields := slices.Concat([]any{&number, &read.name, &acked, &read.owed}, read.item.Fields(), read.payload.Fields())
	subjects := make([]subject, len(jobs))
	err := tx.Query("escalated_items", func(row sqldb.Row) error {
		err := row.Scan(fields...)
		var timed bool
		read.since, timed = read.item.EscalatedSince(jobs[number].Seq)
		read.owed = read.owed && timed && read.item.Awaits(inbox.Receipt(jobs[number].Unless), acked)
		subjects[number] = read
		return err
	}, rows.Args(content, tx.Now())...)
	return subjects, err
}

// Timers returns the work that turns timers into posts.
func Timers(db *sqldb.Client, runner *tasks.Runner, interval time.Duration) tasks.Kind {
	return tasks.OfQueue(tasks.Timers, interval, func(ctx context.Context, turn *tasks.Turn) error {
		turn.Urgent = true
		queues := map[string]bool{}
		err := db.TryWrite(ctx, "escalate", func(tx sqldb.Tx) error {
			var changes tasks.Changes
			jobs, err := takeTimers(tx, turn, &changes)
			if err != nil {
				return err
			}
			subjects, err := readSubjects(tx, jobs, 0)
			for i, s := range subjects {
				if j := &jobs[i]; s.owed {
					j.DueAt, j.After = s.since+j.After, 0
					post := j.post(ledger.InboxNamed(s.name), j.DueAt)
					changes.Add(post)
					queues[post.Queue] = true
				}
			}
			changes.Save(tx)
			return err
		})
		for queue := range queues {
			runner.Wake(queue)
		}
		return err
	})
}

// takeTimers returns a job for each of the next items of the timers that are due.
func takeTimers(tx sqldb.Tx, turn *tasks.Turn, changes *tasks.Changes) (jobs []job, err error) {
	claimed, err := tasks.ClaimQueue(tx, turn, tasks.Timers)
	if err != nil {
		return nil, err
	}
	for i, tenant := range turn.Tenants {
		left := int(turn.Share)
		for j := 0; j < len(claimed[i]) && left > 0; j++ {
			timer := &claimed[i][j]
			escalation, err := parse[ledger.Escalation](timer.Detail)
			if err != nil {
				return nil, err
			}
			pairs := slices.Collect(slices.Chunk(ledger.UnpackNumbers(timer.Items), 2))
			for _, pair := range pairs[:min(left, len(pairs))] {
				jobs = append(jobs, job{Escalation: escalation, Inbox: pair[0], Seq: pair[1]})
			}
			if len(pairs) <= left {
				changes.Finish(timer)
			} else {
				timer.Done, timer.DueAt = timer.Done+int64(left), tx.Now()
				changes.Move(timer)
			}
			left -= len(pairs)
		}
		turn.More[tenant] = left <= 0
	}
	return jobs, nil
}

// Repost enqueues the job of a dead letter, with all its time for retries.
func Repost(tx sqldb.Tx, detail []byte) error {
	j, err := parse[job](detail)
	if err != nil {
		return err
	}
	j.Since = 0
	return enqueue(tx, []job{j}, []tasks.Task{{DueAt: tx.Now()}})
}

// enqueue adds a post for each job whose inbox exists, like the task in the same place.
func enqueue(tx sqldb.Tx, jobs []job, like []tasks.Task) error {
	subjects, err := readSubjects(tx, jobs, 0)
	var changes tasks.Changes
	for i, s := range subjects {
		if s.name != "" {
			post := jobs[i].post(ledger.InboxNamed(s.name), like[i].DueAt)
			post.Event, post.Attempts = like[i].Event, like[i].Attempts
			changes.Add(post)
		}
	}
	changes.Save(tx)
	return err
}
