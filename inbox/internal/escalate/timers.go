package escalate

import (
	"context"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// Timers returns the work that turns timers into messages and calls for digests.
func Timers(db *sqldb.Client, runner *tasks.Runner, interval time.Duration) tasks.Kind {
	return tasks.OfQueue(tasks.Timers, interval, func(ctx context.Context, turn *tasks.Turn) error {
		turn.Urgent = true
		queues := map[string]bool{}
		err := db.TryWrite(ctx, "escalate", func(tx sqldb.Tx) error {
			var changes tasks.Changes
			var jobs []job
			err := takeItems(tx, turn, tasks.Timers, &changes, func(escalation ledger.Escalation, item itemKey) {
				jobs = append(jobs, job{Escalation: escalation, Inbox: item.inbox, Seq: item.seq})
			})
			if err != nil {
				return err
			}
			subjects, err := readSubjects(tx, jobs)
			for i, s := range subjects {
				j := &jobs[i]
				if len(s.owed) == 0 || j.Digest && !s.owed[0].AwaitsDigest(&j.Escalation) {
					continue
				}
				j.DueAt, j.After = s.since+j.After, 0
				task := j.message(ledger.InboxNamed(s.name), j.DueAt)
				if j.Digest {
					task.Queue = tasks.Digests
				}
				changes.Add(task)
				queues[task.Queue] = true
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

type itemKey struct{ inbox, seq int64 }

// takeItems visits the next items of a queue's tasks that are due, each with its task's detail.
func takeItems[Detail any](tx sqldb.Tx, turn *tasks.Turn, queue string, changes *tasks.Changes, visit func(Detail, itemKey)) error {
	claimed, err := tasks.ClaimQueue(tx, turn, queue)
	if err != nil {
		return err
	}
	for i, tenant := range turn.Tenants {
		left := int(turn.Share)
		for j := 0; j < len(claimed[i]) && left > 0; j++ {
			task := &claimed[i][j]
			detail, err := parse[Detail](task.Detail)
			if err != nil {
				return err
			}
			pairs := slices.Collect(slices.Chunk(ledger.UnpackNumbers(task.Items), 2))
			for _, pair := range pairs[:min(left, len(pairs))] {
				visit(detail, itemKey{pair[0], pair[1]})
			}
			if len(pairs) <= left {
				changes.Finish(task)
			} else {
				task.Done, task.DueAt = task.Done+int64(left), tx.Now()
				changes.Move(task)
			}
			left -= len(pairs)
		}
		turn.More[tenant] = left <= 0
	}
	return nil
}
