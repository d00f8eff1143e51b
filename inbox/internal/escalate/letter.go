package escalate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/internal/lockwait"
	"github.com/belfry-gateway/belfry/internal/trace"
)

// giveUp writes the dead letter, unless the message is no longer owed. It holds the inbox and
// a single item's event meanwhile, so that a retraction or an erasure cannot miss the letter.
func (p *poster) giveUp(ctx context.Context, failed *post, cause error) (kept bool, err error) {
	j := &failed.job
	var event int64
	if !j.Digest && j.State == nil {
		event = failed.items[0].Event
	}
	p.givingUp.Lock()
	defer p.givingUp.Unlock()
	err = p.db.TryWrite(lockwait.Retry(ctx), "dead_letter", func(tx sqldb.Tx) error {
		tx.Exec("await_event", event)
		tx.Exec("await_head", j.Inbox)
		subjects, err := readSubjects(tx, []job{*j})
		s := subjects[0]
		if kept = len(s.owed) > 0 || j.State != nil && s.name != ""; err != nil || !kept {
			return err
		}
		if event != 0 && s.owed[0].Event != event {
			return sqldb.Busy(errors.New("the group has a newer item, whose event is not locked"))
		}
		current := &post{job: *j, items: s.owed, message: j.envelope(s.name)}
		current.message.Total = len(s.owed)
		if err := fill(tx, []*post{current}); err != nil {
			return err
		}
		c := newChanges(tx)
		c.Finish(&failed.task)
		c.note(p.route.Via, inbox.ReachDeadLetter, s.owed...)
		c.save()
		letter := p.letter(current.message, cause)
		letter.Key, letter.Attempts = fmt.Sprintf("%s:%d", current.message.ID, j.Since), int(failed.task.Attempts)
		return letters.Add(tx, event, j.detail(), letter)
	})
	return kept, err
}

// summary is the payload of a letter without content. A retraction could not find a digest's.
type summary struct {
	Via      inbox.Via        `json:"via"`
	Event    inbox.StateEvent `json:"event,omitempty"`
	App      string           `json:"app"`
	Tenant   string           `json:"tenant"`
	User     string           `json:"user"`
	EventIDs []string         `json:"event_ids"`
	Total    int              `json:"total"`
}

func (p *poster) letter(message *inbox.Message, cause error) *inbox.DeadLetter {
	to, via := message.Inbox, p.route.Via
	letter := &inbox.DeadLetter{
		App: to.App, Tenant: to.Tenant, Users: []string{to.User}, Source: string(via), Reason: string(via) + "_failed",
		Message: "the destination stayed unavailable", TraceID: trace.ID(message.Traceparent),
	}
	if cause != nil {
		letter.Message = cause.Error()
	}
	about := summary{Via: via, App: to.App, Tenant: to.Tenant, User: to.User, Total: message.Total}
	for _, item := range message.Items {
		about.EventIDs = append(about.EventIDs, item.EventID)
	}
	if state := message.State; state != nil {
		about.Event, about.EventIDs, about.Total = state.Event, state.EventIDs, len(state.EventIDs)
	}
	if len(about.EventIDs) > 0 {
		letter.EventID = about.EventIDs[0]
	}
	letter.Payload, _ = json.Marshal(about) // Numbers and strings always encode.
	if channel, ok := p.route.Channel.(webhooks); ok && isSingle(message) {
		letter.Payload = channel.sender.Body(webhookOf(message))
		if actor := ledger.ActorID(message.Items[0].Display); actor != "" {
			letter.Users = append(letter.Users, actor)
		}
	}
	return letter
}
