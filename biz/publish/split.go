package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// lockPatience is how long one call keeps trying inboxes that are locked.
	lockPatience = 3 * time.Second
	lockPause    = 50 * time.Millisecond
)

// store commits events with a group, and apart from it if the group fails.
func (p *Publisher) store(ctx context.Context, events []*inbox.Event, outcomes []inbox.Outcome, order *ordering) {
	if !order.holdsBackAny(events) {
		stored, err := p.groups.submit(ctx, events)
		if !errors.Is(err, inbox.ErrRolledBack) {
			order.settle(outcomes, stored, err)
			return
		}
		p.metrics.splits.Inc()
	}
	if order.deadline.IsZero() {
		order.deadline = time.Now().Add(lockPatience)
	}
	p.storeApart(ctx, events, outcomes, order)
}

// storeApart halves events, in order, until what cannot be stored stands alone.
func (p *Publisher) storeApart(ctx context.Context, events []*inbox.Event, outcomes []inbox.Outcome, order *ordering) {
	if len(events) == 1 {
		p.storeAlone(ctx, events[0], outcomes, order)
		return
	}
	if !order.holdsBackAny(events) {
		stored, err := p.groups.commitApart(ctx, events)
		if !errors.Is(err, inbox.ErrRolledBack) {
			order.settle(outcomes, stored, err)
			return
		}
	}
	half := len(events) / 2
	p.storeApart(ctx, events[:half], outcomes[:half], order)
	p.storeApart(ctx, events[half:], outcomes[half:], order)
}

func (p *Publisher) storeAlone(ctx context.Context, event *inbox.Event, outcome []inbox.Outcome, order *ordering) {
	err := order.holdsBack(event)
	for err == nil {
		var stored []inbox.Outcome
		stored, err = p.groups.commitApart(ctx, []*inbox.Event{event})
		if !errors.Is(err, inbox.ErrBusy) {
			order.settle(outcome, stored, err)
			return
		}
		if time.Now().Before(order.deadline) && routine.Sleep(ctx, lockPause) {
			err = nil
		}
	}
	outcome[0].Err = err
	order.hold(event, err)
}

// ordering remembers, for one call, the failures that later events must not overtake.
type ordering struct {
	deadline time.Time
	// all holds back every event; inboxes only those for some users.
	all     error
	inboxes map[identity.Inbox]error
}

func (o *ordering) settle(outcomes, stored []inbox.Outcome, err error) {
	if err == nil {
		copy(outcomes, stored)
		return
	}
	for i := range outcomes {
		outcomes[i].Err = err
	}
	if IsTransient(err) {
		o.all = err
	}
}

func (o *ordering) hold(event *inbox.Event, err error) {
	if o.all != nil {
		return
	}
	if o.inboxes == nil {
		o.inboxes = map[identity.Inbox]error{}
	}
	for _, user := range event.Users {
		o.inboxes[event.Tenant.Inbox(user)] = err
	}
}

func (o *ordering) holdsBack(event *inbox.Event) error {
	if o.all != nil || o.inboxes == nil {
		return o.all
	}
	for _, user := range event.Users {
		if err := o.inboxes[event.Tenant.Inbox(user)]; err != nil {
			return err
		}
	}
	return nil
}

func (o *ordering) holdsBackAny(events []*inbox.Event) bool {
	return slices.ContainsFunc(events, func(event *inbox.Event) bool { return o.holdsBack(event) != nil })
}
