package inboxtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
)

// channel records attempts, and answers them with a function.
type channel struct {
	attempts[*inbox.Message, inbox.Result]
	answer func(context.Context, *inbox.Message) inbox.Result
}

func (c *channel) Deliver(ctx context.Context, message *inbox.Message) inbox.Result {
	return c.record(ctx, message, c.answer)
}

// messages has the first attempt at each. A stalled machine may repeat one, but never under another id.
func (c *channel) messages() []*inbox.Message {
	known := map[string]bool{}
	return slices.DeleteFunc(c.seen(), func(message *inbox.Message) bool {
		repeat := known[message.ID]
		known[message.ID] = true
		return repeat
	})
}

// sent has the user and the events of each message, as in "alice: b a", sorted.
func (c *channel) sent() (lines []string) {
	for _, message := range c.messages() {
		lines = append(lines, message.Inbox.User+": "+strings.Join(eventIDs(message.Items), " "))
	}
	slices.Sort(lines)
	return lines
}

func (c *channel) route(via inbox.Via) inbox.Route {
	return inbox.Route{App: "shop", Via: via, Channel: c}
}

func routed(routes ...inbox.Route) inbox.Background {
	return inbox.Background{Routes: routes, FirstRetry: tick}
}

func stepped(event *inbox.Event, steps ...inbox.Step) *inbox.Event {
	event.Steps, event.Traceparent = steps, traceparent
	return event
}

func pushAfter(after time.Duration, unless inbox.Receipt) inbox.Step {
	return inbox.Step{After: after, Unless: unless, Via: inbox.ViaPush}
}

func mailAfter(after time.Duration) inbox.Step {
	return inbox.Step{After: after, Unless: inbox.ReceiptRead, Via: inbox.ViaEmail, Digest: true}
}

// hurry makes the tasks of a queue due.
func (f *fixture) hurry(queue string) {
	f.Helper()
	f.exec("UPDATE belfry_tasks SET due_at = 1 WHERE queue = '" + queue + "'")
}

// pass lets time go by for items and tasks, while no background work runs.
func (f *fixture) pass(d time.Duration) {
	f.Helper()
	f.exec(fmt.Sprintf("UPDATE belfry_tasks SET due_at = due_at - %d", d.Microseconds()))
	f.exec(fmt.Sprintf("UPDATE belfry_entries SET tag = tag - %d", d.Microseconds()))
}

func (f *fixture) exec(statement string) {
	f.Helper()
	_, err := f.db.SQL.Exec(statement)
	f.must(err)
}

// awaitIdle waits until every task is at least a minute from being due.
func (f *fixture) awaitIdle() {
	f.Helper()
	f.eventually("the work that is due", func() bool {
		return f.rows("belfry_plans") == 0 && f.rows(fmt.Sprint("belfry_tasks WHERE due_at < ", time.Now().Add(time.Minute).UnixMicro())) == 0
	})
}

// outcomes returns what is recorded with a user's item, as in "push sent".
func (f *fixture) outcomes(user string, seq int) (lines []string) {
	f.Helper()
	var packed []byte
	f.must(f.db.SQL.QueryRow(fmt.Sprintf("SELECT reach FROM belfry_entries WHERE seq = %d AND inbox = (SELECT id FROM belfry_heads WHERE name = '%s')",
		seq, acme.Inbox(user).Key())).Scan(&packed))
	for _, attempt := range ledger.UnpackAttempts(packed) {
		lines = append(lines, fmt.Sprint(attempt.Via, " ", attempt.Outcome))
	}
	return lines
}
