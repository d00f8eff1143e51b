package spread

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// callerBudget is how long a caller waits for an edit or a retraction to spread.
	callerBudget = 10 * time.Second
	// callerLease leaves a revision to its caller for this long after each chunk.
	callerLease = 3 * time.Second
)

// lockEvent returns nil if no event has the name.
func lockEvent(tx sqldb.Tx, name string) (*eventRow, error) {
	events, err := sqldb.Collect(tx, "lock_event", (*eventRow).fields, name)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	return &events[0], nil
}

// Edit implements inbox.Editor.
func (s Store) Edit(ctx context.Context, tenant identity.Tenant, eventID string, patch inbox.Patch) error {
	if !ledger.IsText(eventID) {
		return inbox.ErrEventNotFound
	}
	name := ledger.NameIn(tenant, eventID)
	err := s.spread(ctx, "edit", name, func(tx sqldb.Tx) (*eventRow, error) {
		event, err := lockEvent(tx, name)
		switch {
		case err != nil:
			return nil, err
		case event == nil || event.status == string(inbox.StatusRetracted):
			return nil, inbox.ErrEventNotFound
		case patch.DeliverAt != nil:
			if err := event.move(tx, *patch.DeliverAt); err != nil {
				return nil, err
			}
		}
		if event.Wiped() || event.revision == revisionRemove {
			return event, nil
		}
		return event, event.edit(tx, patch)
	})
	if patch.DeliverAt != nil {
		s.Ledger.Runner.Wake(ledger.Broadcasts)
	}
	return err
}

// edit saves a patch, and begins the revision unless it changes nothing.
func (e *eventRow) edit(tx sqldb.Tx, patch inbox.Patch) error {
	if changed, err := e.Apply(patch); err != nil || !changed {
		return err
	}
	if size := e.Content().Size(); patch.MaxBytes > 0 && size > patch.MaxBytes {
		return fmt.Errorf("%w: %d bytes against %d", inbox.ErrTooLarge, size, patch.MaxBytes)
	}
	e.Save(tx, e.id)
	if e.revision != revisionRemove {
		e.revision, e.revisedTo = revisionEdit, 0
	}
	return nil
}

// move gives a scheduled event another time. A broadcast that holds the plan
// meanwhile finds the event locked, and lets go.
func (e *eventRow) move(tx sqldb.Tx, to time.Time) error {
	dueAt := max(to.UnixMicro(), tx.Now())
	switch {
	case e.status != string(inbox.StatusScheduled):
		return inbox.ErrNotScheduled
	case e.Expired(dueAt):
		return inbox.ErrExpired
	}
	tx.Exec("move_event", e.id, dueAt)
	tx.Exec("move_plan", e.id, dueAt)
	return nil
}

// Retract implements inbox.Editor.
func (s Store) Retract(ctx context.Context, tenant identity.Tenant, eventID string) error {
	if !ledger.IsText(eventID) {
		return nil
	}
	name := ledger.NameIn(tenant, eventID)
	return s.spread(ctx, "retract", name, func(tx sqldb.Tx) (*eventRow, error) {
		tx.Exec("remember_retraction", name, tx.Now())
		event, err := lockEvent(tx, name)
		switch {
		case err != nil:
			return nil, err
		case event == nil:
			return nil, sqldb.Busy(errors.New("the event was removed while it was being retracted"))
		case event.status == string(inbox.StatusRetracted):
			return event, nil
		}
		tx.Exec("retract_event", event.id, tx.Now())
		event.status, event.revision, event.revisedTo = string(inbox.StatusRetracted), revisionRemove, 0
		Cancel(tx, []int64{event.id})
		return event, nil
	})
}

// spread commits the beginning of a change to one event with the first chunk of
// its revision. It goes on with the rest, and then with the inboxes passed over.
func (s Store) spread(ctx context.Context, operation, name string, lock func(sqldb.Tx) (*eventRow, error)) error {
	var event *eventRow
	revising := true
	_, err := tasks.InChunks(ctx, s.Ledger.DB, callerBudget, func(size int64) (more bool, err error) {
		if !revising {
			return s.revisitEvent(ctx, event.id, size)
		}
		var revisits []int64
		err = s.Ledger.Change(ctx, operation, func(book *ledger.Book) (err error) {
			revisits = nil
			if event, err = lock(book.Tx); err != nil || event == nil {
				revising = false
				return err
			}
			revising, err = revise(book, []*revisionStep{{event: event, slice: size}}, book.Tx.Now()+callerLease.Microseconds())
			book.Finally(func() { book.Tx.Queue("any_revisit", sqldb.IntoColumn(&revisits), event.id) })
			return err
		})
		lock = func(tx sqldb.Tx) (*eventRow, error) { return lockEvent(tx, name) }
		return revising || len(revisits) > 0, err
	})
	return err
}

func (s Store) revisitEvent(ctx context.Context, event, size int64) (more bool, err error) {
	chunk, err := s.revisit(ctx, func(tx sqldb.Tx) ([]tasks.Task, error) {
		return sqldb.Collect(tx, "lock_revisits", (*tasks.Task).Fields, event, size)
	})
	if busy := errors.Is(err, inbox.ErrBusy); busy || err == nil && chunk.missed > 0 {
		return routine.Sleep(ctx, revisitPause), nil
	}
	return int64(len(chunk.claimed)) == size, err
}
