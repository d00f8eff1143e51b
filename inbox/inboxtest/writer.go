package inboxtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// writer does the model's random work.
type writer struct {
	*rand.Rand
	store  inbox.Store
	client *client
	step   int
}

func pick[T any](w *writer, choices ...T) T { return choices[w.IntN(len(choices))] }

// eventID is one that other writers are using at about the same time.
func (w *writer) eventID() string { return fmt.Sprint("e", w.step*2+w.IntN(12)) }

func (w *writer) act(ctx context.Context) (err error) {
	someone := acme.Inbox(pick(w, modelUsers...))
	switch roll := w.IntN(135); {
	case roll >= 100:
		err = w.respond(ctx, pick(w, someone, w.client.id, w.client.id))
	case roll < 35:
		_, err = appendInTurn(ctx, w.store, []*inbox.Event{w.event(), w.event(), w.event()}[w.IntN(3):]...)
	case roll < 60:
		near := func() int64 { return w.client.at.Seq + 3 - w.Int64N(20) }
		action := pick(w, inbox.ActionSeen, inbox.ActionRead, inbox.ActionUnread, inbox.ActionArchive, inbox.ActionUnarchive, inbox.ActionDelete)
		_, err = w.store.Act(ctx, pick(w, someone, w.client.id), action, pick(w, upTo(near()), ids(near(), near(), near())))
	case roll < 68:
		patch := pick(w, inbox.Patch{Body: new(fmt.Sprint(w.Int()))}, inbox.Patch{DeliverAt: new(time.Now().Add(tick))},
			inbox.Patch{Display: new(fmt.Appendf(nil, `{"actor":{"id":%q}}`, someone.User))})
		err = unless(w.store.Edit(ctx, acme, w.eventID(), patch), inbox.ErrEventNotFound, inbox.ErrNotScheduled)
	case roll < 73:
		err = w.store.Retract(ctx, acme, w.eventID())
	case roll < 77:
		err = w.store.ChangeMembers(ctx, news, []string{someone.User, pick(w, modelUsers...)}, []string{pick(w, modelUsers...)})
	case roll < 80:
		err = w.store.Ack(ctx, []inbox.Ack{{Inbox: w.client.id, Position: w.client.at}})
	case roll < 81:
		_, err = w.store.EraseUser(ctx, someone)
	default:
		_, err = w.client.readPage(ctx, w.store, pick(w, 3, 100))
	}
	return err
}

func unless(err error, expected ...error) error {
	if slices.ContainsFunc(expected, func(target error) bool { return errors.Is(err, target) }) {
		return nil
	}
	return err
}

// respond does what a user does in the panel, to items that may have gone since.
func (w *writer) respond(ctx context.Context, id identity.Inbox) error {
	listing, err := w.store.List(ctx, id, inbox.Query{Status: inbox.ListAll})
	if err != nil || len(listing.Items) == 0 {
		return err
	}
	some := func() int64 { return pick(w, listing.Items...).Seq }
	switch roll := w.IntN(10); {
	case roll < 2:
		_, _, err = w.store.Choose(ctx, id, some(), pick(w, "yes", "no"))
	case roll < 3:
		_, err = w.store.Click(ctx, id, []int64{some(), some()})
	case roll < 7:
		_, err = w.store.Snooze(ctx, id, []int64{some(), some()}, time.Now().Add(pick(w, 0, 2*tick, time.Hour)))
	case roll < 8:
		_, err = w.store.Act(ctx, id, inbox.ActionUnarchive, pick(w, upTo(some()), ids(some(), some())))
	default:
		switches := pick(w, `"categories":{"red"`, `"categories":{"*"`, `"topics":{"news"`)
		_, err = w.store.PatchPreferences(ctx, id, fmt.Appendf(nil, `{%s:{"inbox":%s}}}`, switches, pick(w, "false", "true", "null")), nil)
	}
	return unless(err, inbox.ErrItemNotFound, inbox.ErrUnknownAction, inbox.ErrAlreadyChosen)
}

func (w *writer) event() *inbox.Event {
	users := slices.Compact(slices.Sorted(slices.Values([]string{pick(w, modelUsers...), pick(w, modelUsers...), pick(w, modelUsers...)})))
	event := keyed(w.eventID(), pick(w, "", "", "", "k1", "k2"), users...)
	event.Category = pick(w, "", "red", "blue")
	event.Required = w.IntN(8) == 0
	event.Display = pick(w, nil, fmt.Appendf(nil, `{"actor":{"id":%q},%s}`, pick(w, modelUsers...), yesAndNo))
	if event.Key != "" {
		event.GroupTitle = pick(w, "", "{count} new", "{count} new")
	}
	event.Steps = pick(w, nil, []inbox.Step{pushAfter(0, inbox.ReceiptDelivered), mailAfter(tick)}, []inbox.Step{mailAfter(0), mailAfter(2 * tick)})
	switch w.IntN(10) {
	case 0:
		event.Users, event.Topic = nil, news.Name
	case 1:
		event.Users, event.Everyone, event.Except = nil, true, []string{pick(w, modelUsers...)}
	case 2:
		scheduled(event, 2*tick)
	case 3:
		event.ExpiresAt = time.Now().Add(4 * tick).Truncate(time.Microsecond).UTC()
	}
	return event
}
