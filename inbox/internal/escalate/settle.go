package escalate

import (
	"context"
	"maps"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/contacts"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

func (p *poster) settleUntilStop(ctx context.Context) {
	renewals := time.NewTicker(leaseRenewal)
	defer renewals.Stop()
	var outcomes []outcome
	for ctx.Err() == nil {
		renew := false
		select {
		case <-p.outcomes.Ready:
		case <-renewals.C:
			renew = true
		case <-ctx.Done():
			continue
		}
		// What cannot be written now is tried again with the next renewal.
		outcomes = append(outcomes, p.outcomes.Take(nil, p.route.Workers)...)
		if p.settle(ctx, outcomes, renew) == nil {
			outcomes = nil
		}
	}
	// Posts that the stop cuts short are due at once, for another replica.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrite)
	defer cancel()
	for p.holding() > len(outcomes) && ctx.Err() == nil {
		select {
		case <-p.outcomes.Ready:
			outcomes = append(outcomes, p.outcomes.Take(nil, p.route.Workers)...)
		case <-ctx.Done():
		}
	}
	_ = p.settle(ctx, outcomes, false) // Their leases run out by themselves.
}

func (p *poster) holding() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.leases)
}

// settle saves outcomes, frees their workers, and if asked renews the other leases.
func (p *poster) settle(ctx context.Context, outcomes []outcome, renew bool) error {
	p.mu.Lock()
	leases := maps.Clone(p.leases)
	p.mu.Unlock()
	if len(outcomes) == 0 && (!renew || len(leases) == 0) {
		return nil
	}
	var c *changes
	err := p.db.TryWrite(ctx, "settle_posts", func(tx sqldb.Tx) error {
		c = newChanges(tx)
		var gone []string
		for _, o := range outcomes {
			p.apply(c, o, leases[o.task.ID])
			gone = append(gone, o.gone...)
		}
		c.save()
		contacts.QueueForget(tx, p.route.App, gone)
		if renew {
			// A post that has just been settled has lost its lease, and is left alone.
			var rows sqldb.Arrays
			for id, lease := range leases {
				rows.Add(id, lease)
			}
			tx.Exec("renew_leases", rows.Args(tx.Now()+postLease.Microseconds())...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.committed(p.books)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range outcomes {
		delete(p.leases, o.task.ID)
	}
	p.freed.Raise()
	return nil
}

func (p *poster) apply(c *changes, o outcome, lease int64) {
	if o.result != "" {
		if c.count(p.route.App, p.route.Via, o.result); !o.unnoted {
			c.note(p.route.Via, o.result, o.items...)
		}
	}
	task := o.task
	task.Lease = lease
	task.SetFlag(tasks.Held, false)
	switch {
	case !o.finished:
		task.DueAt, task.Detail = c.tx.Now()+o.pause.Microseconds(), o.job.detail()
		c.rewrite(&task)
	case o.result == inbox.ReachSent && task.Has(openFlags[p.route.Via]) && p.route.DigestInterval > 0:
		// The row stays for the interval, and keeps the inbox's next digest waiting.
		task.Queue, task.DueAt, task.Detail = tasks.Digests, c.tx.Now()+p.route.DigestInterval.Microseconds(), nil
		c.rewrite(&task)
	default:
		c.Finish(&task)
	}
}
