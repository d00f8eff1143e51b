package escalate

import (
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// changes gathers what one transaction does to jobs, and what came of them.
type changes struct {
	tasks.Changes
	tx        sqldb.Tx
	rewritten sqldb.Arrays
	notes     notes
	counts    map[[3]string]float64
	wakes     map[string]bool
}

func newChanges(tx sqldb.Tx) *changes {
	return &changes{tx: tx, notes: notes{}, counts: map[[3]string]float64{}, wakes: map[string]bool{}}
}

// rewrite saves all of a task but its lease, which ends, unless another replica has taken that over.
func (c *changes) rewrite(t *tasks.Task) {
	c.rewritten.Add(t.ID, t.Lease, t.Queue, t.DueAt, t.Seq, t.Attempts, t.Detail)
}

// note records an outcome with the items.
func (c *changes) note(via inbox.Via, outcome inbox.ReachOutcome, items ...ledger.ItemState) {
	c.notes.add(note{via, outcome, c.tx.Now()}, items...)
}

// count adds a message's outcome to the metric.
func (c *changes) count(app string, via inbox.Via, outcome inbox.ReachOutcome) {
	c.counts[[...]string{app, string(via), string(outcome)}]++
}

// hold puts a task off until the end of quiet hours, which use up none of its time for retries.
func (c *changes) hold(t *tasks.Task, j *job, app string, until int64, items ...ledger.ItemState) {
	if !t.Has(tasks.Held) {
		c.note(j.Via, inbox.ReachHeld, items...)
		c.count(app, j.Via, inbox.ReachHeld)
	}
	if j.Since != 0 {
		j.Since += until - max(c.tx.Now(), j.HeldUntil)
		j.HeldUntil = until
	}
	t.DueAt, t.Detail = until, j.detail()
	t.SetFlag(tasks.Held, true)
	c.rewrite(t)
}

func (c *changes) save() {
	c.notes.enqueue(&c.Changes, c.tx.Now())
	c.wakes[tasks.Outcomes] = len(c.notes) > 0
	c.Save(c.tx)
	c.tx.Exec("rewrite_tasks", c.rewritten.Args()...)
}

// committed follows the transaction's commit.
func (c *changes) committed(books *ledger.Store) {
	for labels, count := range c.counts {
		books.DB.Metrics.Attempts.WithLabelValues(labels[:]...).Add(count)
	}
	for queue, wake := range c.wakes {
		if wake {
			books.Runner.Wake(queue)
		}
	}
}
