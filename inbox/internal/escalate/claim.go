package escalate

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// claim is the transaction that checks due messages once more, and leases those
// that go out. Its round trips do not depend on their number.
type claim struct {
	*changes
	poster *poster
	judge  *judge

	leased  []*post
	rescued int
}

func (c *claim) run(turn *tasks.Turn) error {
	due, jobs, err := c.takeDue(turn)
	if err != nil {
		return err
	}
	c.judge = newJudge(c.tx, c.poster.settings.Policy, jobs)
	subjects, err := readSubjects(c.tx, jobs)
	if err != nil {
		return err
	}
	var judged []ledger.ItemState
	for i, s := range subjects {
		if jobs[i].ofSteps() {
			judged = append(judged, s.owed...)
		}
	}
	if err := c.judge.readLabels(judged); err != nil {
		return err
	}
	var posts []*post
	for i, s := range subjects {
		if next := (&post{task: due[i], job: jobs[i], claimedAt: c.tx.Now()}); c.admit(next, s) {
			next.message = c.address(next, s.name)
			posts = append(posts, next)
		}
	}
	if err := fill(c.tx, posts); err != nil {
		return err
	}
	for _, next := range posts {
		c.lease(next)
	}
	c.save()
	return nil
}

// takeDue leaves the rest to the next turn once its digests have many items.
func (c *claim) takeDue(turn *tasks.Turn) (due []tasks.Task, jobs []job, err error) {
	claimed, err := tasks.ClaimQueue(c.tx, turn, c.poster.queue)
	if err != nil {
		return nil, nil, err
	}
	budget := itemsPerChunk
	for _, task := range slices.Concat(claimed...) {
		if budget <= 0 {
			turn.More[string(task.Tenant)] = true
			continue
		}
		j, err := parse[job](task.Detail)
		if err != nil {
			return nil, nil, err
		}
		if due, jobs, budget = append(due, task), append(jobs, j), budget-len(j.Members); j.State != nil {
			budget -= len(j.State.Events)
		}
	}
	return due, jobs, nil
}

// admit reports whether a message goes out now, and gives it its items. Otherwise it deals with it.
func (c *claim) admit(next *post, s subject) bool {
	j, route := &next.job, &c.poster.route
	if j.State != nil && s.name != "" {
		return true
	}
	var held, leftOut []ledger.ItemState
	var until int64
	var skipped inbox.ReachOutcome
	for _, item := range s.owed {
		switch verdict := c.judge.verdict(j, route.App, item); {
		case verdict.Skipped != "":
			skipped, leftOut = verdict.Skipped, append(leftOut, item)
			c.note(route.Via, skipped, item)
		case !verdict.HeldUntil.IsZero():
			held, until = append(held, item), verdict.HeldUntil.UnixMicro()
		default:
			next.items = append(next.items, item)
		}
	}
	j.leaveOut(leftOut)
	switch {
	case len(next.items) > 0:
		// A digest stays whole: one that must go out in quiet hours takes the rest along.
		next.items = append(next.items, held...)
		slices.SortFunc(next.items, newestFirst)
		return true
	case len(held) > 0:
		c.hold(&next.task, j, route.App, until, held...)
		return false
	case skipped != "":
		c.count(route.App, route.Via, skipped)
	}
	c.Finish(&next.task)
	return false
}

// address returns the message without its content.
func (c *claim) address(next *post, name string) *inbox.Message {
	j := &next.job
	message := j.envelope(name)
	message.Total, message.Contact = len(next.items), c.judge.contact(j)
	message.Contact.Subscriptions = slices.DeleteFunc(slices.Clone(message.Contact.Subscriptions), func(s inbox.Subscription) bool {
		return len(j.Took) > 0 && slices.ContainsFunc(j.Took, func(took []byte) bool { return bytes.Equal(took, ledger.Digest(s.Endpoint)) })
	})
	if preferences := c.judge.preferences[j.Inbox]; preferences != nil {
		message.TimeZone = preferences.TimeZone
	}
	if j.ofSteps() {
		for _, item := range next.items {
			message.Categories = append(message.Categories, c.judge.labels[item.Event].Category)
		}
		message.Categories = sqldb.SortedSet(message.Categories)
	}
	return message
}

func (c *claim) lease(next *post) {
	task := &next.task
	switch message := next.message; {
	case message.State != nil && len(message.State.EventIDs) == 0:
		c.Finish(task)
		return
	case len(message.Items) < len(next.shown()):
		// An item has gone since it was read. The next look finds what is in its place.
		task.DueAt = c.tx.Now() + c.poster.settings.Interval.Microseconds()
	default:
		if task.Lease != 0 {
			c.rescued++
		}
		task.Lease, task.DueAt = 1+rand.Int64N(1<<62), c.tx.Now()+postLease.Microseconds()
		c.leased = append(c.leased, next)
	}
	c.Move(task)
}

func (p *post) shown() []ledger.ItemState { return p.items[:min(len(p.items), inbox.DigestItems)] }

// fill gives messages their content, and reads each event once.
func fill(tx sqldb.Tx, posts []*post) error {
	var shown, named []int64
	for _, next := range posts {
		for _, item := range next.shown() {
			shown = append(shown, item.Event)
		}
		if next.job.State != nil {
			named = append(named, next.job.State.Events...)
		}
	}
	payloads, ids := map[int64]*ledger.Payload{}, map[int64]string{}
	tx.Queue("payloads", func(row sqldb.Row) error {
		var event int64
		payload := &ledger.Payload{}
		err := row.Scan(append([]any{&event}, payload.Fields()...)...)
		payloads[event] = payload
		return err
	}, sqldb.SortedSet(shown))
	tx.Queue("event_names", func(row sqldb.Row) error {
		var event int64
		var name string
		err := row.Scan(&event, &name)
		_, ids[event] = ledger.SplitName(name)
		return err
	}, sqldb.SortedSet(named))
	if err := tx.Flush(); err != nil {
		return err
	}
	for _, next := range posts {
		message := next.message
		for _, item := range next.shown() {
			if payload := payloads[item.Event]; payload != nil && !payload.Wiped() {
				message.Items = append(message.Items, payload.Item(item))
			}
		}
		if state := next.job.State; state != nil {
			message.State = &inbox.StateChange{Event: state.Event, Version: state.Version, Action: state.Action}
			for _, event := range state.Events {
				if id, kept := ids[event]; kept {
					message.State.EventIDs = append(message.State.EventIDs, id)
				}
			}
		}
	}
	return nil
}
