package spread

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// A revisit with an event and a seq revises that item. With an event alone it
// delivers the event, and with a seq alone it is an ack.

// revisitPause grows with each miss, up to revisitSteps times this.
const (
	revisitPause = 50 * time.Millisecond
	revisitSteps = 10
)

func addRevisit(book *ledger.Book, task *tasks.Task) {
	task.Queue, task.DueAt = tasks.Revisits, book.Tx.Now()
	book.Tasks.Add(task)
	book.Wake(tasks.Revisits)
}

func (s Store) revisitDue(ctx context.Context, turn *tasks.Turn) error {
	turn.Urgent = true
	_, err := s.revisit(ctx, func(tx sqldb.Tx) ([]tasks.Task, error) {
		claimed, err := tasks.ClaimQueue(tx, turn, tasks.Revisits)
		return slices.Concat(claimed...), err
	})
	return err
}

func (s Store) revisit(ctx context.Context, claim func(sqldb.Tx) ([]tasks.Task, error)) (chunk revisitChunk, err error) {
	err = s.Ledger.ChangePatiently(ctx, "revisit", func(book *ledger.Book, patient bool) (err error) {
		chunk = revisitChunk{delivery: delivery{book: book}}
		if chunk.claimed, err = claim(book.Tx); err != nil {
			return err
		}
		return chunk.run(patient)
	})
	if err == nil {
		s.Ledger.DB.Metrics.FannedOut.Add(float64(chunk.added))
	}
	return chunk, err
}

type revisitChunk struct {
	delivery
	claimed []tasks.Task
	// missed counts the tasks that were put off again.
	missed int
}

// visit is a task whose inbox and event are each locked, or nil because they are gone.
type visit struct {
	*tasks.Task
	name  string
	head  *ledger.Head
	event *eventRow
}

// lockVisits finishes the tasks that it returns, and puts off those whose inbox or
// event another transaction holds. If patient, it waits for one inbox.
func lockVisits(book *ledger.Book, claimed []tasks.Task, patient bool) (visits []visit, err error) {
	var eventIDs, inboxIDs []int64
	for _, task := range claimed {
		eventIDs, inboxIDs = append(eventIDs, task.Event), append(inboxIDs, task.Inbox)
	}
	events := lockFree(book.Tx, eventIDs)
	if patient {
		book.AwaitOne(inboxIDs)
	}
	book.LockFree(inboxIDs)
	var existingEvents []int64
	book.Tx.Queue("existing_events", sqldb.IntoColumn(&existingEvents), sqldb.SortedSet(eventIDs))
	names, err := ledger.InboxNames(book.Tx, inboxIDs)
	if err != nil {
		return nil, err
	}
	for i := range claimed {
		task := &claimed[i]
		h, event := book.Head(task.Inbox), events[task.Event]
		name, exists := names[task.Inbox]
		if h == nil && exists || event == nil && slices.Contains(existingEvents, task.Event) {
			task.Attempts++
			task.DueAt = book.Tx.Now() + min(task.Attempts, revisitSteps)*revisitPause.Microseconds()
			book.Tasks.Move(task)
			continue
		}
		book.Tasks.Finish(task)
		visits = append(visits, visit{task, name, h, event})
	}
	return visits, nil
}

func (c *revisitChunk) run(patient bool) error {
	book := c.book
	visits, err := lockVisits(book, c.claimed, patient)
	if err != nil {
		return err
	}
	c.missed = len(c.claimed) - len(visits)

	var items []eventItem
	for _, task := range visits {
		h, event := task.head, task.event
		switch {
		case task.Event == 0 && h != nil:
			book.Ack(h, task.Seq)
		case event == nil:
		case task.Seq != 0:
			items = append(items, eventItem{event, task.Inbox, task.Seq})
		default:
			var escalation ledger.Escalation
			if err := json.Unmarshal(task.Detail, &escalation); err != nil {
				return sqldb.RolledBack(err)
			}
			var inboxes []string
			if h != nil && !event.over(book.Tx.Now()) {
				inboxes = []string{task.name}
			}
			c.add(event, escalation, inboxes, true)
		}
	}
	if _, err := c.deliver(); err != nil {
		return err
	}
	c.finish()
	return c.reviseItems(items)
}

func (c *revisitChunk) reviseItems(items []eventItem) error {
	var removed []int64
	for _, item := range items {
		if item.event.revision == revisionRemove && item.event.reviseAt == 0 {
			removed = append(removed, item.event.id)
		}
	}
	c.book.Finally(func() { c.book.Tx.Exec("wipe_removed", sqldb.SortedSet(removed)) })
	_, err := reviseItems(c.book, items)
	return err
}
