package removal

import (
	"context"
	"time"

	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/inbox/internal/ledger"
	"github.com/belfry-gateway/belfry/inbox/internal/letters"
	"github.com/belfry-gateway/belfry/inbox/internal/spread"
	"github.com/belfry-gateway/belfry/inbox/internal/sqldb"
	"github.com/belfry-gateway/belfry/inbox/internal/tasks"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/internal/routine"
)

const (
	// eraseBudget is how long a caller waits for an erasure.
	eraseBudget = 5 * time.Second
	// debrisPause is the wait for debris or events that another transaction holds.
	debrisPause = 20 * time.Millisecond
	// firstLetters bounds the dead letters that go with a user's inbox. The actor of a
	// broadcast may be in one for each recipient, so the rest go in chunks.
	firstLetters int64 = 500
)

// EraseUser implements inbox.Eraser. One transaction cuts the user off from
// everything; a new inbox of that name has another id, and shares no row with the old.
func (s Store) EraseUser(ctx context.Context, id identity.Inbox) (done bool, err error) {
	name := id.Key()
	from := ledger.Origin{Cause: ledger.CauseUserErased, Scope: ledger.Digest(name)}
	news := inbox.Erasure{Tenant: id.Owner(), User: id.User}
	var actor *spread.ErasedActor
	search := searchInRequest{Search: letters.Search{App: id.App, Tenant: id.Tenant, User: id.User}}
	err = s.DB.Write(ctx, "erase_user", func(tx sqldb.Tx) error {
		events, err := sqldb.Column[int64](tx, "leave_schedules", name)
		if err != nil {
			return err
		}
		var unheld ledger.Debris
		for _, event := range events {
			unheld.AddEvent(event, from)
		}
		unheld.Save(tx)
		if err := eraseInboxes(tx, []string{name}, from); err != nil {
			return err
		}
		if err := search.step(tx); err != nil {
			return err
		}
		ids, err := sqldb.Column[int64](tx, "letters_of_user", ledger.Digest(name), firstLetters)
		if err != nil {
			return err
		}
		letters.Delete(tx, ids)
		ledger.AddSweepRow(tx, &news.OutboxID)
		actor, err = spread.EraseActor(tx, id)
		return err
	})
	if err != nil {
		return false, err
	}
	s.erased(news)
	return tasks.InChunks(ctx, s.DB, eraseBudget, func(size int64) (bool, error) {
		if search.more {
			return true, s.DB.Write(ctx, "search_dead_letters", search.step)
		}
		if more, err := s.clearScope(ctx, from.Scope, size); more || err != nil || actor == nil {
			return more, err
		}
		return s.removeActor(ctx, actor, size)
	})
}

// searchInRequest is a search of the dead letters, as far as its caller has taken it.
type searchInRequest struct {
	letters.Search
	more bool
}

func (s *searchInRequest) step(tx sqldb.Tx) (err error) {
	s.more, err = s.Step(tx)
	return err
}

func (s Store) removeActor(ctx context.Context, actor *spread.ErasedActor, size int64) (more bool, err error) {
	var edited int64
	err = s.DB.Write(ctx, "remove_actors", func(tx sqldb.Tx) (err error) {
		edited, more, err = actor.Remove(tx, size)
		return err
	})
	if more && edited == 0 {
		routine.Sleep(ctx, debrisPause)
	}
	return more, err
}

func (s Store) erased(erasure inbox.Erasure) {
	if s.OnErase != nil {
		s.OnErase(erasure)
	}
}

func eraseInboxes(tx sqldb.Tx, names []string, from ledger.Origin) error {
	ids, err := sqldb.Column[int64](tx, "delete_heads", names)
	tx.Exec("leave_topics", names)
	tx.Exec("delete_preferences", ids)
	var headless ledger.Debris
	for _, id := range ids {
		headless.AddInbox(id, from)
	}
	headless.Save(tx)
	return err
}

// clearScope does a chunk of one erasure's debris, and says whether any remains,
// also in the hands of others.
func (s Store) clearScope(ctx context.Context, scope []byte, size int64) (more bool, err error) {
	turn := &tasks.Turn{Tenants: []string{string(scope)}, Share: size, More: map[string]bool{}}
	err = s.DB.InTurn(ctx, func(ctx context.Context) error { return s.clearDebris(ctx, turn) })
	if err != nil || turn.More[string(scope)] {
		return true, err
	}
	left, err := sqldb.ReadColumn[int64](ctx, s.DB, "any_debris_of", scope)
	if len(left) > 0 {
		routine.Sleep(ctx, debrisPause)
	}
	return len(left) > 0, err
}
