package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/identity"
)

// sweepBudget is how long a caller waits for an edit or a retraction to spread.
const sweepBudget = 10 * time.Second

// eventRow is an event that a transaction has locked.
type eventRow struct {
	payloadRow
	id      int64
	status  string
	rank    rank
	sweep   int64
	sweptTo int64
}

func lockEvents(tx Tx, statement string, args ...any) ([]eventRow, error) {
	return collect(tx, statement, func(e *eventRow) []any {
		return append([]any{&e.id, &e.status, &e.rank.createdAt, &e.rank.dueAt, &e.sweep, &e.sweptTo}, e.fields()...)
	}, args...)
}

// wiped says that no inbox holds the event, and only its id is remembered.
func (e *eventRow) wiped() bool { return e.eventType == "" }

func (e *eventRow) expired(now int64) bool { return e.expiresAt > 0 && e.expiresAt <= now }

// Edit implements inbox.Editor.
func (s *Store) Edit(ctx context.Context, tenant identity.Tenant, eventID string, patch inbox.Patch) error {
	if !isText(eventID) {
		return inbox.ErrEventNotFound
	}
	return s.spread(ctx, "edit", func(book *ledger) ([]eventRow, error) {
		events, err := lockEvents(book.tx, "lock_event", nameIn(tenant, eventID))
		if err != nil {
			return nil, err
		}
		if len(events) == 0 || events[0].status == string(inbox.StatusRetracted) {
			return nil, inbox.ErrEventNotFound
		}
		event := &events[0]
		if event.wiped() || event.sweep == sweepRemove || !event.apply(patch) {
			return events, nil
		}
		size := event.content().Size()
		if patch.MaxBytes > 0 && size > patch.MaxBytes {
			return nil, fmt.Errorf("%w: %d bytes against %d", inbox.ErrTooLarge, size, patch.MaxBytes)
		}
		book.tx.Exec("edit_event", event.id, event.title, event.body, event.url, event.data, int64(size))
		event.sweep, event.sweptTo = sweepEdit, 0
		return events, nil
	})
}

func (p *payloadRow) apply(patch inbox.Patch) (changed bool) {
	set := func(field *[]byte, value []byte) {
		changed = changed || !bytes.Equal(*field, value)
		*field = value
	}
	for field, text := range map[*[]byte]*string{&p.title: patch.Title, &p.body: patch.Body, &p.url: patch.URL} {
		if text != nil {
			set(field, blob(*text))
		}
	}
	if patch.Data != nil {
		set(&p.data, blob(string(*patch.Data)))
	}
	return changed
}

// Retract implements inbox.Editor.
func (s *Store) Retract(ctx context.Context, tenant identity.Tenant, eventID string) error {
	if !isText(eventID) {
		return nil
	}
	name := nameIn(tenant, eventID)
	return s.spread(ctx, "retract", func(book *ledger) ([]eventRow, error) {
		book.tx.Exec("remember_retraction", name, book.now)
		events, err := lockEvents(book.tx, "lock_event", name)
		if err != nil {
			return nil, err
		}
		if len(events) == 0 {
			return nil, Busy(errors.New("the event was removed while it was being retracted"))
		}
		event := &events[0]
		if event.status == string(inbox.StatusRetracted) {
			return events, nil
		}
		book.tx.Exec("retract_event", event.id, book.now)
		event.status, event.sweep, event.sweptTo = string(inbox.StatusRetracted), sweepRemove, 0
		endPlans(book.tx, []int64{event.id})
		return events, nil
	})
}

// spread commits the beginning of a change to one event with the first chunk of
// its sweep, and goes on with the sweep.
func (s *Store) spread(ctx context.Context, operation string, begin func(*ledger) ([]eventRow, error)) error {
	lock := begin
	_, err := s.inChunks(ctx, sweepBudget, func(size int64) (more bool, err error) {
		var events []eventRow
		err = s.change(ctx, operation, func(book *ledger) (err error) {
			if events, err = lock(book); err == nil {
				more, err = book.sweep(events, size, book.now+sweepLease.Microseconds())
			}
			return err
		})
		lock = func(book *ledger) ([]eventRow, error) {
			return lockEvents(book.tx, "lock_event_by_id", events[0].id)
		}
		return more, err
	})
	return err
}

// Report implements inbox.Reporter.
func (s *Store) Report(ctx context.Context, tenant identity.Tenant, eventID string) (report inbox.Report, err error) {
	if !isText(eventID) {
		return report, inbox.ErrEventNotFound
	}
	read := func(tx Snapshot) error {
		var id int64
		var status string
		if err := tx.Query("event_status", scanInto(&id, &status, &report.Recipients), nameIn(tenant, eventID)); err != nil {
			return err
		}
		if id == 0 {
			return inbox.ErrEventNotFound
		}
		report.Status = inbox.Status(status)
		return tx.Query("receipts", scanInto(&report.Delivered, &report.Seen, &report.Read), id)
	}
	// A broadcast has many items to count.
	err = s.attempt(ctx, "report", busyTimeouts*s.timeout, func(ctx context.Context) error { return s.db.Snapshot(ctx, read) })
	return report, err
}
