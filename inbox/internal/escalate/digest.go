package escalate

import (
	"context"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// An item says which digest steps it awaits. When one is due, the item calls for a
// digest. Under the inbox's lock, one transaction then settles a step of every item
// that awaits one, and writes the message that names them. While that message is
// open, and for the interval after it was sent, further calls wait.

const (
	// maxMembers is the most items of one digest. The newest go first.
	maxMembers = 10_000
	// itemsPerChunk is about how many items one transaction reads.
	itemsPerChunk = 10_000
)

// openFlags marks the task of an inbox's digest by each channel.
var openFlags = map[inbox.Via]tasks.Flag{inbox.ViaWebhook: tasks.WebhookDigest, inbox.ViaEmail: tasks.EmailDigest}

type digestKey struct {
	inbox int64
	via   inbox.Via
}

// call is an item whose digest step is due.
type call struct {
	task *tasks.Task
	job  *job
	subject
}

// Digests returns the work that answers calls for digests.
func Digests(books *ledger.Store, settings inbox.Background) tasks.Kind {
	return tasks.OfQueue(tasks.Digests, settings.Interval, func(ctx context.Context, turn *tasks.Turn) error {
		turn.Urgent = true
		var chunk *digestChunk
		err := books.ChangePatiently(ctx, "digest", func(book *ledger.Book, patient bool) error {
			chunk = &digestChunk{changes: newChanges(book.Tx), book: book, turn: turn, settings: &settings, settled: map[itemKey]ledger.ItemState{}}
			return chunk.run(patient)
		})
		if err == nil {
			chunk.committed(books)
		}
		return err
	})
}

type digestChunk struct {
	*changes
	book     *ledger.Book
	turn     *tasks.Turn
	settings *inbox.Background
	judge    *judge
	// blocked has the time at which to ask again, for the inboxes that may have no digest now.
	blocked map[digestKey]int64
	// settled has the items that have changed.
	settled map[itemKey]ledger.ItemState
}

func (c *digestChunk) run(patient bool) error {
	calls, err := c.claim(patient)
	if err != nil {
		return err
	}
	var order []digestKey
	ready := map[digestKey][]call{}
	for _, each := range calls {
		if key := (digestKey{each.job.Inbox, each.job.Via}); c.admit(each, key) {
			if ready[key] == nil {
				order = append(order, key)
			}
			ready[key] = append(ready[key], each)
		}
	}

	unread, budget := make([][]ledger.ItemState, len(order)), int64(itemsPerChunk)
	for i, key := range order {
		if budget <= 0 {
			c.turn.More[string(ready[key][0].task.Tenant)] = true
			delete(ready, key)
			continue
		}
		h := c.book.Head(key.inbox)
		budget -= h.Unread()
		c.book.QueueDetailed(h, maxMembers, &unread[i])
	}
	if err := c.tx.Flush(); err != nil {
		return err
	}
	for i, key := range order {
		unread[i] = slices.DeleteFunc(unread[i], func(item ledger.ItemState) bool {
			_, awaits := item.NextDigest(key.via, ready[key][0].acked)
			return !awaits
		})
	}
	if err := c.judge.readLabels(slices.Concat(unread...)); err != nil {
		return err
	}
	for i, key := range order {
		if ready[key] != nil {
			c.compose(ready[key], unread[i])
		}
	}
	for _, item := range c.settled {
		c.book.SaveDigests(item)
	}
	c.save()
	return nil
}

// claim returns the calls that are still owed, with their inboxes locked.
func (c *digestChunk) claim(patient bool) (calls []call, err error) {
	claimed, err := tasks.ClaimQueue(c.tx, c.turn, tasks.Digests)
	if err != nil {
		return nil, err
	}
	var jobs []job
	var due []*tasks.Task
	var missedBefore []int64
	for _, task := range slices.Concat(claimed...) {
		if task.Has(tasks.WebhookDigest | tasks.EmailDigest) {
			c.Finish(&task) // The interval after a digest is over.
			continue
		}
		j, err := parse[job](task.Detail)
		if err != nil {
			return nil, err
		}
		if jobs, due = append(jobs, j), append(due, &task); patient && task.Attempts > 0 {
			missedBefore = append(missedBefore, j.Inbox)
		}
	}
	c.book.AwaitOne(missedBefore)
	c.book.LockFree(inboxesOf(jobs))
	c.queueBlocked(inboxesOf(jobs))
	c.judge = newJudge(c.tx, c.settings.Policy, jobs)
	subjects, err := readSubjects(c.tx, jobs)
	if err != nil {
		return nil, err
	}
	var items []ledger.ItemState
	for i, s := range subjects {
		switch task, j := due[i], &jobs[i]; {
		case len(s.owed) == 0 || !s.owed[0].AwaitsDigest(&j.Escalation):
			c.Finish(task)
		case c.book.Head(j.Inbox) == nil:
			task.Attempts, task.DueAt = 1, c.tx.Now()+lockedPause.Microseconds()
			c.Move(task)
		default:
			calls, items = append(calls, call{task, j, s}), append(items, s.owed[0])
		}
	}
	return calls, c.judge.readLabels(items)
}

func (c *digestChunk) queueBlocked(inboxes []int64) {
	c.blocked = map[digestKey]int64{}
	now := c.tx.Now()
	c.tx.Queue("open_digests", func(row sqldb.Row) error {
		var open tasks.Task
		err := row.Scan(&open.Inbox, &open.Seq, &open.Queue, &open.DueAt, &open.Lease)
		until, soon := open.DueAt, now+c.settings.Interval.Microseconds()
		switch {
		case open.Queue == tasks.Digests: // It was sent, and is due when the interval ends.
		case open.Lease != 0:
			until = soon
		case open.Has(tasks.Held) && open.DueAt > now:
			until = 0 // What the policy lets go in quiet hours does not wait for their end.
		default:
			until = min(max(until, soon), now+longestRetryPause.Microseconds())
		}
		for via, flag := range openFlags {
			if key := (digestKey{open.Inbox, via}); open.Has(flag) {
				c.blocked[key] = max(c.blocked[key], until)
			}
		}
		return err
	}, sqldb.SortedSet(inboxes))
}

// admit reports whether a call gets a digest now, and otherwise deals with it.
func (c *digestChunk) admit(each call, key digestKey) bool {
	app, item := ledger.InboxNamed(each.name).App, each.owed[0]
	switch verdict := c.judge.verdict(each.job, app, item); {
	case verdict.Skipped != "":
		c.settle(item, &each.job.Escalation)
		c.note(key.via, verdict.Skipped, item)
		c.count(app, key.via, verdict.Skipped)
		c.Finish(each.task)
	case !verdict.HeldUntil.IsZero():
		c.hold(each.task, each.job, app, verdict.HeldUntil.UnixMicro(), item)
	case c.blocked[key] > c.tx.Now():
		each.task.DueAt, each.task.Attempts = c.blocked[key], 0
		c.Move(each.task)
	default:
		return true
	}
	return false
}

func (c *digestChunk) current(item ledger.ItemState) ledger.ItemState {
	if changed, has := c.settled[itemKey{item.Inbox, item.Seq}]; has {
		return changed
	}
	return item
}

func (c *digestChunk) settle(item ledger.ItemState, step *ledger.Escalation) {
	c.settled[itemKey{item.Inbox, item.Seq}] = c.current(item).AfterDigest(step)
}

// compose writes the message for one inbox's calls. It takes those of the unread items that the policy lets go now.
func (c *digestChunk) compose(calls []call, unread []ledger.ItemState) {
	first := calls[0]
	to, via := ledger.InboxNamed(first.name), first.job.Via
	digest := job{Inbox: first.job.Inbox, DueAt: c.tx.Now(), Escalation: ledger.Escalation{
		Via: via, Digest: true, Traceparent: first.job.Traceparent, Tracestate: first.job.Tracestate,
	}}
	taken := map[int64]bool{}
	take := func(item ledger.ItemState, step *ledger.Escalation) {
		if c.settle(item, step); taken[item.Seq] {
			return
		}
		anchor, grouped := item.Anchor(inbox.Receipt(step.Unless))
		m := member{Seq: anchor.Seq, Unless: step.Unless}
		if grouped {
			m.Group = c.judge.labels[item.Event].KeyDigest
		}
		taken[item.Seq], digest.Members = true, append(digest.Members, m)
	}
	for _, each := range calls {
		take(each.owed[0], &each.job.Escalation)
		c.Finish(each.task)
	}
	for _, item := range unread {
		step, awaits := c.current(item).NextDigest(via, first.acked)
		if awaits && !taken[item.Seq] && c.judge.labels[item.Event].Current && c.judge.verdict(&digest, to.App, item) == (inbox.Verdict{}) {
			take(item, &step)
		}
	}
	task := digest.message(to, digest.DueAt)
	task.SetFlag(openFlags[via], true)
	c.Add(task)
	c.wakes[task.Queue] = true
}
