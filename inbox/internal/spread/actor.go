package spread

import (
	"context"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
)

var withoutActor = inbox.Patch{Display: new([]byte(`{"actor":null}`))}

// ErasedActor is an erased user, whom the events stored until then, and dead letters, may still show.
type ErasedActor struct {
	digest []byte
	at     int64
}

// EraseActor leaves a task that edits a user out of events and deletes their dead letters,
// or returns nil if none shows them.
func EraseActor(tx sqldb.Tx, id identity.Inbox) (*ErasedActor, error) {
	actor := &ErasedActor{ledger.Digest(id.Key()), tx.Now()}
	if shown, err := actor.isShown(tx); err != nil || !shown {
		return nil, err
	}
	var changes tasks.Changes
	changes.Add(&tasks.Task{Queue: tasks.Actors, Tenant: ledger.TenantDigest(id.Owner()), DueAt: actor.at, Seq: actor.at, Detail: actor.digest})
	changes.Save(tx)
	return actor, nil
}

// isShown looks at events first: once none shows the user, no further letter can.
func (a *ErasedActor) isShown(reader sqldb.Reader) (bool, error) {
	events, err := sqldb.Column[int64](reader, "any_event_of_actor", a.digest, a.at)
	if err != nil || len(events) > 0 {
		return len(events) > 0, err
	}
	ids, err := a.deadLetters(reader, 1)
	return len(ids) > 0, err
}

func (a *ErasedActor) deadLetters(reader sqldb.Reader, limit int64) ([]int64, error) {
	return sqldb.Column[int64](reader, "letters_of_erased_user", a.digest, a.at, limit)
}

// Remove edits events and deletes dead letters, up to size in all, and leaves the revisions
// to background work. It says how many it has done, and whether any remains, also in the hands of others.
func (a *ErasedActor) Remove(tx sqldb.Tx, size int64) (edited int64, more bool, err error) {
	events, err := sqldb.Collect(tx, "lock_events_of_actor", (*eventRow).fields, a.digest, a.at, size)
	if err != nil {
		return 0, false, err
	}
	var revisions sqldb.Arrays
	for i := range events {
		event := &events[i]
		if err := event.edit(tx, withoutActor); err != nil {
			return 0, false, err
		}
		if event.revision == revisionEdit {
			revisions.Add(event.id, revisionEdit, int64(0), tx.Now(), event.tenant())
		}
	}
	tx.Exec("save_revisions", revisions.Args()...)
	ids, err := a.deadLetters(tx, size-int64(len(events)))
	if err != nil {
		return 0, false, err
	}
	letters.Delete(tx, ids)
	more, err = a.isShown(tx)
	return int64(len(events) + len(ids)), more, err
}

// removeActors does a chunk for the first task of each tenant.
func (s Store) removeActors(ctx context.Context, turn *tasks.Turn) error {
	return s.Ledger.DB.TryWrite(ctx, "remove_actors", func(tx sqldb.Tx) error {
		claimed, err := tasks.ClaimQueue(tx, turn, tasks.Actors)
		if err != nil {
			return err
		}
		var changes tasks.Changes
		for i, tenant := range turn.Tenants {
			if len(claimed[i]) == 0 {
				continue
			}
			task := &claimed[i][0]
			edited, more, err := (&ErasedActor{task.Detail, task.Seq}).Remove(tx, turn.Share)
			if err != nil {
				return err
			}
			if task.DueAt = tx.Now(); more {
				changes.Move(task)
			} else {
				changes.Finish(task)
			}
			turn.More[tenant] = edited > 0 || !more
		}
		changes.Save(tx)
		return nil
	})
}
