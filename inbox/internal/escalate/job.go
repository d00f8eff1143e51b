// Package escalate keeps escalations until they are settled. An event's timers
// find the items that are still owed. Each of those becomes a message, or calls
// for a digest of its inbox, and a route's workers hand the messages to its channel.
package escalate

import (
	"cmp"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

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

// job is a message, or one item's call for a digest, as a task's detail and in a dead letter.
type job struct {
	ledger.Escalation
	Inbox int64 `json:"inbox"`
	// Seq is the number of the item, or of the first in its group. A digest has
	// Members in its place, and a state webhook has State.
	Seq     int64               `json:"seq"`
	Members []member            `json:"members,omitempty"`
	State   *ledger.StateChange `json:"state,omitempty"`

	DueAt int64 `json:"due_at"`
	// Since is the time of the first attempt, or 0 before it. Quiet hours move it on.
	Since int64 `json:"since"`
	// HeldUntil is how far Since has been moved on for them.
	HeldUntil int64 `json:"held_until,omitempty"`
	// Took has the digests of the endpoints that have taken a push.
	Took [][]byte `json:"took,omitempty"`
}

// member names an item as a job does.
type member struct {
	Seq    int64  `json:"s"`
	Unless string `json:"u"`
	Group  []byte `json:"g,omitempty"`
}

func (j *job) via() inbox.Via { return cmp.Or(j.Via, inbox.ViaWebhook) }

// ofSteps is false for the escalation that is a single object, and for a state webhook.
func (j *job) ofSteps() bool { return j.Via != "" }

// members has one without an item for a state webhook, by which its inbox is read.
func (j *job) members() []member {
	if len(j.Members) > 0 {
		return j.Members
	}
	return []member{{j.Seq, j.Unless, j.Group}}
}

// leaveOut takes items from a digest.
func (j *job) leaveOut(items []ledger.ItemState) {
	anchors := map[int64]bool{}
	for _, item := range items {
		for _, receipt := range []inbox.Receipt{inbox.ReceiptDelivered, inbox.ReceiptSeen, inbox.ReceiptRead} {
			anchor, _ := item.Anchor(receipt)
			anchors[anchor.Seq] = true
		}
	}
	j.Members = slices.DeleteFunc(j.Members, func(m member) bool { return anchors[m.Seq] })
}

// envelope returns the part of the job's message that is the same on every attempt. It takes the name of the inbox.
func (j *job) envelope(name string) *inbox.Message {
	text := fmt.Sprintf("%d:%d:%s", j.Seq, j.DueAt, name)
	if j.ofSteps() {
		text = fmt.Sprintf("%s:%d:%s", j.Via, j.Step, text)
	} else if j.State != nil {
		text = fmt.Sprintf("%s:%d:%d:%s", j.State.Event, j.State.Version, j.State.Events[0], text)
	}
	return &inbox.Message{
		ID: "msg_" + hex.EncodeToString(ledger.Digest(text)), Inbox: ledger.InboxNamed(name), Digest: j.Digest,
		Traceparent: j.Traceparent, Tracestate: j.Tracestate, DueAt: ledger.Instant(j.DueAt),
	}
}

func (j *job) detail() []byte {
	detail, _ := json.Marshal(j) // Numbers and strings always encode.
	return detail
}

// message returns the task that sends the job.
func (j *job) message(to identity.Inbox, dueAt int64) *tasks.Task {
	return &tasks.Task{
		Queue: tasks.Messages(to.App, j.via()), Tenant: ledger.TenantDigest(to.Owner()), DueAt: dueAt, Inbox: j.Inbox, Detail: j.detail(),
	}
}

func parse[T any](detail []byte) (parsed T, err error) {
	if err := json.Unmarshal(detail, &parsed); err != nil {
		return parsed, sqldb.RolledBack(err)
	}
	return parsed, nil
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

// enqueue adds a message for each job whose inbox exists, like the task in the same place.
func enqueue(tx sqldb.Tx, jobs []job, like []tasks.Task) error {
	names, err := ledger.InboxNames(tx, inboxesOf(jobs))
	var changes tasks.Changes
	for i := range jobs {
		if name, exists := names[jobs[i].Inbox]; exists {
			task := jobs[i].message(ledger.InboxNamed(name), like[i].DueAt)
			task.Event, task.Attempts = like[i].Event, like[i].Attempts
			changes.Add(task)
		}
	}
	changes.Save(tx)
	return err
}

func inboxesOf(jobs []job) []int64 {
	ids := make([]int64, len(jobs))
	for i := range jobs {
		ids[i] = jobs[i].Inbox
	}
	return ids
}
