package tasks

import (
	"embed"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
)

// SQL has the package's statements.
//
//go:embed sql/*.sql
var SQL embed.FS

// The queues of belfry_tasks. Each is also the name of the kind that works on it.
const (
	// Timers holds one step of one event, for the items of one transaction.
	Timers = "timer"
	// Digests holds an item's call for a digest, and the interval after a digest.
	Digests = "digest"
	// Outcomes holds what came of an attempt, until its items have it.
	Outcomes = "outcome"
	// Revisits holds what was meant for an inbox that was locked.
	Revisits = "revisit"
	// Snoozes holds the return of one snoozed item.
	Snoozes = "snooze"
	// Actors holds the removal of an erased user from the events that show them as their actor.
	Actors = "actor"
	// Searches holds the search of an app's dead letters for an erased name.
	Searches = "search"
)

// Messages is the queue of what an app sends by a channel.
func Messages(app string, via inbox.Via) string { return string(via) + ":" + app }

// Flag lets a message, or a call for a digest, be found by its inbox. A task's
// flags are its Seq, negated: an index has the rows in which that is negative.
type Flag int64

// The flags.
const (
	// Held says that the task waits for the end of quiet hours.
	Held Flag = 1 << iota
	// These mark an inbox's digest, from its making until the interval after it has ended.
	WebhookDigest
	EmailDigest
)

// Has reports whether the task has any of the flags.
func (t *Task) Has(flags Flag) bool { return Flag(-t.Seq)&flags != 0 }

// SetFlag turns a flag on or off.
func (t *Task) SetFlag(flag Flag, on bool) {
	flags := Flag(-t.Seq) &^ flag
	if on {
		flags |= flag
	}
	t.Seq = -int64(flags)
}

// itemBytes is the size of an inbox's id and a sequence number.
const itemBytes = 16

// Task is a row of belfry_tasks. It holds no content, and no name but the one that a
// search under way looks for, so nothing in it needs erasing.
type Task struct {
	ID     int64
	Queue  string
	Tenant []byte
	DueAt  int64

	Event, Inbox, Seq int64
	Detail            []byte
	// Items are pairs of an inbox's id and a sequence number. A claim reads them
	// from Done on, as many as the turn's share and one more.
	Items    []byte
	Done     int64
	Attempts int64
	// Lease is not 0 while a replica has put DueAt off for a call to the outside.
	Lease int64
}

// Fields lists the columns of a claim.
func (t *Task) Fields() []any {
	return []any{&t.ID, &t.Tenant, &t.DueAt, &t.Event, &t.Inbox, &t.Seq, &t.Detail, &t.Items, &t.Done, &t.Attempts, &t.Lease}
}

// OfQueue is the kind that works on a queue.
func OfQueue(queue string, every time.Duration, chunk ChunkFunc) Kind {
	survey := func(now int64) (string, []any) { return "tenants_with_tasks", []any{now, queue} }
	return Kind{Name: queue, Every: every, Survey: survey, Chunk: chunk}
}

// Claim locks the rows that a statement finds due, up to the share of each of a
// turn's tenants. It takes the tenant, the time, the share and then args.
func Claim[T any](tx sqldb.Tx, turn *Turn, statement string, fields func(*T) []any, args ...any) ([][]T, error) {
	claimed := make([][]T, len(turn.Tenants))
	for i, tenant := range turn.Tenants {
		tx.Queue(statement, sqldb.Into(&claimed[i], fields), append([]any{[]byte(tenant), tx.Now(), turn.Share}, args...)...)
	}
	err := tx.Flush()
	for i, tenant := range turn.Tenants {
		turn.More[tenant] = int64(len(claimed[i])) == turn.Share
	}
	return claimed, err
}

// ClaimQueue is Claim for a queue.
func ClaimQueue(tx sqldb.Tx, turn *Turn, queue string) ([][]Task, error) {
	fields := func(t *Task) []any {
		t.Queue = queue
		return t.Fields()
	}
	return Claim(tx, turn, "claim_tasks", fields, queue, itemBytes*(turn.Share+1))
}

// Changes gathers what one transaction does to tasks.
type Changes struct {
	added, moved sqldb.Arrays
	finished     []int64
}

// Add inserts a task.
func (c *Changes) Add(t *Task) {
	c.added.Add(t.Queue, t.Tenant, t.DueAt, t.Event, t.Inbox, t.Seq, t.Detail, t.Items, t.Attempts)
}

// Move saves the due time, checkpoint, attempts and lease of a task that is locked.
func (c *Changes) Move(t *Task) { c.moved.Add(t.ID, t.DueAt, t.Done, t.Attempts, t.Lease) }

// Finish deletes a task.
func (c *Changes) Finish(t *Task) { c.finished = append(c.finished, t.ID) }

// Save queues the statements, and leaves no changes.
func (c *Changes) Save(tx sqldb.Tx) {
	tx.Exec("insert_tasks", c.added.Args()...)
	tx.Exec("move_tasks", c.moved.Args()...)
	tx.Exec("delete_tasks", c.finished)
	*c = Changes{}
}
