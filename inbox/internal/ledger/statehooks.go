package ledger

import (
	"encoding/json"
	"slices"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
)

// StateChange is an inbox.StateChange in a task's detail, with its events' row numbers for their ids.
type StateChange struct {
	Event   inbox.StateEvent `json:"event"`
	Version int64            `json:"version"`
	Events  []int64          `json:"events"`
	Action  string           `json:"action,omitempty"`
}

// stateEventOf has, for the actions that an app can hear of, the event and the mark that a real change sets.
var stateEventOf = map[inbox.Action]struct {
	event inbox.StateEvent
	mark  int64
}{inbox.ActionRead: {inbox.StateRead, markRead}, inbox.ActionArchive: {inbox.StateArchived, markArchived}}

// posts reports whether an inbox's app wants to hear of an event.
func (b *Book) posts(h *Head, event inbox.StateEvent) bool {
	return len(b.stateEvents) > 0 && slices.Contains(b.stateEvents[InboxNamed(h.name).App], event)
}

// postState enqueues state webhooks, if the app wants them. It follows the change's entry.
func (b *Book) postState(h *Head, event inbox.StateEvent, events []int64, action string) {
	if len(events) == 0 || !b.posts(h, event) {
		return
	}
	id := InboxNamed(h.name)
	queue := tasks.Messages(id.App, inbox.ViaWebhook)
	for part := range slices.Chunk(events, inbox.StateEventIDs) {
		detail, _ := json.Marshal(struct { // Numbers and strings always encode.
			Inbox int64       `json:"inbox"`
			DueAt int64       `json:"due_at"`
			State StateChange `json:"state"`
		}{h.ID, b.Tx.Now(), StateChange{event, h.Seq, part, action}})
		b.Tasks.Add(&tasks.Task{Queue: queue, Tenant: TenantDigest(id.Owner()), DueAt: b.Tx.Now(), Detail: detail})
	}
	b.Wake(queue)
}

// queueUnmarked queues the reading of the events whose items on a shelf an action is about to
// change, if the app wants to hear of that.
func (b *Book) queueUnmarked(h *Head, action inbox.Action, key, upTo int64, events *[]int64) {
	if change := stateEventOf[action]; b.posts(h, change.event) {
		b.Tx.Queue("unmarked_events", sqldb.IntoColumn(events), key, upTo, change.mark)
	}
}
